package scalejob

import "github.com/tideline/tideline/internal/scaling/simulate"

// clearGain is the least share of the cost that is worth a change.
const clearGain = 0.005

// quarters is a contender's cost in each quarter of a window.
type quarters [4]float64

func quartersOf(world *simulate.World, window simulate.Window, contender simulate.Contender) (costs quarters) {
	world.Run(window, contender, func(step *simulate.Step) {
		costs[len(costs)*(step.Row-window.From)/(window.To-window.From)] += step.Cost
	})
	return costs
}

func (q quarters) sum() float64 { return q[0] + q[1] + q[2] + q[3] }

// clearlyUnder reports whether these costs are lower than others by clearGain in all, and lower in three quarters
// of the four. A few spikes decide a cost, so a gain that comes from one or two of them is no more than luck.
func (q quarters) clearlyUnder(others quarters) bool {
	ahead := 0
	for i := range q {
		if q[i] < others[i] {
			ahead++
		}
	}
	return ahead >= len(q)-1 && q.sum() < (1-clearGain)*others.sum()
}
