package target

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/tideline/tideline/internal/controller/kube"
)

// searchEvery spares the API server. A write always searches first.
const searchEvery = time.Minute

// foundHPA is the result of the last search.
type foundHPA struct {
	object *unstructured.Unstructured // nil for none
	err    error
	at     time.Time
}

func (k *kubernetes) autoscalers() dynamic.ResourceInterface {
	return k.client.Resource(kube.Autoscalers).Namespace(k.config.Namespace)
}

// readHPA adds the workload's HPA to a snapshot. In shadow mode it does not matter, and under KEDA it is meant.
func (k *kubernetes) readHPA(ctx context.Context, now *snapshot, how freshness) (err error) {
	if !k.config.Acting || k.config.KEDA || !k.shape.scaled {
		return nil
	}
	now.hpa, err = k.findHPA(ctx, kube.WorkloadOf(now.object), how)
	switch {
	case k.config.BesideHPA && err == nil:
		return k.readBeside(now)
	case k.config.BesideHPA:
		return err
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
		now.HPA.Unknown = true
		return nil
	case err != nil:
		return fmt.Errorf("looking for an HPA: %w", err)
	case now.hpa != nil:
		now.HPA.Name = now.hpa.GetName()
	}
	return nil
}

// findHPA returns nil if the workload has none.
func (k *kubernetes) findHPA(ctx context.Context, workload string, how freshness) (*unstructured.Unstructured, error) {
	if how == fromCopy {
		return k.copies.Find(kube.Autoscalers, workload), nil
	}
	last := k.lastHPA.Load()
	recent := last != nil && how == fromServer && time.Since(last.at) < searchEvery
	switch {
	case recent && !k.config.BesideHPA:
		return last.object, last.err
	case last != nil && last.object != nil:
		hpa, err := k.autoscalers().Get(ctx, last.object.GetName(), metav1.GetOptions{})
		if err == nil && kube.WorkloadOf(hpa) == workload {
			return hpa, nil
		}
	}
	found := &foundHPA{at: time.Now()}
	found.object, found.err = k.searchHPA(ctx, workload)
	if found.err == nil || apierrors.IsForbidden(found.err) || apierrors.IsNotFound(found.err) {
		k.lastHPA.Store(found)
	}
	return found.object, found.err
}

func (k *kubernetes) searchHPA(ctx context.Context, workload string) (*unstructured.Unstructured, error) {
	all, err := k.autoscalers().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, hpa := range all.Items {
		if kube.WorkloadOf(&hpa) == workload {
			return &hpa, nil
		}
	}
	return nil, nil
}
