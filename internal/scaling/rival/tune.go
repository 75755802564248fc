package rival

import (
	"math"
	"slices"
	"time"

	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
)

// longestWindow is the most that Kubernetes takes as an HPA's stabilisation window, and Knative as its stable window.
const longestWindow = time.Hour

// The grid on which rules are tuned. Targets above 1 suit a cluster whose last node costs more than it serves.
var (
	targets    = grid(0.1, 1.4, 0.01)
	tolerances = []float64{0, 0.02, 0.05, 0.08, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4}
	windows    = []int{0, 1, 2, 3, 4, 6, 9, 12, 18, 24, 36, 48, 60, 72, 144, 288}
)

// setting is a point of the grid: a place in each of these dimensions.
type setting [dimensions]int

const (
	target = iota
	tolerance
	stabilisation
	overshoot
	forecastHorizons
	dimensions
)

func (s setting) rule() trainer.Rule {
	return trainer.Rule{
		Target: targets[s[target]], Tolerance: tolerances[s[tolerance]], WindowSteps: windows[s[stabilisation]],
		Overshoot: s[overshoot] == 1, Horizons: s[forecastHorizons],
	}
}

// TuneHPA returns the HPA rule that costs least over a window, among those that hold the world's aim.
func TuneHPA(world *simulate.World, window simulate.Window) trainer.Rule {
	high := setting{tolerance: len(tolerances) - 1, stabilisation: windowsUpTo(longestWindow, world), overshoot: 1}
	return search(world, window, setting{}, high, func(rule trainer.Rule) Rival { return HPA(world, rule) })
}

// TunePlainHPA is TuneHPA at the default tolerance, which only the newest Kubernetes lets an HPA change.
func TunePlainHPA(world *simulate.World, window simulate.Window) trainer.Rule {
	low := setting{tolerance: slices.Index(tolerances, DefaultTolerance)}
	high := setting{tolerance: low[tolerance], stabilisation: windowsUpTo(longestWindow, world)}
	return search(world, window, low, high, func(rule trainer.Rule) Rival { return HPA(world, rule) })
}

// TunePredictive returns the rule on the forecast peak that costs least over a window.
func TunePredictive(world *simulate.World, window simulate.Window, forecast *trainer.Forecast) trainer.Rule {
	high := setting{
		tolerance: len(tolerances) - 1, stabilisation: len(windows) - 1, overshoot: 1,
		forecastHorizons: trainer.Horizons,
	}
	build := func(rule trainer.Rule) Rival { return Predictive(world, rule, forecast) }
	if !world.Spec.Served && !world.ShowsUtilisation {
		build = replayedPredictive(world, Newest(window), forecast)
	}
	return search(world, window, setting{forecastHorizons: 1}, high, build)
}

// windowsUpTo returns the place of the longest window that is within a time.
func windowsUpTo(longest time.Duration, world *simulate.World) int {
	place, _ := slices.BinarySearch(windows, int(longest/world.Spec.Step)+1)
	return max(place-1, 0)
}

func grid(from, to, step float64) (values []float64) {
	for i := math.Round(from / step); i <= math.Round(to/step); i++ {
		values = append(values, i/math.Round(1/step))
	}
	return values
}
