package core

import (
	"cmp"
	"math"
	"time"

	"github.com/tideline/tideline/dataset"
)

// A limit is given the size so far, and returns the one that it allows. That counts only if it differs.
type limit func(s *situation, nodes int) Verdict

// limits apply in order. The floor follows the ceiling, since data must fit whatever it costs.
// The last three can only keep the present size.
var limits = []limit{ceiling, floor, largestShrink, holdAll, holdForHand, holdShrink}

func (s *situation) limit(v Verdict) Verdict {
	if s.policy == nil || s.Target == nil || s.nodes == 0 {
		return v
	}
	for _, apply := range limits {
		if limited := apply(s, v.Nodes); limited.Nodes != v.Nodes {
			v = limited
		}
	}
	return v
}

func ceiling(s *situation, nodes int) Verdict {
	most := s.settings.Ceiling
	if most == 0 || nodes <= most {
		return Verdict{Nodes: nodes}
	}
	allowed := s.policy.roundDown(most)
	if s.nodes <= most {
		allowed = max(allowed, s.nodes)
	}
	return verdict(allowed, "ceiling", "The operator's ceiling is %d nodes.", most)
}

func floor(s *situation, nodes int) Verdict {
	least, source := max(s.settings.Floor, s.Target.Racks), "The operator's floor is"
	if least > s.settings.Floor {
		source = "One node for each rack makes"
	}
	if s.floorKnown() && s.Floor > float64(least) {
		least, source = int(math.Ceil(min(s.Floor, math.MaxInt32/2))), "The floor query asks for"
	}
	if nodes >= least {
		return Verdict{Nodes: nodes}
	}
	// A query gone wild may keep the cluster from shrinking, but cannot grow it past the ceiling.
	most := s.policy.roundDown(cmp.Or(s.settings.Ceiling, max(s.policy.Spec.MaxNodes, s.policy.roundUp(s.settings.Floor))))
	if s.nodes >= least {
		most = s.nodes
	}
	return verdict(max(nodes, min(s.policy.roundUp(least), max(most, s.nodes))), "floor", "%s %d nodes.", source, least)
}

func (s *situation) floorKnown() bool { return finite(s.Floor) && s.Floor >= 0 }

// largestShrink walks down to a far limit, looking at the load after each resize, where the runtime would jump.
func largestShrink(s *situation, nodes int) Verdict {
	spec := s.policy.Spec
	least := s.policy.roundUp(s.nodes + min(spec.Actions[0], -spec.MultipleOf))
	return verdict(max(nodes, least), "largest_shrink", "Shrinking toward %d nodes, by no more at a time than the policy's largest action.", nodes)
}

func (s *situation) hold(reason, format string, args ...any) Verdict {
	return verdict(s.nodes, reason, "Holding: "+format+".", args...)
}

func holdAll(s *situation, nodes int) Verdict {
	cooldown := time.Duration(max(s.policy.Spec.CooldownSteps, 1)) * s.policy.Spec.Step
	switch {
	case s.Pause == On || s.Target.Paused:
		return s.hold("paused", "the pause switch is on")
	case s.Pause != Off:
		return s.hold("pause_unknown", "the pause switch could not be read")
	case finite(s.Hold) && s.Hold != 0:
		return s.hold("hold", "the hold query gives %g", s.Hold)
	case s.resizing:
		return s.hold("resizing", "a resize is under way")
	case s.Target.Busy != "":
		return s.hold("busy", "%s", s.Target.Busy)
	case s.Row.Time.Before(s.memory.BusyRow.Add(cooldown)) && s.memory.Resize.Stage != failed:
		// The runtime has the same rule, but cannot know of a resize that fell in a gap of its history.
		return s.hold("cooldown", "the last resize ended less than the cooldown ago")
	}
	return Verdict{Nodes: nodes}
}

// holdForHand undoes no resize made by hand, except a shrink that has left the cluster saturated.
func holdForHand(s *situation, nodes int) Verdict {
	left := s.memory.ByHand.Add(s.settings.RespectManual).Sub(s.Now)
	if left > 0 && (nodes < s.nodes || s.memory.ShrunkByHand && !s.saturated()) {
		return s.hold("manual", "a resize made by hand is respected for another %v", left.Round(time.Second))
	}
	return Verdict{Nodes: nodes}
}

// holdShrink is where every doubt ends. As in Kubernetes' HPA, growing goes on: a node too many only costs money.
func holdShrink(s *situation, nodes int) Verdict {
	// A rate is too low until its whole range lies after the gap.
	step := s.policy.Spec.Step
	settle := max(3, int((s.settings.Lookback+step-1)/step)+1)
	const enoughToTell = 8
	switch monitored := math.Round(s.Row.Value(dataset.Nodes)); {
	case nodes >= s.nodes:
	case !s.informed:
		return s.hold("uninformed", "nothing shrinks while the policy lacks its input")
	case !finite(s.Hold):
		return s.hold("hold_unknown", "the hold query gave no number, so nothing shrinks")
	case !s.floorKnown():
		return s.hold("floor_unknown", "the floor query gave no size, so nothing shrinks")
	case s.Late:
		return s.hold("late_samples", "the monitor's newest samples are late, which lowers a rate, so nothing shrinks")
	case s.signal.unbroken <= settle:
		return s.hold("after_gap", "readings can be too low after a gap, so nothing shrinks until %d in a row have come", settle+1)
	case s.signal.halved():
		return s.hold("sudden_drop", "the load fell by more than half in one step, as it does when scrapes fail, so a shrink waits for the next")
	case len(s.signal.recent) >= enoughToTell && s.signal.rising():
		return s.hold("rising", "the load has risen at nearly every step, as a counter does, so nothing shrinks")
	case s.Target.Ready < s.nodes:
		return s.hold("unready", "only %d of %d nodes are ready, so nothing shrinks", s.Target.Ready, s.nodes)
	case monitored < float64(s.nodes):
		return s.hold("unmonitored", "the monitor sees only %g of %d nodes, and so only a part of the load", monitored, s.nodes)
	case s.saturated():
		return s.hold("saturated", "a saturated cluster is never shrunk")
	}
	return Verdict{Nodes: nodes}
}

func (s *situation) saturated() bool {
	spec := s.policy.Spec
	return s.informed && spec.Capacity.PerNode > 0 && s.seen.Load >= spec.Saturation*spec.Capacity.Of(s.nodes)*s.policy.capacityFactor(s.Row)
}
