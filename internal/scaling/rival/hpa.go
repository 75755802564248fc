package rival

import (
	"slices"
	"time"

	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
)

// DefaultTolerance is that of Kubernetes' HPA.
const DefaultTolerance = 0.1

// HPAAt70 is Kubernetes' rule at a 70% target, with its default tolerance and window.
func HPAAt70(step time.Duration) trainer.Rule {
	return trainer.Rule{Target: 0.7, Tolerance: DefaultTolerance, WindowSteps: int(300 * time.Second / step)}
}

// HPA runs Kubernetes' rule, without Tideline's guard. It goes by utilisation in a world
// that shows it, and otherwise by the signal over the job's capacity.
func HPA(world *simulate.World, rule trainer.Rule) Rival {
	spec := ruleSpec(world)
	start := func() simulate.Controller {
		h := &hpa{spec: &spec, rule: rule, capacity: capacityUnder(spec), onCPU: world.ShowsUtilisation}
		return simulate.Decider(h.change)
	}
	return Rival{simulate.Contender{Start: start}, Describe(rule, spec.Step)}
}

type hpa struct {
	spec     *trainer.Spec
	rule     trainer.Rule
	capacity func(trainer.Observation) float64
	onCPU    bool
	peak     func(trainer.Observation) float64 // takes in a step, and gives the forecast; nil for HPA itself

	wanted    []int // at each step of the window
	nodes     int   // at the step before
	saturated int   // steps in a row at this size
}

func (h *hpa) change(o trainer.Observation) int {
	utilisation := o.Load / h.capacity(o)
	if h.onCPU {
		utilisation = o.Utilisation
	}
	if !(utilisation >= 0) {
		return 0 // the metric is missing
	}
	tracked := utilisation
	if h.peak != nil {
		tracked = h.peak(o) / h.capacity(o)
	}
	unsettled := o.Resizing && !h.spec.Resize.Overlap
	wanted := h.rule.Wants(h.spec, o.Nodes, tracked)
	switch {
	case h.onCPU && unsettled:
		wanted = o.Nodes
	case h.onCPU && o.Ready > 0:
		wanted = h.wantsOfReady(o)
	}
	wanted = max(wanted, h.floor(o))
	h.wanted = lastOf(append(h.wanted, wanted), h.rule.WindowSteps+1)
	serving := o.Nodes
	if h.spec.Served && o.Ready > 0 && !h.onCPU {
		// Throughput stops at what the ready nodes serve, however many are booting.
		serving = o.Ready
		utilisation *= h.spec.Capacity.Of(o.Nodes) / h.spec.Capacity.Of(serving)
	}
	saturated := h.spec.Saturates(utilisation, 1)
	if unsettled || o.Nodes != h.nodes || !saturated {
		h.saturated = 0
	}
	h.nodes = o.Nodes
	if unsettled {
		return 0
	}
	if wanted < o.Nodes {
		wanted = min(slices.Max(h.wanted), o.Nodes)
	}
	change := h.rule.Change(h.spec, o.Nodes, wanted)
	if !saturated {
		return change
	}
	// A target near 1 would never let it leave saturation, which throughput hides.
	h.saturated++
	if h.spec.Served && h.saturated >= 2 {
		return max(change, h.spec.Reaching(o.Nodes, serving+1))
	}
	return max(change, 0)
}

// floor is minReplicas, as an operator would raise it for an event that names a least size.
// Without that, the nodes which the operator asked for would count against the policy alone.
func (h *hpa) floor(o trainer.Observation) (nodes int) {
	notice := time.Duration(h.spec.Lead()) * h.spec.Step
	for _, event := range h.spec.Calendar {
		if event.MinNodes > 0 && !o.Time.Before(event.From.Add(-notice)) && o.Time.Before(event.Until) {
			nodes = max(nodes, h.spec.Nearest(event.MinNodes))
		}
	}
	return nodes
}

// wantsOfReady goes by the CPU of the ready pods alone, as the real one does. That shrinks only if they have room.
func (h *hpa) wantsOfReady(o trainer.Observation) int {
	wanted := h.rule.Wants(h.spec, o.Ready, o.Utilisation)
	if wanted >= o.Ready {
		return max(wanted, o.Nodes)
	}
	return wanted
}
