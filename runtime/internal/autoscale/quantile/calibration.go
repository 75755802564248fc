package quantile

import (
	"github.com/tideline/tideline/runtime/internal/autoscale/portable"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

// check is an earlier forecast for the lead: its 90% and 99% quantiles, as levels.
type check struct{ ninety, ninety9 float32 }

func (f *Forecaster) check(slot int64) *check { return &f.checks[int(slot)&(len(f.checks)-1)] }

func (f *Forecaster) remember(slot int64, levels *Band) {
	*f.check(slot) = check{levels[Ninety], levels[Ninety9]}
	f.checkedTo = slot + 1
	f.checkedFrom = max(f.checkedFrom, f.checkedTo-int64(len(f.checks)))
}

// firstChecked returns the oldest slot whose forecast counts toward the calibration.
func (f *Forecaster) firstChecked() int64 {
	return f.head - min(spec.CalibrationSteps, int64(f.summary(f.head).run)-1)
}

// catchUp makes the forecasts of steps that were only observed, as when a history is loaded.
func (f *Forecaster) catchUp() {
	first := f.firstChecked()
	if first < f.checkedFrom || first > f.checkedTo {
		f.checkedFrom = first
		f.checkedTo = first
	}
	for slot := f.checkedTo; slot < f.head; slot++ {
		var levels Band
		f.view.look(f.Series, slot, reachOf(f.spec))
		f.levels(f.stretches[f.lead], &levels)
		f.remember(slot, &levels)
	}
}

// widening returns what the spread is multiplied by, if the load has lately passed the 90% quantile clearly more or
// less often than on a tenth of the steps. On a quarter of them that is about 1.6.
func (f *Forecaster) widening() float32 {
	const (
		lately = 288 // steps
		trust  = 100 // the network's word counts as much as this many steps
		// Misses come in runs, so a share this far from a tenth may well be chance.
		expected, chance = 0.1, 0.05
		// A quiet day says little about spikes, so the band hardly narrows.
		narrowest, widest = 0.95, 2.5
		aboveMedian       = 0.5
	)
	ahead, steps, passed := f.checkedAhead(), trust, 0
	for slot := max(f.firstChecked(), f.head-lately); slot+ahead <= f.head; slot++ {
		steps++
		if f.level(slot+ahead) > f.check(slot).ninety+leastScale && !f.unusual[f.index(slot+ahead)] {
			passed++
		}
	}
	share := (float64(passed) + trust*expected) / float64(steps)
	share = min(max(expected, share-chance), share+chance, 0.45)
	// That is exact for a tail which falls exponentially from the median.
	exact := portable.Log(aboveMedian/expected) / portable.Log(aboveMedian/share)
	return float32(min(max(exact, narrowest), widest))
}

// checkedAhead is how many steps after a forecast the load is held against it.
func (f *Forecaster) checkedAhead() int64 {
	return int64(f.stretches[f.lead].From+f.stretches[f.lead].To) / 2
}

// lift returns the load that is added to the far tail, where spikes have kept passing the 99% quantile.
// With it, no more of them would have done so than chance allows: 13 in 1,024 steps.
// Steps in a row count as one spike, since a single surge says little about the next days.
func (f *Forecaster) lift() float64 {
	var spikes ranking
	var excess float32 // of the present spike
	first, ahead := f.firstChecked(), f.checkedAhead()
	for slot := first; slot+ahead <= f.head; slot++ {
		came, forecast := f.level(slot+ahead), f.check(slot).ninety9
		if came > forecast && !f.unusual[f.index(slot+ahead)] {
			excess = higher(excess, float32(growth(came)-growth(forecast)))
		} else if excess > 0 {
			spikes.add(excess)
			excess = 0
		}
	}
	const byChance = 3
	return float64(float64(spikes[(f.head-first)/100+byChance]) * f.spec.Planner.Floor)
}
