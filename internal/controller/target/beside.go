package target

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/controller/kube"
)

// originalAnnotation is on the HPA itself, so that the settings outlast the controller's state.
const originalAnnotation = "tideline/original"

// original is an HPA as its owner set it.
type original struct {
	MinReplicas int `json:"minReplicas"`
	// CPU has the targets that were raised to SafetyNet, in percent, by container; "" is the whole pod.
	CPU       map[string]int64 `json:"cpu"`
	SafetyNet int64            `json:"safetyNet"`
}

// originalOf returns nil for an HPA that is as its owner set it.
func originalOf(hpa *unstructured.Unstructured) (*original, error) {
	text, adopted := hpa.GetAnnotations()[originalAnnotation]
	if !adopted {
		return nil, nil
	}
	saved := new(original)
	if err := json.Unmarshal([]byte(text), saved); err != nil {
		return nil, fmt.Errorf("the HPA %s has a damaged annotation %s: %w", hpa.GetName(), originalAnnotation, err)
	}
	return saved, nil
}

func limitsOf(hpa *unstructured.Unstructured) (least, most int) {
	var o object
	return cmp.Or(o.count(hpa.Object, "spec.minReplicas"), 1), o.count(hpa.Object, "spec.maxReplicas")
}

// readBeside makes the HPA's minReplicas the size that is wanted. Until the first order that is the workload's own,
// so that the policy starts from where HPA has it.
func (k *kubernetes) readBeside(now *snapshot) error {
	hpa := now.hpa
	switch {
	case hpa == nil:
		return fmt.Errorf("%s has no HPA to work beside; make one, or let the controller set the size itself", k)
	case len(hpa.GetOwnerReferences()) > 0:
		return fmt.Errorf("the HPA %s belongs to a %s, which would undo each change",
			hpa.GetName(), hpa.GetOwnerReferences()[0].Kind)
	}
	saved, err := originalOf(hpa)
	least, most := limitsOf(hpa)
	now.HPA = core.Autoscaler{Name: hpa.GetName(), Beside: true, Least: least, Most: most}
	// At 0 someone has stopped the workload, which HPA respects too.
	if saved == nil || now.Wanted == 0 {
		return err
	}
	added := max(now.Wanted-least, 0)
	now.HPA.Least, now.HPA.Adopted, now.HPA.Added = saved.MinReplicas, true, added
	now.Wanted, now.Present = least, max(now.Present-added, 0)
	return nil
}

// cpuTargets returns a copy of an HPA's metrics, and the targets within it that are a share of the CPU, by container.
func cpuTargets(hpa *unstructured.Unstructured) (metrics []map[string]any, targets map[string]map[string]any) {
	metrics, targets = list(hpa.DeepCopy().Object, "spec.metrics"), map[string]map[string]any{}
	for _, metric := range metrics {
		for _, kind := range []string{"resource", "containerResource"} {
			source, _ := metric[kind].(map[string]any)
			target, _ := source["target"].(map[string]any)
			if source["name"] == "cpu" && target["averageUtilization"] != nil {
				container, _ := source["container"].(string)
				targets[container] = target
			}
		}
	}
	return metrics, targets
}

// raise returns the patch for a new minReplicas. The first one also notes the settings, and spreads the safety net.
func raise(hpa *unstructured.Unstructured, nodes int, safetyNet float64) map[string]any {
	if _, adopted := hpa.GetAnnotations()[originalAnnotation]; adopted {
		return nest("spec.minReplicas", nodes)
	}
	saved := original{CPU: map[string]int64{}, SafetyNet: int64(math.Round(100 * safetyNet))}
	saved.MinReplicas, _ = limitsOf(hpa)
	metrics, targets := cpuTargets(hpa)
	for container, target := range targets {
		if percent, _ := target["averageUtilization"].(int64); percent < saved.SafetyNet {
			saved.CPU[container], target["averageUtilization"] = percent, saved.SafetyNet
		}
	}
	text, _ := json.Marshal(saved) // numbers cannot fail
	return settings(string(text), nodes, metrics)
}

// settings is a patch of an HPA. A nil annotation is removed.
func settings(annotation any, minReplicas int, metrics []map[string]any) map[string]any {
	return map[string]any{
		"metadata": map[string]any{"annotations": map[string]any{originalAnnotation: annotation}},
		"spec":     map[string]any{"minReplicas": minReplicas, "metrics": metrics},
	}
}

// Release gives a workload's HPA its own settings back, and returns its name, or "" if there was nothing to do.
// A target that someone has changed meanwhile stays.
func Release(ctx context.Context, c *config.Kubernetes) (string, error) {
	client, err := kube.Connect(c.Kubeconfig)
	if err != nil {
		return "", err
	}
	k := &kubernetes{config: c, client: client}
	hpa, err := k.searchHPA(ctx, kube.WorkloadKey(c.Kind(), c.Namespace, c.Name))
	if hpa == nil {
		return "", err
	}
	saved, err := originalOf(hpa)
	if saved == nil {
		return "", err
	}
	metrics, targets := cpuTargets(hpa)
	for container, percent := range saved.CPU {
		if target := targets[container]; target["averageUtilization"] == saved.SafetyNet {
			target["averageUtilization"] = percent
		}
	}
	_, most := limitsOf(hpa)
	return hpa.GetName(), patch(ctx, k.autoscalers(), hpa, settings(nil, min(saved.MinReplicas, most), metrics))
}
