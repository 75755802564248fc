package guard

import (
	"math"
)

// plateau is a run of values that stay level, but for noise.
type plateau struct {
	steps  int
	mean   float64
	recent float64 // a running mean of the last few
	last   float64
	noise  float64 // the mean absolute change from step to step, as a share
	still  int     // steps in a row with next to no change
}

// add reports whether a value goes on with the run. If it does not, it starts the next.
func (p *plateau) add(value float64) bool {
	const (
		leastDrift, mostDrift = 0.02, 0.08
		stillness             = 0.003
		// The noise of a new run is a guess until it has this many steps.
		young = 6
	)
	drift := min(max(2*p.noise, leastDrift), mostDrift)
	if p.steps < young {
		drift = max(drift, mostDrift/2)
	}
	recent := toward(p.recent, value, 0.25)
	if p.steps == 0 || !near(recent, p.mean, drift) || !near(value, p.mean, 3*drift) {
		*p = plateau{steps: 1, mean: value, recent: value, last: value}
		return false
	}
	p.still++
	if !near(value, p.last, stillness) {
		p.still = 0
	}
	if p.mean > 0 {
		p.noise += (math.Abs(value-p.last)/p.mean - p.noise) / float64(p.steps)
	}
	p.steps = min(p.steps+1, math.MaxInt32/2)
	p.mean += (value - p.mean) / float64(p.steps)
	p.recent = recent
	p.last = value
	return true
}

// near reports whether a value is within a share of another.
func near(value, other, share float64) bool { return math.Abs(value-other) <= share*other }

// flatLoad watches for a load that has stopped moving.
type flatLoad struct {
	load plateau // with the effect of the metrics taken out
	// forecastFailed says that the forecast expected a change during this run.
	forecastFailed bool
	grew           bool // during this run
	nodes          int
}

func (f *flatLoad) add(r *Reading) {
	if r.MetricsMoved {
		f.load = plateau{}
	}
	goesOn := f.load.add(r.Load / r.Factor)
	f.grew = goesOn && (f.grew || f.nodes > 0 && r.Nodes > f.nodes)
	f.nodes = r.Nodes
	const leastMiss = 0.03
	largeMiss := max(leastMiss, 4*f.load.noise)
	missed := f.settled() && r.Expected > 0 && !near(r.Expected, r.Load, largeMiss)
	f.forecastFailed = goesOn && (f.forecastFailed || missed)
}

// settled reports whether the policy has had time to find its size. A load without noise shows sooner that it is flat.
func (f *flatLoad) settled() bool {
	const noisySteps = 48
	return f.load.steps >= noisySteps || f.isStill()
}

// isStill reports whether the load has lately had no noise at all.
func (f *flatLoad) isStill() bool {
	const stillSteps = 12
	return f.load.still >= stillSteps
}
