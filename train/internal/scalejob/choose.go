package scalejob

import (
	"math"

	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/internal/scaling/rival"
	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
)

// choice is the policy that came of learning one world.
type choice struct {
	policy     *trainer.Policy
	rules      *rules
	validation *scorecard.Validation // nil where there was nothing to choose
	learning   []report.LearningPoint
}

// choose decides between network and rule. The first member, and a rule tuned like it, have not seen the
// validation rows, so their costs there say whether learning pays on later days.
//
// Say the rule costs 100 and the members 95, 97 and 92. Learning pays, and the third member is taken:
// the cheapest of those that know the newest rows too. Had the first cost 101, the rule would be taken if allowed.
func choose(s *setup, networks []*trainer.Network, validation simulate.Window, allowRule bool) (choice, error) {
	earlier := simulate.Window{To: validation.To}
	policies := make([]*trainer.Policy, len(networks))
	costs := make([]float64, len(networks))
	for member, network := range networks {
		candidate, err := calibratedPolicy(s, network, earlier)
		if err != nil {
			return choice{}, err
		}
		policies[member] = candidate
		costs[member] = costOn(s.world, validation, 0, simulate.Running(candidate))
	}
	ruleCost := costOn(s.world, validation, 0, ruleWithout(validation, s.world, s.rules))
	c := choice{policy: policies[0], rules: s.rules, validation: &scorecard.Validation{
		From: s.world.Rows[validation.From].Time, RuleCost: ruleCost, NetworkCost: costs[0],
	}}

	learningPays := costs[0] < ruleCost
	toBeat := math.Inf(1)
	if learningPays {
		toBeat = ruleCost
	}
	for member := 1; member < len(networks); member++ {
		if costs[member] < toBeat {
			c.policy, toBeat = policies[member], costs[member]
		}
	}
	if allowRule && (!learningPays || !s.holdsAim(earlier, c.policy)) {
		var err error
		c.policy, err = trainer.NewPolicy(s.spec, nil, nil)
		return c, err
	}
	return c, nil
}

// chooseThreshold takes tuned HPA, to be run by a controller beside a learned policy.
func chooseThreshold(s *setup) (choice, error) {
	spec := s.spec
	spec.Rule = s.rules.reactive
	spec.Planner = nil
	policy, err := trainer.NewPolicy(spec, nil, nil)
	return choice{policy: policy, rules: s.rules}, err
}

// calibratedPolicy returns a network's policy, or without one the planner's,
// with the headroom at which it just holds the world's aim.
func calibratedPolicy(s *setup, network *trainer.Network, earlier simulate.Window) (*trainer.Policy, error) {
	learned, err := s.policy(network)
	if err != nil {
		return nil, err
	}
	if network == nil {
		learned = learned.WithoutNetwork()
	}
	at := func(factor float64) *trainer.Policy {
		if factor == 1 {
			return learned
		}
		spec := learned.Spec()
		spec.Headroom = 1 / factor
		policy, _ := learned.WithSpec(spec) // only the headroom is new
		return policy
	}
	factor := calibrate(s.world, earlier,
		func(factor float64) simulate.Contender { return s.onEarlierRows(at(factor)) })
	return at(factor), nil
}

func (s *setup) holdsAim(earlier simulate.Window, policy *trainer.Policy) bool {
	return s.world.Aim == simulate.Aim{} || s.world.Try(rival.Newest(earlier), s.onEarlierRows(policy)).Holds
}

// ruleWithout tunes the better kind of rule again, on only the rows before the validation window.
// Under an aim the networks are calibrated on those rows too, so the rule stays as it is.
func ruleWithout(validation simulate.Window, world *simulate.World, r *rules) simulate.Contender {
	rule, before := r.best, simulate.Window{To: validation.From}
	switch {
	case world.Aim != simulate.Aim{}:
	case rule.Horizons > 0:
		rule = rival.TunePredictive(world, before, r.forecast)
	default:
		rule = rival.TuneHPA(world, before)
	}
	return rival.ByRule(world, rule, r.forecast).Contender
}

// costOn returns a contender's cost on a window. It starts at an earlier row,
// so that the way from initial_nodes to a size of its own does not count.
func costOn(world *simulate.World, window simulate.Window, start int, contender simulate.Contender) (cost float64) {
	world.Run(simulate.Window{From: start, To: window.To}, contender, func(step *simulate.Step) {
		if step.Row >= window.From {
			cost += step.Cost
		}
	})
	return cost
}
