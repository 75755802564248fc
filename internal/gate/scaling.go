package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/scorecard"
	"github.com/tideline/tideline/internal/simulate"
)

// Scaling is the trial of a scaling policy, on rows that no contender learned from.
type Scaling struct {
	World           *simulate.World
	Test            simulate.Window
	Objective       job.Objective
	Settings        job.Gate
	Candidate, Rule simulate.Contender
	InService       *simulate.Contender // nil if there is none to compare with
}

// Judge returns the comparison and the checks. What follows from them is the caller's to fill in.
func (s Scaling) Judge() *Verdict {
	costs, totals := s.costs(s.Candidate)
	var rivals []result
	if s.InService != nil {
		rows, _ := s.costs(*s.InService)
		rivals = append(rivals, result{InService, rows})
	}
	rows, _ := s.costs(s.Rule)
	verdict := compareCosts(costs, append(rivals, result{TunedRule, rows}), s.Settings.Margin)
	verdict.Checks = append(verdict.Checks, s.serviceLevel(totals))
	for _, stress := range s.stresses() {
		if !slices.Contains(s.Settings.Waive, stress.name) {
			verdict.Checks = append(verdict.Checks, s.survives(stress))
		}
	}
	return verdict
}

func (s Scaling) costs(contender simulate.Contender) (rows []float64, totals simulate.Totals) {
	totals = s.World.Run(s.Test, contender, func(step *simulate.Step) {
		if step.Row > s.Test.From {
			rows = append(rows, step.Cost)
		}
	})
	return rows, totals
}

func (s Scaling) serviceLevel(totals simulate.Totals) Check {
	score := scorecard.NewScore(s.World, s.Objective, totals)
	if score.MeetsObjective == nil {
		return Check{"service_level", true, fmt.Sprintf("it leaves %.2f%% of the load unserved, and the job sets no objective", 100*score.UnservedShare)}
	}
	var parts []string
	if s.Objective.UnservedShare > 0 {
		parts = append(parts, fmt.Sprintf("it leaves %.3g%% of the load unserved (the objective allows %.3g%%)", 100*score.UnservedShare, 100*s.Objective.UnservedShare))
	}
	if score.SlowShare != nil {
		parts = append(parts, fmt.Sprintf("%.3g%% of its rows pass %g ms (the objective allows %.3g%%)", 100**score.SlowShare, s.Objective.LatencyMS, 100*s.Objective.SlowShare))
	}
	return Check{"service_level", *score.MeetsObjective, strings.Join(parts, ", and ")}
}
