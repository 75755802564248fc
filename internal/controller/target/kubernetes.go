package target

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/controller/kube"
	"github.com/tideline/tideline/internal/controller/ring"
)

const (
	// pauseAnnotation pauses with any value but false, so that a misspelt yes still does.
	pauseAnnotation = "tideline/paused"
	holdAnnotation  = "tideline/hold"
)

// freshness says how a read is made.
type freshness int

const (
	fromCopy   freshness = iota // which the discovery keeps
	fromServer                  // and, of what seldom changes, from the last read
	thoroughly                  // as before a write
)

type kubernetes struct {
	config  *config.Kubernetes
	shape   shape
	client  dynamic.Interface
	objects dynamic.ResourceInterface

	copies *kube.Watch // nil unless the workload was discovered
	// The copy is used only once it has been seen to show each of this target's own attempts.
	attempts, shown atomic.Int64
	lastRead        atomic.Pointer[reference]
	lastHPA         atomic.Pointer[foundHPA]

	// These are for a ring.
	watch         *ring.Watch
	mostDiskShare float64
}

// snapshot is the target as it was read.
type snapshot struct {
	core.Reading
	object *unstructured.Unstructured
	owner  *owner // nil unless that sets the size
	hpa    *unstructured.Unstructured
}

func isPaused(found *unstructured.Unstructured) bool {
	value, annotated := found.GetAnnotations()[pauseAnnotation]
	return annotated && value != "false"
}

func newKubernetes(c *config.Kubernetes, mostDiskShare float64) (Target, error) {
	shape, err := shapeOf(c)
	if err != nil {
		return nil, err
	}
	if c.KEDA && !shape.scaled {
		return nil, fault.Input("target.kubernetes.keda needs a resource with a scale subresource, as KEDA does")
	}
	client, err := kube.Connect(c.Kubeconfig)
	if err != nil {
		return nil, err
	}
	return &kubernetes{
		config: c, shape: shape, client: client, objects: client.Resource(shape.resource).Namespace(c.Namespace),
		watch: &ring.Watch{Source: ring.Management{Port: managementPort}}, mostDiskShare: mostDiskShare,
	}, nil
}

// ReadFrom makes a discovered workload's target read the discovery's copy, in place of the server.
func ReadFrom(t Target, copies *kube.Watch) {
	if k, ok := t.(*kubernetes); ok && k.config.Watched {
		k.copies = copies
		k.attempts.Store(1) // an earlier worker may just have made one
	}
}

func (k *kubernetes) String() string {
	name := fmt.Sprintf("%s %s/%s", k.shape.resource.GroupResource(), k.config.Namespace, k.config.Name)
	if k.config.BesideHPA && k.config.Acting {
		return name + " through its HPA"
	}
	return name
}

func (k *kubernetes) Read(ctx context.Context) (core.Reading, error) {
	if k.copies == nil || !k.copies.Synced() || k.copies.Err() != nil || k.config.KEDA {
		now, err := k.get(ctx, fromServer)
		return now.Reading, err
	}
	attempts := k.attempts.Load()
	copied, err := k.get(ctx, fromCopy)
	if attempts == k.shown.Load() {
		return copied.Reading, err
	}
	now, err := k.get(ctx, thoroughly)
	if err == nil && now.Wanted == copied.Wanted && now.HPA == copied.HPA {
		k.shown.Store(attempts)
	}
	return now.Reading, err
}

func (k *kubernetes) fetch(ctx context.Context, how freshness) (*unstructured.Unstructured, error) {
	if how != fromCopy {
		return k.objects.Get(ctx, k.config.Name, metav1.GetOptions{})
	}
	found := k.copies.Find(k.shape.resource, kube.WorkloadKey(k.config.Kind(), k.config.Namespace, k.config.Name))
	if found == nil {
		return nil, fmt.Errorf("%s is gone", k)
	}
	return found, nil
}

func (k *kubernetes) get(ctx context.Context, how freshness) (snapshot, error) {
	found, err := k.fetch(ctx, how)
	if err != nil {
		return snapshot{}, err
	}
	k.lastRead.Store(referenceTo(found))
	o, now := &object{fields: found.Object}, snapshot{object: found}
	if k.shape.needsScale {
		scale, err := k.objects.Get(ctx, k.config.Name, metav1.GetOptions{}, "scale")
		if err != nil {
			return snapshot{}, err
		}
		o.scale = scale.Object
	}
	k.shape.read(o, &now.Reading)
	if observed, dated := o.observedGeneration(k.config.ReadyCondition); dated && observed < found.GetGeneration() {
		now.Busy = "the target's own controller has yet to catch up with its last change"
	} else if !dated && k.shape.byCondition {
		now.Undated = true
	}
	now.owner, err = k.ownerOf(ctx, found)
	if now.owner != nil {
		now.owner.read(o, &now.Reading)
	}
	if o.err != nil {
		err = fmt.Errorf("%s: %w", k, o.err)
	}
	if err == nil && k.shape.survey != nil {
		err = k.shape.survey(k, ctx, o, &now.Reading, how == thoroughly)
	}
	if err == nil {
		err = k.readHPA(ctx, &now, how)
	}
	if err != nil {
		return snapshot{}, err
	}
	if found.GetDeletionTimestamp() != nil {
		now.Busy = "the target is being deleted"
	}
	now.Paused = now.Paused || isPaused(found)
	if text, held := found.GetAnnotations()[holdAnnotation]; held {
		now.Held = core.ParseHeldSize(text)
	}
	return now, nil
}

// Resize writes only to the version of the object that it has just found to be as the order assumes.
// A busy status changes that version often, so a conflict is tried again.
func (k *kubernetes) Resize(ctx context.Context, order core.Order) (core.Outcome, error) {
	if k.config.KEDA {
		return k.awaitKEDA(ctx, order)
	}
	defer k.attempts.Add(1)
	const attempts = 5
	for attempt := 1; ; attempt++ {
		now, err := k.get(ctx, thoroughly)
		withdraws := now.ShrinkRefused && order.To > order.From
		switch {
		case err != nil:
			return core.Failed, err
		case now.HPA.Conflict() != "":
			return core.Refused, errors.New(now.HPA.Conflict())
		case now.Wanted == order.To:
			return core.Applied, nil
		case now.Busy != "" && !withdraws:
			return core.Refused, errors.New(now.Busy)
		case now.Wanted != order.From || now.Resizing && !withdraws || now.Paused:
			return core.Refused, fmt.Errorf("%s has changed since it was read", k)
		case order.To < min(order.From, now.Fewest):
			return core.Refused, errors.New(now.WhyNoFewer)
		}
		err = k.write(ctx, now, order.To)
		answer, answered := errors.AsType[*apierrors.StatusError](err)
		switch {
		case err == nil:
			return core.Applied, nil
		case apierrors.IsConflict(err) && attempt < attempts:
		case answered && answer.Status().Code < http.StatusInternalServerError:
			return core.Failed, err
		default:
			return core.Unanswered, err
		}
	}
}

func (k *kubernetes) write(ctx context.Context, now snapshot, nodes int) error {
	objects, found := k.objects, now.object
	var change map[string]any
	var subresources []string
	switch {
	case now.HPA.Beside:
		objects, found = k.autoscalers(), now.hpa
		change = raise(found, nodes, k.config.SafetyNet)
	case now.owner != nil:
		found = now.owner.Unstructured
		objects = k.client.Resource(k8ssandraClusters).Namespace(found.GetNamespace())
		change = now.owner.change(nodes)
	case k.shape.scaled:
		change, subresources = nest("spec.replicas", nodes), []string{"scale"}
	default:
		change = k.shape.write(&object{fields: found.Object}, nodes)
	}
	return patch(ctx, objects, found, change, subresources...)
}

// patch changes only the version of an object that was read.
func patch(
	ctx context.Context, objects dynamic.ResourceInterface, found *unstructured.Unstructured, change map[string]any,
	subresources ...string,
) error {
	metadata, given := change["metadata"].(map[string]any)
	if !given {
		metadata = map[string]any{}
	}
	metadata["resourceVersion"], change["metadata"] = found.GetResourceVersion(), metadata
	body, err := json.Marshal(change)
	if err == nil {
		options := metav1.PatchOptions{FieldManager: component, FieldValidation: metav1.FieldValidationStrict}
		_, err = objects.Patch(ctx, found.GetName(), types.MergePatchType, body, options, subresources...)
	}
	return err
}

// awaitKEDA writes nothing: while it waits, the order is what KEDA is served.
func (k *kubernetes) awaitKEDA(ctx context.Context, order core.Order) (core.Outcome, error) {
	for ticker := time.NewTicker(time.Second); ; {
		now, err := k.Read(ctx)
		switch {
		case err != nil:
		case now.Wanted == order.To:
			return core.Applied, nil
		case now.Paused || now.Wanted < min(order.From, order.To) || now.Wanted > max(order.From, order.To):
			return core.Refused, fmt.Errorf("%s has changed since it was read", k)
		}
		select {
		case <-ctx.Done():
			return core.Failed, errors.New("KEDA did not set the size in time; " +
				"HPA's tolerance or stabilisation window may have swallowed the step")
		case <-ticker.C:
		}
	}
}
