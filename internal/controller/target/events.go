package target

import (
	"context"
	"errors"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tideline/tideline/internal/controller/core"
)

// component signs the controller's writes and Events.
const component = "tideline-controller"

var events = schema.GroupVersionResource{Version: "v1", Resource: "events"}

// reference is what ties an Event to an object. Without the uid, kubectl describe would not show it.
type reference map[string]any

func referenceTo(object *unstructured.Unstructured) *reference {
	return &reference{
		"apiVersion": object.GetAPIVersion(), "kind": object.GetKind(), "uid": string(object.GetUID()),
		"namespace": object.GetNamespace(), "name": object.GetName(),
	}
}

// Announce implements Announcer by a Kubernetes Event on the workload.
func (k *kubernetes) Announce(ctx context.Context, event core.Event) error {
	about := k.lastRead.Load()
	if about == nil {
		return errors.New("the target has never been read")
	}
	kind, now := "Normal", time.Now().UTC().Format(time.RFC3339)
	if event.Warning {
		kind = "Warning"
	}
	_, err := k.client.Resource(events).Namespace(k.config.Namespace).Create(ctx, &unstructured.Unstructured{
		Object: map[string]any{
			"apiVersion": "v1", "kind": "Event", "metadata": map[string]any{"generateName": "tideline-"},
			"involvedObject": map[string]any(*about), "source": map[string]any{"component": component},
			"type": kind, "reason": inCamelCase(event.Code), "message": event.Message,
			"firstTimestamp": now, "lastTimestamp": now, "count": int64(1),
		},
	}, metav1.CreateOptions{FieldManager: component})
	return err
}

// inCamelCase spells a code as Kubernetes does its reasons.
func inCamelCase(code string) (reason string) {
	for word := range strings.SplitSeq(code, "_") {
		reason += strings.ToUpper(word[:1]) + word[1:]
	}
	return reason
}
