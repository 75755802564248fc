package rival

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
)

const (
	forecastDays    = 14
	forecastWeeks   = 4
	minRows         = 200
	maxForecastRows = 100_000
	// The ridge penalty weighs as much as this many rows in which nothing changed.
	ridgeRows = 5
)

// FitForecast fits the runtime's forecast by ridge regression to a window's signal, which
// has an observation for each of the world's rows up to the window's end.
func FitForecast(
	world *simulate.World, window simulate.Window, signal []trainer.Observation, seasonal bool,
) (*trainer.Forecast, error) {
	spec := &world.Spec
	forecast := &trainer.Forecast{Lead: spec.Resize.Steps(spec.InitialNodes, 1) + 1, Floor: spec.Capacity.PerNode / 2}
	if seasonal {
		forecast.Days, forecast.Weeks = forecastDays, forecastWeeks
	}
	loads := make([]float64, window.To)
	for row := range loads {
		loads[row] = signal[row].Load
	}
	window.From = max(window.From, window.To-maxForecastRows)
	models := newRegressions(trainer.ForecastModels, trainer.ForecastTerms)
	// The models for a short history learn from the same rows with less of the past in view.
	views := []struct{ days, weeks int }{{0, 0}, {2, 0}, {forecast.Days, 0}, {forecast.Days, forecast.Weeks}}
	for _, view := range views {
		spec, limited := world.Spec, *forecast
		limited.Days = min(view.days, forecast.Days)
		limited.Weeks = view.weeks
		spec.Forecast = &limited
		policy, err := trainer.NewPolicy(spec, nil, nil)
		if err != nil {
			return nil, err
		}
		for _, segment := range world.Segments(window) {
			scaler := policy.NewScaler()
			for row := segment.From; row < segment.To; row++ {
				if err := scaler.Observe(signal[row]); err != nil {
					return nil, err
				}
				for _, example := range scaler.Outlook().Examples(loads[row:segment.To]) {
					models[example.Model].add(example)
				}
			}
		}
		if !seasonal {
			break
		}
	}
	for i := range models {
		// A depth of history that the trace never reached borrows the model of the one below.
		if i >= trainer.Horizons && models[i].rows < minRows {
			models[i] = models[i-trainer.Horizons]
		}
		forecast.Weights = slices.Concat(forecast.Weights, models[i].solve())
	}
	return forecast, nil
}

// regression accumulates the normal equations.
type regression struct {
	rows     int
	products *mat.SymDense
	targets  *mat.VecDense
}

func newRegressions(count, terms int) []regression {
	all := make([]regression, count)
	for i := range all {
		all[i] = regression{0, mat.NewSymDense(terms, nil), mat.NewVecDense(terms, nil)}
	}
	return all
}

func (r *regression) add(example trainer.Example) {
	terms := mat.NewVecDense(len(example.Terms), example.Terms[:])
	r.rows++
	r.products.SymRankOne(r.products, 1, terms)
	r.targets.AddScaledVec(r.targets, example.Peak, terms)
}

func (r *regression) solve() []float32 {
	weights := make([]float32, r.targets.Len())
	penalised := mat.NewSymDense(len(weights), nil)
	penalised.CopySym(r.products)
	for i := range weights {
		square := penalised.At(i, i)
		penalised.SetSym(i, i, square+square*ridgeRows/float64(max(r.rows, 1))+1e-9)
	}
	var factor mat.Cholesky
	var solution mat.VecDense
	if !factor.Factorize(penalised) {
		return weights
	}
	_ = factor.SolveVecTo(&solution, r.targets) // only warns of conditioning, which unused terms spoil harmlessly
	for i := range weights {
		weights[i] = float32(solution.AtVec(i))
	}
	return weights
}
