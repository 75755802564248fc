package rival

import (
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
)

// Predictive is HPA on the peak that a forecast expects, in place of the present load.
func Predictive(world *simulate.World, rule trainer.Rule, forecast *trainer.Forecast) Rival {
	if world.ShowsUtilisation {
		// Without the runtime's measure of the nodes' speed, any deploy would undo it.
		return ByRule(world, rule, forecast)
	}
	spec, policy := ruleSpec(world), inRuntime(world, rule, forecast)
	start := func() simulate.Controller {
		forecaster := policy.NewScaler()
		peak := func(o trainer.Observation) float64 {
			_ = forecaster.Observe(loadAlone(o)) // it is valid
			return forecaster.Outlook().Peak(rule.Horizons)
		}
		h := &hpa{spec: &spec, rule: rule, capacity: capacityUnder(spec), peak: peak}
		return predictive{simulate.Decider(h.change), forecaster}
	}
	contender := simulate.Contender{Start: start, History: simulate.Running(policy).History}
	return Rival{contender, Describe(rule, spec.Step)}
}

func loadAlone(o trainer.Observation) trainer.Observation {
	return trainer.Observation{Time: o.Time, Load: o.Load, Metrics: o.Metrics}
}

// replayedPredictive returns Predictive for trials on one window, where the load is offered and no CPU shows.
// Every trial then sees the same forecasts, which are made once.
func replayedPredictive(
	world *simulate.World, window simulate.Window, forecast *trainer.Forecast,
) func(trainer.Rule) Rival {
	spec, policy := ruleSpec(world), inRuntime(world, trainer.Rule{Target: 1, Horizons: 1}, forecast)
	peaks := make([][trainer.Horizons]float64, window.To-window.From)
	for _, segment := range world.Segments(window) {
		forecaster := policy.NewScaler()
		for row := segment.From; row < segment.To; row++ {
			seen := world.Observe(row, trainer.Size{}, trainer.Outcome{Load: world.Scale * world.Rows[row].Load})
			_ = forecaster.Observe(loadAlone(seen)) // it is valid
			for horizon := range trainer.Horizons {
				peaks[row-window.From][horizon] = forecaster.Outlook().Peak(horizon + 1)
			}
		}
	}
	return func(rule trainer.Rule) Rival {
		row := -1 // a trial goes through the window once, and asks at each row
		peak := func(trainer.Observation) float64 {
			row++
			return peaks[row][rule.Horizons-1]
		}
		start := func() simulate.Controller {
			return simulate.Decider((&hpa{spec: &spec, rule: rule, capacity: capacityUnder(spec), peak: peak}).change)
		}
		return Rival{Contender: simulate.Contender{Start: start}}
	}
}

// predictive lets the rows before a run warm up its forecast.
type predictive struct {
	simulate.Decider
	forecaster *trainer.Scaler
}

func (p predictive) Observe(o trainer.Observation) error { return p.forecaster.Observe(o) }
