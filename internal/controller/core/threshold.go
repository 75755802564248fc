package core

import (
	"slices"
	"time"

	"github.com/tideline/tideline/runtime/trainer"
)

// hpaTolerance is Kubernetes' default.
const hpaTolerance = 0.1

// threshold is HPA's rule, with what it has wanted lately.
type threshold struct{ wishes []wish }

type wish struct {
	at    time.Time
	nodes int
}

// wants returns the size at which some work is at a target, or the most that it wanted within a window.
// The work is in nodes that are fully busy.
func (t *threshold) wants(s *situation, target float64, window time.Duration, nodes int, work float64) int {
	rule, at := trainer.Rule{Target: target, Tolerance: hpaTolerance}, s.in.Row.Time
	wanted := rule.Wants(&s.policy.Spec, nodes, work/float64(nodes))
	t.wishes = slices.DeleteFunc(t.wishes, func(w wish) bool { return at.Sub(w.at).Abs() > window })
	t.wishes = append(t.wishes, wish{at, wanted})
	for _, earlier := range t.wishes {
		wanted = max(wanted, min(earlier.nodes, nodes))
	}
	return wanted
}

// work returns how many nodes the row would keep fully busy: as measured or else by the policy's model.
func (s *situation) work() (nodes float64, known bool) {
	serving := s.size.Serving
	if !s.informed || serving == 0 {
		return 0, false
	}
	if measured, _ := s.in.Row.Utilisation(serving); measured > 0 {
		return measured * float64(serving), true
	}
	if !s.policy.Spec.HasCapacity() {
		return 0, false
	}
	return s.seen.Load / s.policy.capacity(s.in.Row, serving) * float64(serving), true
}
