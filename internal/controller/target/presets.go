package target

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/controller/kube"
)

// shape says where a kind of object keeps its size and its progress.
type shape struct {
	resource schema.GroupVersionResource
	read     func(*object, *core.Reading)
	// scaled objects are written through their scale subresource, and the others by the merge patch from write.
	scaled bool
	write  func(o *object, nodes int) map[string]any
	// needsScale is for a kind of which only that subresource says where the size is.
	needsScale bool
	// byCondition is for a kind that has no count of ready nodes.
	byCondition bool
	survey      survey // for a ring
}

var presets = map[string]shape{
	"deployment": {
		resource: kube.Deployments,
		read:     readDeployment, scaled: true,
	},
	"statefulset": {
		resource: kube.StatefulSets,
		read:     readStatefulSet, scaled: true,
	},
	"cass-operator": {
		resource: schema.GroupVersionResource{
			Group: "cassandra.datastax.com", Version: "v1beta1", Resource: "cassandradatacenters",
		},
		read: readCassandra, write: setField("spec.size"), byCondition: true, survey: (*kubernetes).surveyCassandra,
	},
	"scylla-operator": {
		resource: schema.GroupVersionResource{Group: "scylla.scylladb.com", Version: "v1", Resource: "scyllaclusters"},
		read:     readScylla, write: writeScylla, survey: (*kubernetes).surveyScylla,
	},
}

func shapeOf(c *config.Kubernetes) (shape, error) {
	if c.Preset != "" {
		preset, known := presets[c.Preset]
		if !known {
			return shape{}, fault.Input("target.kubernetes.preset is %q, not one of %s",
				c.Preset, strings.Join(slices.Sorted(maps.Keys(presets)), ", "))
		}
		return preset, nil
	}
	parts := strings.Split(c.Resource, "/")
	if len(parts) != 3 || parts[1] == "" || parts[2] == "" {
		return shape{}, fault.Input("target.kubernetes.resource is %q, "+
			"not GROUP/VERSION/PLURAL such as apps/v1/replicasets", c.Resource)
	}
	field, readyField := strings.TrimPrefix(c.Field, "."), strings.TrimPrefix(c.ReadyField, ".")
	if c.ReadyCondition == "" {
		readyField = cmp.Or(readyField, "status.readyReplicas")
	}
	read := func(o *object, r *core.Reading) {
		if field == "" {
			r.Wanted, r.Present = o.count(o.scale, "spec.replicas"), o.count(o.scale, "status.replicas")
		} else {
			r.Wanted = o.required(field)
		}
		if c.ReadyCondition != "" {
			r.Busy = o.busy(c.ReadyCondition)
		}
		if readyField != "" {
			r.Ready = o.count(o.fields, readyField)
		} else if r.Busy == "" {
			r.Ready = r.Wanted
		}
		r.Present = max(r.Present, r.Ready)
		// Only a scale subresource's owner is taken to surge. Elsewhere a node too many is one that is leaving.
		r.Resizing = field != "" && r.Ready > r.Wanted
	}
	return shape{
		resource: schema.GroupVersionResource{Group: parts[0], Version: parts[1], Resource: parts[2]},
		read:     read, write: setField(field),
		scaled: field == "", needsScale: field == "", byCondition: readyField == "",
	}, nil
}

func setField(path string) func(*object, int) map[string]any {
	return func(_ *object, nodes int) map[string]any { return nest(path, nodes) }
}

// readDeployment takes the size from the spec. status.replicas counts a rollout's surge, and a
// size worked out from that rises with every rollout.
func readDeployment(o *object, r *core.Reading) {
	r.Wanted, r.Ready = o.required("spec.replicas"), o.count(o.fields, "status.readyReplicas")
	r.Present = o.count(o.fields, "status.replicas") + o.count(o.fields, "status.terminatingReplicas")
	r.Stateless = true
}

// readStatefulSet knows that such a set never surges, so a pod too many is one that is leaving.
func readStatefulSet(o *object, r *core.Reading) {
	r.Wanted, r.Ready = o.required("spec.replicas"), o.count(o.fields, "status.readyReplicas")
	r.Present = o.count(o.fields, "status.replicas")
	r.Resizing = r.Present > r.Wanted
}

// readCassandra goes by the conditions, since the status counts only the nodes that have joined, ready or not.
// The operator raises status.observedGeneration only when it has finished.
func readCassandra(o *object, r *core.Reading) {
	r.Wanted, r.Racks = o.required("spec.size"), len(list(o.fields, "spec.racks"))
	nodes, _ := at(o.fields, "status.nodeStatuses").(map[string]any)
	for _, node := range nodes {
		if status, _ := node.(map[string]any); status["hostID"] != nil && status["hostID"] != "" {
			r.Ready++
		}
	}
	conditions := list(o.fields, "status.conditions")
	r.Present, r.Resizing = r.Wanted, first(conditions, "True", "ScalingUp", "ScalingDown") != ""
	r.Busy = o.busy("Ready",
		"Stopped", "Resuming", "Updating", "RollingRestart", "ReplacingNodes", "ResizingVolumes", "Decommission")
	// The operator checks for room before it starts a decommission, and leaves ScalingDown true if there is none.
	valid := condition(conditions, "Valid")
	r.ShrinkRefused = valid["status"] == "False" && valid["reason"] == "notEnoughSpaceToScaleDown"
	kind := first(conditions, "False", "Valid", "Healthy")
	if kind != "" {
		r.Busy = "the target's condition " + kind + " is false"
	} else if r.Busy == "" && at(o.fields, "status.cassandraOperatorProgress") != "Ready" {
		r.Busy = "cass-operator is still at work"
	}
}

const scyllaRacks = "spec.datacenter.racks"

// readScylla sums the racks. The operator calls a rollout finished at Available, and neither Progressing nor Degraded.
func readScylla(o *object, r *core.Reading) {
	racks := list(o.fields, scyllaRacks)
	if len(racks) == 0 {
		o.err = errors.New("it has no " + scyllaRacks)
	}
	statuses, _ := at(o.fields, "status.racks").(map[string]any)
	r.Busy = o.busy("Available", "Progressing", "Degraded")
	for _, rack := range racks {
		name, _ := rack["name"].(string)
		status, _ := statuses[name].(map[string]any)
		wanted, members := o.count(rack, "members"), o.count(status, "members")
		r.Wanted += wanted
		r.Ready += o.count(status, "readyMembers")
		r.Present += members
		r.Racks += min(wanted, 1)
		leaving := first(list(status, "conditions"), "True", "MemberLeaving", "MemberDecommissioning") != ""
		r.Resizing = r.Resizing || members != wanted || leaving
		if status["stale"] == true {
			r.Busy = "the status of the rack " + name + " is stale"
		}
	}
}

// writeScylla adds to the smallest racks and takes from the largest. A rack that someone emptied stays so.
// A merge patch replaces a list whole, so the racks go back as they were read.
func writeScylla(o *object, nodes int) map[string]any {
	racks := list(o.fields, scyllaRacks)
	members := func(rack map[string]any) int { return o.count(rack, "members") }
	inUse := slices.DeleteFunc(slices.Clone(racks), func(rack map[string]any) bool { return members(rack) == 0 })
	for _, rack := range inUse {
		nodes -= members(rack)
	}
	byMembers := func(a, b map[string]any) int { return members(a) - members(b) }
	for ; nodes > 0; nodes-- {
		smallest := slices.MinFunc(inUse, byMembers)
		smallest["members"] = int64(members(smallest) + 1)
	}
	for slices.Reverse(inUse); nodes < 0; nodes++ {
		largest := slices.MaxFunc(inUse, byMembers)
		largest["members"] = int64(members(largest) - 1)
	}
	return nest(scyllaRacks, racks)
}
