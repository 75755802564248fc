package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/tideline/tideline/internal/controller/config"
)

// The resources that are watched.
var (
	Deployments  = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}
	StatefulSets = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "statefulsets"}
	Autoscalers  = schema.GroupVersionResource{
		Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers",
	}
)

// byWorkload indexes a workload by itself, and an HPA by the workload that it scales.
const byWorkload = "workload"

// Watch keeps a copy of some namespaces' workloads and HPAs. It is safe for several goroutines.
type Watch struct {
	// Changed holds one notice that a workload's annotations may be new.
	Changed   chan struct{}
	informers []*informer
}

type informer struct {
	cache.SharedIndexInformer
	resource schema.GroupVersionResource

	mutex   sync.Mutex
	failure error // of its last request
}

// NewWatch does not contact the server.
func NewWatch(c *config.Discovery) (*Watch, error) {
	client, err := Connect(c.Kubeconfig)
	if err != nil {
		return nil, err
	}
	namespaces := slices.Compact(slices.Sorted(slices.Values(c.Namespaces)))
	if slices.Contains(namespaces, "*") {
		namespaces = []string{metav1.NamespaceAll}
	}
	w := &Watch{Changed: make(chan struct{}, 1)}
	for _, namespace := range namespaces {
		for _, resource := range []schema.GroupVersionResource{Deployments, StatefulSets, Autoscalers} {
			if err := w.add(resource, client.Resource(resource).Namespace(namespace)); err != nil {
				return nil, err
			}
		}
	}
	return w, nil
}

func (w *Watch) add(resource schema.GroupVersionResource, objects dynamic.ResourceInterface) error {
	i := &informer{resource: resource}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := objects.List(ctx, options)
			return list, i.note(err)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			changes, err := objects.Watch(ctx, options)
			return changes, i.note(err)
		},
	}
	indexers := cache.Indexers{byWorkload: func(object any) ([]string, error) {
		return []string{WorkloadOf(object.(*unstructured.Unstructured))}, nil
	}}
	i.SharedIndexInformer = cache.NewSharedIndexInformer(source, &unstructured.Unstructured{}, 0, indexers)
	_, err := i.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { w.notify() },
		DeleteFunc: func(any) { w.notify() },
		UpdateFunc: func(before, after any) {
			if !maps.Equal(before.(metav1.Object).GetAnnotations(), after.(metav1.Object).GetAnnotations()) {
				w.notify()
			}
		},
	})
	w.informers = append(w.informers, i)
	// Err reports a failure, which the informer would log at each attempt.
	quiet := func(context.Context, *cache.Reflector, error) {}
	return errors.Join(err, i.SetTransform(trim), i.SetWatchErrorHandlerWithContext(quiet))
}

func (i *informer) note(err error) error {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.failure = err
	return err
}

func (i *informer) err() error {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return i.failure
}

func (w *Watch) notify() {
	select {
	case w.Changed <- struct{}{}:
	default:
	}
}

// trim drops what takes most of an object's memory.
func trim(item any) (any, error) {
	object, whole := item.(*unstructured.Unstructured)
	if !whole {
		return item, nil
	}
	for _, path := range []string{
		"metadata.managedFields", "metadata.labels", "spec.template", "spec.selector", "spec.strategy",
		"spec.volumeClaimTemplates", "spec.behavior", "status.conditions", "status.currentMetrics",
	} {
		unstructured.RemoveNestedField(object.Object, strings.Split(path, ".")...)
	}
	annotations := object.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !strings.HasPrefix(key, "tideline/") })
	object.SetAnnotations(annotations)
	return object, nil
}

// WorkloadKey is what WorkloadOf returns.
func WorkloadKey(kind, namespace, name string) string { return kind + "/" + namespace + "/" + name }

// WorkloadOf names an object or, if it is an HPA, its target.
func WorkloadOf(object *unstructured.Unstructured) string {
	target, isHPA, _ := unstructured.NestedStringMap(object.Object, "spec", "scaleTargetRef")
	if isHPA {
		return WorkloadKey(target["kind"], object.GetNamespace(), target["name"])
	}
	return WorkloadKey(object.GetKind(), object.GetNamespace(), object.GetName())
}

// Run keeps the copy up to date until ctx ends.
func (w *Watch) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, i := range w.informers {
		running.Go(func() { i.RunWithContext(ctx) })
		running.Go(func() {
			cache.WaitForCacheSync(ctx.Done(), i.HasSynced)
			w.notify()
		})
	}
	running.Wait()
}

// Synced reports whether everything has been read once.
func (w *Watch) Synced() bool {
	return !slices.ContainsFunc(w.informers, func(i *informer) bool { return !i.HasSynced() })
}

// Err says why a part of the copy is not being kept up.
func (w *Watch) Err() error {
	for _, i := range w.informers {
		if err := i.err(); err != nil {
			return fmt.Errorf("watching %s: %w", i.resource.Resource, err)
		}
	}
	return nil
}

// Find returns a workload or its HPA, which must not be changed, or nil.
func (w *Watch) Find(resource schema.GroupVersionResource, workload string) *unstructured.Unstructured {
	for _, i := range w.informers {
		found, _ := i.GetIndexer().ByIndex(byWorkload, workload) // the index exists
		if i.resource == resource && len(found) > 0 {
			return found[0].(*unstructured.Unstructured)
		}
	}
	return nil
}

// Annotated returns the workloads that ask to join, Deployments first.
func (w *Watch) Annotated() (all []config.Workload) {
	for _, i := range w.informers {
		for _, item := range i.GetStore().List() {
			object := item.(*unstructured.Unstructured)
			annotations := object.GetAnnotations()
			if _, joins := annotations[config.ModeAnnotation]; joins && i.resource != Autoscalers {
				all = append(all, config.Workload{
					Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName(),
					Annotations: annotations,
				})
			}
		}
	}
	slices.SortFunc(all, func(a, b config.Workload) int { return cmp.Compare(a.Kind, b.Kind) })
	return all
}
