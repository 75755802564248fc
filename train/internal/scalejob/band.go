package scalejob

import (
	"math"

	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
)

// bandWatch sets each forecast for the lead beside the load that then came.
type bandWatch struct {
	world *simulate.World
	test  simulate.Window
	lead  int
	band  report.Band // a value for each scored row, as it was forecast a lead before
}

func newBandWatch(world *simulate.World, test simulate.Window, spec *trainer.Spec) *bandWatch {
	w := &bandWatch{world: world, test: test, lead: spec.Lead()}
	for range test.To - test.From - 1 {
		w.band.Low = append(w.band.Low, math.NaN())
		w.band.Median = append(w.band.Median, math.NaN())
		w.band.High = append(w.band.High, math.NaN())
	}
	return w
}

// add takes the forecast that was made at a row.
func (w *bandWatch) add(row int, band *trainer.Band) {
	then := row + w.lead
	if band == nil || then >= w.test.To || w.world.RunStart(then, w.lead) != row {
		return
	}
	at := then - w.test.From - 1
	w.band.Low[at] = float64(band[trainer.Lowest])
	w.band.Median[at] = float64(band[trainer.Median])
	w.band.High[at] = float64(band[trainer.Ninety9])
}

// coverage returns nil if no forecast could be checked.
func (w *bandWatch) coverage() *scorecard.Coverage {
	odds := trainer.Odds()
	c := &scorecard.Coverage{LeadSteps: w.lead, LowOdds: odds[trainer.Lowest], HighOdds: odds[trainer.Ninety9]}
	var above, below float64
	for i, row := range w.world.Rows[w.test.From+1 : w.test.To] {
		if math.IsNaN(w.band.High[i]) {
			continue
		}
		c.Rows++
		if row.Load > w.band.High[i] {
			above++
		} else if row.Load < w.band.Low[i] {
			below++
		}
	}
	if c.Rows == 0 {
		return nil
	}
	c.AboveShare = above / float64(c.Rows)
	c.BelowShare = below / float64(c.Rows)
	return c
}
