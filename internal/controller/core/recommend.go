package core

import (
	"slices"

	"github.com/tideline/tideline/runtime/scaling"
)

// refusals are the runtime's reasons for not having looked at a row.
var refusals = []scaling.Reason{scaling.ReasonMissing, scaling.ReasonInvalid, scaling.ReasonStale}

// recommend asks the policy, unless there is nothing sound to show it.
func (s *situation) recommend() Verdict {
	if s.policy == nil {
		s.seen = scaling.Observation{Time: s.Row.Time, Nodes: s.nodes, Resizing: s.resizing}
		return verdict(s.nodes, "no_policy", "Holding: there is no policy yet.")
	}
	s.seen = s.policy.observe(s.Row, s.nodes, s.resizing)
	if s.policy.Usable(s.Row) {
		s.signal.add(s.Row.Time, s.seen.Load, s.policy.Spec.Step)
		// A real surge starts from a load that went up and down, so it is never held by this.
		s.counter = s.signal.rising() && s.seen.Load > 2*s.policy.Spec.Covered.Max
	}
	if s.Late {
		s.signal.unbroken = 0
	}
	switch {
	case s.counter:
		return verdict(s.nodes, "counter", "Holding: the %s is far above anything in training and has only risen, as a counter does; it must be a rate.", s.policy.Signal)
	case s.Target == nil:
		_ = s.scaler.Observe(s.seen) // a row that the runtime refuses is a gap
		return verdict(s.nodes, "target_unreadable", "Holding: the cluster's size could not be read.")
	case s.nodes == 0:
		_ = s.scaler.Observe(s.seen)
		return verdict(0, "stopped", "Holding: someone has set the size to zero.")
	}
	decision := s.scaler.Decide(s.Now, s.seen)
	s.informed = !slices.Contains(refusals, decision.Reason)
	return Verdict{decision.Nodes, string(decision.Reason), decision.Message}
}
