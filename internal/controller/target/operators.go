package target

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/controller/ring"
)

var (
	pods           = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	jobs           = schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}
	cassandraTasks = schema.GroupVersionResource{
		Group: "control.k8ssandra.io", Version: "v1alpha1", Resource: "cassandratasks",
	}
)

const (
	managementPort = 8080
	// usualReplicas stands in where the keyspaces cannot be read.
	usualReplicas = 3
)

// A survey adds to a reading what an operator's own object leaves out. It is thorough just before a change.
type survey func(k *kubernetes, ctx context.Context, o *object, r *core.Reading, thorough bool) error

func (k *kubernetes) list(
	ctx context.Context, kind schema.GroupVersionResource, selector string,
) ([]unstructured.Unstructured, error) {
	found, err := k.client.Resource(kind).Namespace(k.config.Namespace).
		List(ctx, metav1.ListOptions{LabelSelector: selector})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil // an operator too old to have that kind
	case err != nil:
		return nil, fmt.Errorf("the preset %s must list %s, to see that the ring is at rest: %w",
			k.config.Preset, kind.Resource, err)
	}
	return found.Items, nil
}

// surveyCassandra finds the nodes that are down, the operator's tasks, and what the ring itself says.
func (k *kubernetes) surveyCassandra(ctx context.Context, o *object, r *core.Reading, thorough bool) error {
	addresses, err := k.readyCassandraPods(ctx, o)
	if err != nil {
		return err
	}
	task, err := k.unfinishedTask(ctx)
	if err != nil {
		return err
	}
	// The operator keeps the nodes of a refused shrink, down or not, and the shrink is withdrawn to their number.
	if !r.ShrinkRefused {
		r.Ready = len(addresses)
	}
	r.Busy = cmp.Or(r.Busy, nodesDown(r), task)
	if r.Busy != "" || r.Resizing {
		return nil
	}
	look := k.watch.Look
	if thorough {
		look = k.watch.Inspect
	}
	d, err := look(ctx, addresses)
	if err != nil {
		k.limitShrinksBlindly(r, fmt.Sprintf("the pods' management API does not tell how full the disks are (%v)", err))
		return nil
	}
	r.Busy = d.Trouble
	size := fmt.Sprint(at(o.fields, "spec.storageConfig.cassandraDataVolumeClaimSpec.resources.requests.storage"))
	disk, _ := resource.ParseQuantity(size) // without one it is unknown how full the disks are, and nothing shrinks
	limitShrinks(r, d, ring.Limits{DiskBytes: disk.AsApproximateFloat64(), MostDiskShare: k.mostDiskShare})
	return nil
}

// readyCassandraPods returns the addresses of those that have joined the ring and are ready.
func (k *kubernetes) readyCassandraPods(ctx context.Context, o *object) (addresses []string, err error) {
	joined, _ := at(o.fields, "status.nodeStatuses").(map[string]any)
	all, err := k.list(ctx, pods, "cassandra.datastax.com/datacenter")
	for _, pod := range all {
		address, _ := at(pod.Object, "status.podIP").(string)
		ready := first(list(pod.Object, "status.conditions"), "True", "Ready") != ""
		if joined[pod.GetName()] != nil && ready && pod.GetDeletionTimestamp() == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses, err
}

// unfinishedTask finds the cleanup that cass-operator starts after a growth, and any other task that has begun or
// is about to. One that is scheduled for later does not count until it starts.
func (k *kubernetes) unfinishedTask(ctx context.Context) (string, error) {
	all, err := k.list(ctx, cassandraTasks, "")
	for _, task := range all {
		waits := at(task.Object, "spec.scheduledTime") != nil && at(task.Object, "status.startTime") == nil
		done := at(task.Object, "status.completionTime") != nil
		if at(task.Object, "spec.datacenter.name") == k.config.Name && !waits && !done {
			return "the CassandraTask " + task.GetName() + " has not finished", nil
		}
	}
	return "", err
}

func (k *kubernetes) surveyScylla(ctx context.Context, _ *object, r *core.Reading, _ bool) error {
	cleanups, err := k.list(ctx, jobs,
		"scylla-operator.scylladb.com/node-job-type=Cleanup,scylla/cluster="+k.config.Name)
	r.Busy = cmp.Or(r.Busy, nodesDown(r))
	for _, job := range cleanups {
		if at(job.Object, "status.completionTime") == nil {
			r.Busy = cmp.Or(r.Busy, "the cleanup job "+job.GetName()+" has not finished")
		}
	}
	k.limitShrinksBlindly(r, "a ScyllaCluster does not tell how full the disks are")
	return err
}

func nodesDown(r *core.Reading) string {
	if r.Ready < r.Wanted && !r.Resizing {
		return fmt.Sprintf("only %d of %d nodes are up", r.Ready, r.Wanted)
	}
	return ""
}

// limitShrinksBlindly is for a ring that cannot be read. Only the operator's own floor query can vouch for a shrink.
func (k *kubernetes) limitShrinksBlindly(r *core.Reading, why string) {
	r.Fewest, r.WhyNoFewer = r.Wanted, why+", and there is no limits.floor_query"
	if k.config.HasFloorQuery {
		r.Fewest, r.WhyNoFewer = usualReplicas, fmt.Sprintf("the replication factor is taken to be %d", usualReplicas)
	}
}
