package scalejob

import (
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/scaling/rival"
	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
)

// choosePlanned decides among the planner, the planner with a network, and the rule.
//
// The network is taken if the first member, which has not seen the validation rows, clearly lowers the planner's
// cost there. The rule is taken only if it is cheaper there, and clearly so over all the recent rows.
func choosePlanned(
	s *setup, networks []*trainer.Network, validation simulate.Window, agent *job.Agent,
) (choice, error) {
	earlier := simulate.Window{To: validation.To}
	planner, err := calibratedPolicy(s, nil, earlier)
	c := choice{policy: planner, rules: s.rules}
	if err != nil || agent.Instant() {
		return c, err
	}
	runUp := max(validation.From-runUpRows, 0)
	cost := func(contender simulate.Contender) float64 { return costOn(s.world, validation, runUp, contender) }
	c.validation = &scorecard.Validation{
		From: s.world.Rows[validation.From].Time, PlannerCost: cost(s.onEarlierRows(planner)),
		RuleCost: cost(ruleWithout(validation, s.world, s.rules)),
	}

	least := c.validation.PlannerCost
	if len(networks) > 0 {
		best, heldOut, err := cheapestMember(s, networks, planner.Spec(), cost)
		if err != nil {
			return c, err
		}
		c.validation.NetworkCost = heldOut
		if agent.Export == "network" || agent.Export == "best" && heldOut < (1-clearGain)*least {
			corrected, err := calibratedPolicy(s, best, earlier)
			if err != nil {
				return c, err
			}
			if agent.Export == "network" || s.keepsUp(corrected, planner, earlier) {
				c.policy, least = corrected, heldOut
			}
		}
	}
	if agent.Export != "best" {
		return c, nil
	}
	if s.ruleIsBetter(c.policy, earlier, c.validation.RuleCost < least) {
		c.policy, err = ruleAlone(c.policy, s.rules.best)
	}
	return c, err
}

// ruleIsBetter is told whether the rule won on the validation rows. Under an aim, holding that comes first.
func (s *setup) ruleIsBetter(policy *trainer.Policy, earlier simulate.Window, validated bool) bool {
	own, rule := s.onEarlierRows(policy), rival.ByRule(s.world, s.rules.best, s.rules.forecast).Contender
	if s.world.Aim != (simulate.Aim{}) {
		owns, rules := s.world.Try(rival.Newest(earlier), own), s.world.Try(rival.Newest(earlier), rule)
		if s.world.Aim.FewestNodes || owns.Holds != rules.Holds {
			return rules.Compare(owns) < 0
		}
	}
	recent := recentOf(earlier)
	return validated && quartersOf(s.world, recent, rule).clearlyUnder(quartersOf(s.world, recent, own))
}

// keepsUp reports whether a policy still does as well as another, once both have the headroom that any aim asks for.
func (s *setup) keepsUp(policy, other *trainer.Policy, earlier simulate.Window) bool {
	if s.world.Aim == (simulate.Aim{}) {
		return true
	}
	rows := rival.Newest(earlier)
	return s.world.Try(rows, s.onEarlierRows(policy)).Compare(s.world.Try(rows, s.onEarlierRows(other))) <= 0
}

// cheapestMember returns the cost of the first member under a planner's spec, and the network to export:
// the cheapest of the others, which know the newest rows too, or else the first.
func cheapestMember(
	s *setup, networks []*trainer.Network, spec trainer.Spec, cost func(simulate.Contender) float64,
) (best *trainer.Network, heldOut float64, err error) {
	var least float64
	for member, network := range networks {
		candidate, err := trainer.NewPlanningPolicy(spec, s.foresight.tuned.All, s.features, network)
		if err != nil {
			return nil, 0, err
		}
		own := cost(s.onEarlierRows(candidate))
		if member == 0 {
			heldOut = own
		}
		if member <= 1 || own < least {
			best, least = network, own
		}
	}
	return best, heldOut, nil
}
