package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/scaling/drill"
	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/scaling/simulate"
)

// mostOverHPA is how much dearer than tuned HPA anything that is published may be. No key changes it.
const mostOverHPA = 0.02

// Scaling is the trial of a scaling policy, on rows that no contender learned from.
type Scaling struct {
	World     *simulate.World
	Test      simulate.Window
	Objective job.Objective
	Settings  job.Gate

	Candidate simulate.Contender
	Drilled   simulate.Contender  // the candidate without its calendar, if it has one
	TunedHPA  simulate.Contender  // as Kubernetes would run it
	Rule      simulate.Contender  // the rule that could be published in the candidate's place
	InService *simulate.Contender // nil if there is none to compare with
}

// Judge returns the comparison and the checks. What follows from them is the caller's to fill in.
func (s Scaling) Judge() *Verdict {
	own := s.follow(s.Candidate)
	var rivals []result
	if s.InService != nil {
		rivals = append(rivals, result{InService, s.follow(*s.InService).Costs})
	}
	rivals = append(rivals, result{TunedRule, s.follow(s.Rule).Costs})
	verdict := compareCosts(own.Costs, rivals, s.Settings.Margin)
	verdict.Checks = append(verdict.Checks, s.beatsHPA(own), s.serviceLevel(own.Totals), s.followsLoad(own))
	drilled := s.Candidate
	if s.Drilled.Start != nil {
		drilled = s.Drilled
	}
	for _, d := range drill.For(s.World) {
		if !slices.Contains(s.Settings.Waive, d.Name) {
			heldUp, detail := d.Run(s.World, drilled).Judge(s.Settings.StressMargin)
			verdict.Checks = append(verdict.Checks, Check{d.Name, heldUp, detail})
		}
	}
	return verdict
}

func (s Scaling) follow(contender simulate.Contender) *simulate.Track {
	return s.World.Follow(s.Test, contender, nil)
}

func (s Scaling) beatsHPA(own *simulate.Track) Check {
	hpa := s.follow(s.TunedHPA)
	change := own.Cost/hpa.Cost - 1
	detail := fmt.Sprintf("against tuned HPA its cost is %s (the limit is %s)", describe(change), describe(mostOverHPA))
	if change <= mostOverHPA {
		return Check{"tuned_hpa", true, detail}
	}
	// A job without prices wants the fewest nodes that meet its objective, so a miss cannot count as cheaper.
	if s.World.Aim.FewestNodes && scorecard.NewScore(s.World, s.Objective, hpa.Totals).Misses() {
		return Check{"tuned_hpa", true, "tuned HPA misses the objective on these rows"}
	}
	if hint := scorecard.ClockChange(s.World, s.Test); hint != "" {
		detail += "; " + hint
	}
	return Check{"tuned_hpa", false, detail}
}

func (s Scaling) followsLoad(own *simulate.Track) Check {
	if lag := scorecard.Lagging(s.World, s.Test, own); lag != "" {
		return Check{"follows_load", false, lag}
	}
	return Check{"follows_load", true, "its resizes keep up with the load"}
}

func (s Scaling) serviceLevel(totals simulate.Totals) Check {
	score := scorecard.NewScore(s.World, s.Objective, totals)
	if score.MeetsObjective == nil {
		return passed("service_level", "it leaves %.2f%% of the load unserved, and the job sets no objective",
			100*score.UnservedShare)
	}
	var parts []string
	if s.Objective.UnservedShare > 0 {
		parts = append(parts, fmt.Sprintf("it leaves %.3g%% of the load unserved (the objective allows %.3g%%)",
			100*score.UnservedShare, 100*s.Objective.UnservedShare))
	}
	if score.SlowShare != nil {
		parts = append(parts, fmt.Sprintf("%.3g%% of its rows have %s (the objective allows %.3g%%)",
			100**score.SlowShare, s.Objective.SlowMeans(), 100*s.Objective.SlowShare))
	}
	return Check{"service_level", *score.MeetsObjective, strings.Join(parts, ", and ")}
}
