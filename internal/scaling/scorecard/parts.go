package scorecard

import (
	"fmt"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/runtime/policy"
)

// KindOf returns what decides in a policy file.
func KindOf(file *policy.File) string {
	switch {
	case file.Network != nil:
		return ByNetwork
	case file.Forecaster != nil:
		return ByPlanner
	}
	return ByRule
}

// Coverage says how often the load left the band that was forecast for it, on the test rows.
type Coverage struct {
	LeadSteps  int     `json:"lead_steps"` // how far ahead: until a node that is ordered serves
	LowOdds    float64 `json:"low_odds"`   // the band's two quantiles
	HighOdds   float64 `json:"high_odds"`
	Rows       int     `json:"rows"`
	AboveShare float64 `json:"above_share"`
	BelowShare float64 `json:"below_share"`
}

// Describe gives it in a sentence.
func (c *Coverage) Describe(step job.Duration) string {
	return fmt.Sprintf("The load rose above its forecast band of %v before on %.1f%% of the rows, "+
		"and fell under it on %.1f%%; the aim is %.0f%% each.",
		step*job.Duration(c.LeadSteps), 100*c.AboveShare, 100*c.BelowShare, 100*c.LowOdds)
}

// Parts says what decides in the policy, and what its network added. It is empty for a network that decides alone.
func (s *Scorecard) Parts() string {
	v := s.Policy.Validation
	planner, hasBoth := s.Policies[Planner]
	switch {
	case s.Policy.Kind == ByRule:
		text := fmt.Sprintf("It is a tuned rule (%s)", s.Policies[Learned].Settings)
		switch {
		case v != nil && v.PlannerCost > 0:
			text += ": that did better than the planner on the earlier rows"
		case v != nil && v.NetworkCost >= v.RuleCost:
			text += ": the network showed no gain over that on the validation rows"
		}
		return text + "."
	case hasBoth && v != nil:
		return fmt.Sprintf("It is a planner with a network, which changed the cost by %+.1f%% on the validation rows, "+
			"and by %+.1f%% on these.", 100*(v.NetworkCost/v.PlannerCost-1), 100*planner.LearnedChange.Value)
	case hasBoth:
		return fmt.Sprintf("It is a planner with a network, which changed the cost by %+.1f%%.",
			100*planner.LearnedChange.Value)
	case s.Policy.Kind != ByPlanner:
		return ""
	case v != nil && v.NetworkCost > 0:
		return fmt.Sprintf("It is the planner alone: a network changed the cost by %+.1f%% on the validation rows, "+
			"and was left out.", 100*(v.NetworkCost/v.PlannerCost-1))
	}
	return "It is the planner alone, with no network."
}
