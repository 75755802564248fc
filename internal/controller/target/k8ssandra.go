package target

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tideline/tideline/internal/controller/core"
)

var k8ssandraClusters = schema.GroupVersionResource{
	Group: "k8ssandra.io", Version: "v1alpha1", Resource: "k8ssandraclusters",
}

const ownedDatacenters = "spec.cassandra.datacenters"

// owner is the K8ssandraCluster that made a CassandraDatacenter, and would set back any size but its own.
type owner struct {
	*unstructured.Unstructured
	datacenters []map[string]any
	index       int // of the target among them
}

// ownerOf returns nil for an object that has none. The operator marks its objects by labels, since
// they may be in other namespaces.
func (k *kubernetes) ownerOf(ctx context.Context, found *unstructured.Unstructured) (*owner, error) {
	labels := found.GetLabels()
	name, namespace := labels["k8ssandra.io/cluster-name"], labels["k8ssandra.io/cluster-namespace"]
	if name == "" || found.GetKind() != "CassandraDatacenter" {
		return nil, nil
	}
	namespace = cmp.Or(namespace, k.config.Namespace)
	cluster, err := k.client.Resource(k8ssandraClusters).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("%s gets its size from the K8ssandraCluster %s/%s: %w", k, namespace, name, err)
	}
	o := &owner{Unstructured: cluster, datacenters: list(cluster.Object, ownedDatacenters)}
	o.index = slices.IndexFunc(o.datacenters, func(datacenter map[string]any) bool {
		in, _ := at(datacenter, "metadata.namespace").(string)
		return at(datacenter, "metadata.name") == k.config.Name && cmp.Or(in, namespace) == k.config.Namespace
	})
	if o.index < 0 {
		return nil, fmt.Errorf("the K8ssandraCluster %s does not list %s", name, k.config.Name)
	}
	return o, nil
}

// read puts the owner's size in a reading.
func (w *owner) read(o *object, r *core.Reading) {
	wanted := o.count(w.datacenters[w.index], "size")
	if wanted != r.Wanted {
		r.Busy = "k8ssandra-operator has yet to pass on the size"
		r.ShrinkRefused = false
	}
	r.Wanted = wanted
	r.Paused = isPaused(w.Unstructured)
}

// change returns the merge patch for a size. It replaces the list whole, so the rest goes back as it was read.
func (w *owner) change(nodes int) map[string]any {
	w.datacenters[w.index]["size"] = int64(nodes)
	return nest(ownedDatacenters, w.datacenters)
}
