package simulate

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/runtime/trainer"
)

// Level is how badly some rows were served.
type Level struct{ UnservedShare, SlowShare float64 }

// Aim is the level that tuning holds a contender to, so that it meets a job's objective on later rows too.
type Aim struct {
	Level // a zero share asks for nothing
	// FewestNodes makes the nodes the only cost, where the job puts no price on bad service.
	FewestNodes bool
}

// Trial is what tuning needs to know of a run.
type Trial struct {
	Cost float64
	// Likely is the level that a later stretch would likely stay within: the mean of the run's
	// quarters, plus their standard deviation. Rare spikes thus get more margin than a steady trickle.
	Likely Level
	// Holds says that this is within the world's aim.
	Holds bool
}

// Compare orders trials by cost, with whatever holds the aim before whatever does not.
func (t Trial) Compare(other Trial) int {
	switch {
	case t.Holds && !other.Holds:
		return -1
	case other.Holds && !t.Holds:
		return 1
	}
	return cmp.Compare(t.Cost, other.Cost)
}

// AimFor returns the aim for an objective, on the rows of a window.
// What even the largest cluster leaves, such as latency with other causes, is not tuning's to remove.
func (w *World) AimFor(objective job.Objective, window Window) Level {
	floor := w.likely(window, w.Spec.Nearest(w.Spec.MaxNodes), holding).Likely
	within := func(allowed, floor float64) float64 {
		const margin, beyondReach, never = 0.7, 0.5, 1e-9
		return max(floor+max(margin*(allowed-floor), beyondReach*allowed), never)
	}
	var aim Level
	if objective.UnservedShare > 0 {
		aim.UnservedShare = within(objective.UnservedShare, floor.UnservedShare)
	}
	if objective.LimitsRows() {
		aim.SlowShare = within(objective.SlowShare, floor.SlowShare)
	}
	return aim
}

// holding never resizes.
var holding = Contender{Start: func() Controller { return Decider(func(trainer.Observation) int { return 0 }) }}

// Try plays a contender over a window, from no history.
func (w *World) Try(window Window, contender Contender) Trial {
	contender.History = 0
	if w.Aim.Level == (Level{}) {
		return Trial{Cost: w.Run(window, contender, nil).Cost, Holds: true}
	}
	// The way from initial_nodes, a size that suits the test's first row, must not count against the aim.
	const ample = 1.5
	return w.likely(window, w.SizeFor(window.From, ample), contender)
}

// TryFixed plays a window at one size.
func (w *World) TryFixed(window Window, nodes int) Trial { return w.likely(window, nodes, holding) }

func (w *World) likely(window Window, initialNodes int, contender Contender) Trial {
	world := *w
	world.Spec.InitialNodes = initialNodes
	var quarters [4]Totals
	// Nor must the way from there after a long gap.
	settled, settling := window.From, 2*(w.LongestAction()+w.Spec.Resize.BootSteps)
	all := world.Run(window, contender, func(step *Step) {
		if w.Rows[step.Row].Fresh {
			settled = step.Row + settling
		}
		if step.Row >= settled {
			quarters[len(quarters)*(step.Row-window.From)/(window.To-window.From)].add(step)
		}
	})
	var unserved, slow []float64
	for _, quarter := range quarters {
		unserved = append(unserved, quarter.Level().UnservedShare)
		slow = append(slow, quarter.Level().SlowShare)
	}
	likely := Level{meanAndDeviation(unserved), meanAndDeviation(slow)}
	trial := Trial{Cost: all.Cost, Likely: likely, Holds: w.Aim.allows(likely)}
	if w.Aim.FewestNodes {
		trial.Cost = w.Spec.Prices.Node*float64(all.NodeRows) + w.Spec.Prices.Resize*float64(all.Resizes)
	}
	return trial
}

func (a Aim) allows(level Level) bool {
	return (a.UnservedShare == 0 || level.UnservedShare <= a.UnservedShare) &&
		(a.SlowShare == 0 || level.SlowShare <= a.SlowShare)
}

func meanAndDeviation(values []float64) float64 {
	mean, deviation := stat.MeanStdDev(values, nil)
	return mean + deviation
}

// Level returns the shares of the rows that were summed.
func (t *Totals) Level() (level Level) {
	if t.Load > 0 {
		level.UnservedShare = max(1-t.Throughput/t.Load, 0)
	}
	if t.Rows > 0 {
		level.SlowShare = t.SlowRows / float64(t.Rows)
	}
	return level
}

// Leanest returns the highest setting, from low to high, at which a contender holds the aim over a window;
// or else low. A higher setting must mean fewer nodes, as a utilisation target does.
func (w *World) Leanest(window Window, low, high float64, at func(setting float64) Contender) float64 {
	const precision = 1.005
	if w.Try(window, at(high)).Holds {
		return high
	}
	for high > precision*low {
		middle := math.Sqrt(low * high)
		if w.Try(window, at(middle)).Holds {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}
