package rival

import (
	"cmp"
	"math"
	"slices"

	"github.com/tideline/tideline/internal/simulate"
	"github.com/tideline/tideline/runtime/scaling"
)

// maxTuningRows bounds the time that tuning takes; the newest rows are used.
const maxTuningRows = 30000

// The grid on which rules are tuned. Targets above 1 suit a cluster whose last node costs more than it serves.
var (
	targets    = grid(0.1, 1.4, 0.01)
	tolerances = []float64{0, 0.02, 0.05, 0.08, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4}
	windows    = []int{0, 1, 2, 3, 4, 6, 9, 12, 18, 24, 36, 48, 72, 144, 288}
)

// setting is a point of the grid: a place among the targets, tolerances and windows, then two of the rule's own.
type setting [5]int

func (s setting) rule() scaling.Rule {
	return scaling.Rule{Target: targets[s[0]], Tolerance: tolerances[s[1]], WindowSteps: windows[s[2]], Overshoot: s[3] == 1, Horizons: s[4]}
}

// TuneHPA returns the HPA rule that costs least over a window.
func TuneHPA(world *simulate.World, window simulate.Window) scaling.Rule {
	return search(world, window, setting{}, setting{0, 0, 0, 1, 0}, func(rule scaling.Rule) Rival { return ByRule(world, rule, nil) })
}

// TunePredictive returns the rule on the forecast peak that costs least over a window.
func TunePredictive(world *simulate.World, window simulate.Window, forecast *scaling.Forecast) scaling.Rule {
	return search(world, window, setting{4: 1}, setting{0, 0, 0, 1, horizons}, func(rule scaling.Rule) Rival { return ByRule(world, rule, forecast) })
}

// search descends from the best points of a coarse grid. The last two places of a setting
// lie between those of low and high. A test holds its result to that of the whole grid.
func search(world *simulate.World, window simulate.Window, low, high setting, build func(scaling.Rule) Rival) scaling.Rule {
	window.From = max(window.From, window.To-maxTuningRows)
	high[0], high[1], high[2] = len(targets)-1, len(tolerances)-1, len(windows)-1
	costs := map[setting]float64{}
	cost := func(s setting) float64 {
		for i := range s {
			if s[i] < low[i] || s[i] > high[i] {
				return math.Inf(1)
			}
		}
		if _, known := costs[s]; !known {
			contender := build(s.rule()).Contender
			contender.Cold = true
			costs[s] = world.Run(window, contender, nil).Cost
		}
		return costs[s]
	}
	cheaper := func(a, b setting) int { return cmp.Compare(cost(a), cost(b)) }

	var starts []setting
	for _, shape := range [][2]int{{0, 0}, {2, 2}, {6, 1}, {2, 7}, {6, 7}, {4, 11}} {
		var line []setting
		for target := 10; target < 100; target += 12 {
			line = append(line, setting{target, shape[0], shape[1], 0, min(high[4], 3)})
		}
		starts = append(starts, slices.MinFunc(line, cheaper))
	}
	slices.SortStableFunc(starts, cheaper)
	starts = starts[:3]
	for i := range starts {
		for {
			next := slices.MinFunc(neighbours(starts[i]), cheaper)
			if cost(next) >= cost(starts[i]) {
				break
			}
			starts[i] = next
		}
	}
	return slices.MinFunc(starts, cheaper).rule()
}

// neighbours moves the target along with each other place, because they trade against one another.
func neighbours(s setting) (all []setting) {
	add := func(place, by, target int) {
		next := s
		next[place] += by
		next[0] += target
		all = append(all, next)
	}
	for _, sign := range []int{-1, 1} {
		for _, by := range []int{1, 2, 4, 8} {
			add(0, sign*by, 0)
		}
		for place := 1; place < len(s); place++ {
			for _, target := range []int{0, -3, 3} {
				add(place, sign, target)
			}
			add(place, 2*sign, 0)
		}
	}
	return all
}

func grid(from, to, step float64) (values []float64) {
	for i := math.Round(from / step); i <= math.Round(to/step); i++ {
		values = append(values, i/math.Round(1/step))
	}
	return values
}
