package core

import (
	"cmp"
	"math"
	"time"

	"github.com/tideline/tideline/internal/table"
)

const (
	reasonWithdrawn = "withdrawn"
	// refusalLasts is long, since a shrink is refused for want of disk space, which changes slowly.
	refusalLasts = 24 * time.Hour
)

// A limit is given the size so far, and returns the one that it allows. That counts only if it differs.
type limit func(s *situation, nodes int) Verdict

// limits apply in order. The floor follows the ceiling, since data must fit whatever it costs.
// Those named hold can only keep the present size.
var limits = []limit{
	ceiling, floor, withinHPA, largestShrink, dataMustFit, refusedBefore,
	holdForTarget, withdraw, holdForOperator, holdForHand, holdShrink,
}

func (s *situation) limit(v Verdict) Verdict {
	if s.policy == nil || s.in.Target == nil || s.size.Nodes == 0 {
		return v
	}
	if held := s.held(); held.Nodes > 0 {
		v = verdict(held.Nodes, "held", "The operator holds the size at %d nodes until %s.",
			held.Nodes, held.Until.UTC().Format("2006-01-02 15:04 UTC"))
	}
	for _, apply := range limits {
		limited := apply(s, v.Nodes)
		if limited.Nodes != v.Nodes {
			v = limited
		}
	}
	return v
}

func ceiling(s *situation, nodes int) Verdict {
	most := s.core.settings.Ceiling
	if most == 0 || nodes <= most {
		return Verdict{Nodes: nodes}
	}
	allowed := s.policy.roundDown(most)
	if s.size.Nodes <= most {
		allowed = max(allowed, s.size.Nodes)
	}
	return verdict(allowed, "ceiling", "The operator's ceiling is %d nodes.", most)
}

func floor(s *situation, nodes int) Verdict {
	settings, p := s.core.settings, s.policy
	least, source := max(settings.Floor, s.in.Target.Racks), "The operator's floor is"
	if least > settings.Floor {
		source = "One node for each rack makes"
	}
	if s.floorKnown() && s.in.Floor > float64(least) {
		least, source = int(math.Ceil(min(s.in.Floor, math.MaxInt32/2))), "The floor query asks for"
	}
	if nodes >= least {
		return Verdict{Nodes: nodes}
	}
	// A query gone wild may keep the cluster from shrinking, but cannot grow it past the ceiling.
	most := p.roundDown(cmp.Or(settings.Ceiling, max(p.Spec.MaxNodes, p.roundUp(settings.Floor))))
	if s.size.Nodes >= least {
		most = s.size.Nodes
	}
	return verdict(max(nodes, min(p.roundUp(least), max(most, s.size.Nodes))), "floor", "%s %d nodes.", source, least)
}

func (s *situation) floorKnown() bool { return finite(s.in.Floor) && s.in.Floor >= 0 }

// withinHPA keeps the HPA's minReplicas between what its owner gave it, and its maxReplicas.
func withinHPA(s *situation, nodes int) Verdict {
	hpa := s.in.Target.HPA
	if !hpa.Beside {
		return Verdict{Nodes: nodes}
	}
	return verdict(min(max(nodes, hpa.Least), hpa.Most), "hpa_limits",
		"The HPA %s allows from %d to %d pods.", hpa.Name, hpa.Least, hpa.Most)
}

// largestShrink walks down to a far limit, looking at the load after each resize, where the runtime would jump.
func largestShrink(s *situation, nodes int) Verdict {
	spec := s.policy.Spec
	shrink, _ := spec.Extremes()
	if spec.AnySize() {
		// The policy's own choice rests on the load, and a limit's does not.
		shrink = min(s.chosen-s.size.Nodes, -s.size.Nodes/10)
	}
	least := s.policy.roundUp(s.size.Nodes + min(shrink, -spec.MultipleOf))
	return verdict(max(nodes, least), "largest_shrink",
		"Shrinking toward %d nodes, a part at a time.", nodes)
}

func dataMustFit(s *situation, nodes int) Verdict {
	target := s.in.Target
	least := min(s.policy.roundUp(target.Fewest), s.size.Nodes)
	return verdict(max(nodes, least), "ring", "The ring cannot go below %d nodes: %s.", least, target.WhyNoFewer)
}

// refusedBefore keeps a withdrawn shrink from being ordered again, since each one blocks the target for a while.
func refusedBefore(s *situation, nodes int) Verdict {
	m := s.core.memory
	left := m.Withdrawn.Add(refusalLasts).Sub(s.in.Now)
	if left <= 0 {
		return Verdict{Nodes: nodes}
	}
	return verdict(max(nodes, min(s.policy.roundUp(m.WithdrawnTo), s.size.Nodes)), "shrink_refused",
		"The target refused to go below %d nodes, which is not asked again for %v.",
		m.WithdrawnTo, left.Round(time.Second))
}

// withdraw takes back a shrink that the target refuses, since the target does nothing else while it is asked for.
// Someone else's is theirs to see through, unless the service suffers.
func withdraw(s *situation, nodes int) Verdict {
	resize, target := s.core.memory.Resize, s.in.Target
	inHand := resize.Stage == running || resize.Stage == failed
	if !target.ShrinkRefused || !inHand || resize.Key == "" && !s.distressed {
		return Verdict{Nodes: nodes}
	}
	size := max(resize.From, resize.To)
	// Some nodes may have left before the refusal, and of a resize found under way the start is unknown.
	if target.Ready > s.size.Nodes && (target.Ready < size || resize.From == resize.To) {
		size = target.Ready
	}
	if size <= s.size.Nodes {
		return Verdict{Nodes: nodes}
	}
	return verdict(size, reasonWithdrawn,
		"The target refuses to shrink to %d nodes, so that is withdrawn.", s.size.Nodes)
}

func (s *situation) hold(reason, format string, args ...any) Verdict {
	return verdict(s.size.Nodes, reason, "Holding: "+format+".", args...)
}

// holdForTarget waits for the resize in hand, but lets a needed growth overtake one that is overdue.
func holdForTarget(s *situation, nodes int) Verdict {
	m, spec := s.core.memory, &s.policy.Spec
	rested := int(s.in.Row.Time.Sub(m.BusyRow) / spec.Step)
	switch {
	case s.overdue && nodes > s.size.Nodes && (s.distressed || s.tooFewReady() || s.core.Stuck(s.in.Now)):
	case s.blocked:
		return s.hold("resizing", "a resize is under way")
	case s.in.Target.Busy != "":
		return s.hold("busy", "%s", s.in.Target.Busy)
	case (rested < 1 || spec.CoolingDown(rested)) && m.Resize.Stage != failed:
		// The runtime cannot know of a resize that fell in a gap of its history, and has no say in a limit's.
		return s.hold("cooldown", "the last resize ended less than the cooldown ago")
	}
	return Verdict{Nodes: nodes}
}

// tooFewReady finds the overload that the runtime misses by counting on nodes that never came.
func (s *situation) tooFewReady() bool {
	spec := &s.policy.Spec
	return spec.HasCapacity() && spec.Saturates(s.seen.Load, s.policy.capacity(s.in.Row, s.in.Target.Ready))
}

func holdForOperator(s *situation, nodes int) Verdict {
	switch {
	case s.in.Pause == On || s.in.Target.Paused:
		return s.hold("paused", "the pause switch is on")
	case s.in.Pause != Off:
		return s.hold("pause_unknown", "the pause switch could not be read")
	case s.held().Unreadable != "":
		return s.hold("pause_unknown", "%s", s.held().Unreadable)
	case s.in.Target.HPA.Conflict() != "":
		return s.hold("hpa", "%s", s.in.Target.HPA.Conflict())
	case finite(s.in.Hold) && s.in.Hold != 0:
		return s.hold("hold", "the hold query gives %g", s.in.Hold)
	}
	return Verdict{Nodes: nodes}
}

// holdForHand undoes no resize made by hand, except a shrink that has left the cluster in distress.
func holdForHand(s *situation, nodes int) Verdict {
	m := s.core.memory
	left := m.ByHand.Add(s.core.settings.RespectManual).Sub(s.in.Now)
	if left > 0 && s.held().Nodes == 0 && (nodes < s.size.Nodes || m.ShrunkByHand && !s.distressed) {
		return s.hold("manual", "a resize made by hand is respected for another %v", left.Round(time.Second))
	}
	return Verdict{Nodes: nodes}
}

// holdShrink is where every doubt ends. As in Kubernetes' HPA, growing goes on: a node too many only costs money.
func holdShrink(s *situation, nodes int) Verdict {
	in, signal, step := s.in, &s.core.signal, s.policy.Spec.Step
	// A rate is too low until its whole range lies after the gap.
	settle := max(3, int((s.core.settings.Lookback+step-1)/step)+1)
	monitored := math.Round(in.Row.Value(table.Nodes))
	switch {
	case nodes >= s.size.Nodes:
	case !s.informed:
		return s.hold("uninformed", "nothing shrinks while the policy lacks its input")
	case !finite(in.Hold):
		return s.hold("hold_unknown", "the hold query gave no number, so nothing shrinks")
	case !s.floorKnown():
		return s.hold("floor_unknown", "the floor query gave no size, so nothing shrinks")
	case in.MonitorFailed || s.unmeasured != nil:
		return s.hold("monitor_failing", "a query that could have shown trouble failed, so nothing shrinks")
	case in.Row.Late:
		return s.hold("late_samples", "the monitor's newest samples are late, which lowers a rate, so nothing shrinks")
	case signal.unbroken <= settle:
		return s.hold("after_gap",
			"readings can be too low after a gap, so nothing shrinks until %d in a row have come", settle+1)
	case signal.halved():
		return s.hold("sudden_drop",
			"the load fell by more than half in one step, as it does when scrapes fail, so a shrink waits for the next")
	case signal.mayBeCounter() && !s.rateByQuery():
		return s.hold("rising", "the load has risen at nearly every step, as a counter does, so nothing shrinks")
	case in.Target.Ready < s.due:
		return s.hold("unready", "only %d of %d nodes are ready, so nothing shrinks", in.Target.Ready, s.size.Nodes)
	case monitored < float64(s.due):
		return s.hold("unmonitored", "the monitor sees only %g of %d nodes, and so only a part of the load",
			monitored, s.size.Nodes)
	case in.Unscraped:
		return s.hold("unmonitored", "the scrape of a host fails, so the monitor sees only a part of the load")
	case s.saturated:
		return s.hold("saturated", "a saturated cluster is never shrunk")
	case s.distressed:
		return s.hold("distress", "a cluster that is slow or failing requests is never shrunk")
	}
	return Verdict{Nodes: nodes}
}
