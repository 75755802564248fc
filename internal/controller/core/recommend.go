package core

import (
	"slices"

	"github.com/tideline/tideline/runtime/scaling"
	"github.com/tideline/tideline/runtime/trainer"
)

// refusals are the runtime's reasons for not having looked at a row.
var refusals = []scaling.Reason{scaling.ReasonMissing, scaling.ReasonInvalid, scaling.ReasonStale}

// recommend asks the policy, unless there is nothing sound to show it.
func (s *situation) recommend() Verdict {
	c, row := s.core, s.in.Row
	s.chosen = s.size.Nodes
	if s.policy == nil {
		s.seen = trainer.Observation{Time: row.Time, Nodes: s.size.Nodes, Resizing: s.size.Resizing}
		return s.hold("no_policy", "there is no policy yet")
	}
	// The runtime holds throughout a resize, so one that is overdue is not shown as such.
	size := s.size
	size.Resizing = size.Resizing && !s.overdue
	s.seen = s.policy.observeMeasured(row, size)
	_, s.unmeasured = row.Utilisation(s.size.Serving)
	if row.Late {
		// It may call for a growth now, and enters the history once its samples have come.
		c.awaitSamples(row.Time, size)
		defer c.scaler.Rewind(row.Time.Add(-s.policy.Spec.Step))
	} else if s.policy.Usable(row) {
		c.signal.add(row.Time, s.seen.Load, &s.policy.Spec)
	}
	s.counter = s.policy.Usable(row) && s.looksLikeCounter() && !s.rateByQuery() && !s.loadIsFelt()
	switch {
	case s.counter:
		return s.hold("counter", "the %s is far above anything in training and has only risen, as a counter does; "+
			"it must be a rate", s.policy.Signal)
	case s.in.Target == nil:
		_ = c.scaler.Observe(s.seen) // a row that the runtime refuses is a gap
		return s.hold("target_unreadable", "the cluster's size could not be read")
	case s.size.Nodes == 0:
		_ = c.scaler.Observe(s.seen)
		return s.hold("stopped", "someone has set the size to zero")
	}
	decision := c.scaler.Decide(s.in.Now, s.seen)
	s.informed = !slices.Contains(refusals, decision.Reason)
	if decision.Reason != scaling.ReasonLimit {
		s.chosen = decision.Nodes
	}
	s.saturated, s.forecast = decision.Saturated, s.expected(&decision)
	// The runtime cannot see the offered load under a served signal, and takes a throughput of 0 for unknown.
	s.distressed = decision.Distressed || s.seen.Throughput == 0 && row.failing()
	if s.overdue && s.informed && decision.Change <= 0 {
		return s.hold("resizing", "a resize is under way")
	}
	return Verdict{decision.Nodes, string(decision.Reason), decision.Explain()}
}

func (s *situation) expected(decision *trainer.Decision) *Forecast {
	if !s.informed || decision.Expected.By.IsZero() {
		return nil
	}
	scale := s.policy.Scale
	forecast := &Forecast{By: decision.Expected.By, Load: decision.Expected.Load / scale}
	// An event's load is stated, and has no band.
	if band := s.core.scaler.LeadBand(); band != nil && decision.Expected.Odds > 0 {
		forecast.Low, forecast.High = float64(band[trainer.Lowest])/scale, float64(band[trainer.Ninety9])/scale
	}
	return forecast
}

// looksLikeCounter judges a late row on a copy, since the signal must not keep it.
func (s *situation) looksLikeCounter() bool {
	signal := s.core.signal
	if s.in.Row.Late {
		signal.recent = slices.Clone(signal.recent)
		signal.add(s.in.Row.Time, s.seen.Load, &s.policy.Spec)
	}
	return signal.counter
}

func (s *situation) rateByQuery() bool {
	return slices.Contains(s.core.settings.Rates, s.policy.Signal)
}

// loadIsFelt reports whether the cluster bears out a load that has only risen. A counter is soon hundreds of times
// the capacity, so a cluster that happens to be in distress does not vouch for one.
func (s *situation) loadIsFelt() bool {
	const mostOverload, busy, slowMS = 10, 0.9, 1000
	seen, capacity := s.seen, s.policy.capacity(s.in.Row, s.size.Serving)
	strained := seen.Utilisation >= busy || seen.LatencyMS >= slowMS || s.in.Row.failing()
	return strained && seen.Load <= mostOverload*capacity || seen.Load <= 2*seen.Utilisation*capacity
}
