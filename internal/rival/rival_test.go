package rival

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/cluster"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/simulate"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/runtime/scaling"
)

func worldOf(step time.Duration, loads []float64) (*simulate.World, simulate.Window) {
	w := &simulate.World{
		Scale: 1, Model: cluster.Stated(100), Prices: job.Reward{Throughput: 0.1, Nodes: 1}, BootSteps: 2, DrainSteps: 1, Drag: 0.08,
		Spec: scaling.Spec{
			Step: step, MinNodes: 1, MaxNodes: 40, InitialNodes: 8, MultipleOf: 1, Actions: []int{-4, -2, -1, 0, 1, 2, 4, 8},
			Capacity: scaling.Capacity{PerNode: 100}, Saturation: 1, Rule: scaling.Rule{Target: 1},
		},
	}
	for i, load := range loads {
		w.Rows = append(w.Rows, simulate.Row{Time: time.Unix(0, 0).Add(time.Duration(i) * step), Load: load, Factor: 1})
	}
	return w, simulate.Window{To: len(loads)}
}

func generated(seed int64, days int) (*simulate.World, simulate.Window) {
	const step = 15 * time.Minute
	return worldOf(step, dataset.Service{Seed: seed, Span: time.Duration(days) * 24 * time.Hour, Step: step, Peak: 2000}.Demand().Columns[dataset.Load])
}

func TestSearchIsAsGoodAsAGrid(t *testing.T) {
	for seed := range int64(3) {
		w, window := generated(seed, 10)
		cost := func(rule scaling.Rule) float64 { return w.Run(window, ByRule(w, rule, nil).Contender, nil).Cost }
		least := math.Inf(1)
		for _, target := range grid(0.3, 1.3, 0.05) {
			for _, tolerance := range tolerances {
				for _, steps := range windows {
					for _, overshoot := range []bool{false, true} {
						least = min(least, cost(scaling.Rule{Target: target, Tolerance: tolerance, WindowSteps: steps, Overshoot: overshoot}))
					}
				}
			}
		}
		if got := cost(TuneHPA(w, window)); got > 1.01*least {
			t.Errorf("seed %d: the search found %v, and the grid %v", seed, got, least)
		}
	}
}

func TestPredictiveBeatsHPAOnLaterRowsOfACyclicLoad(t *testing.T) {
	w, all := generated(1, 28)
	earlier, test := simulate.Window{To: all.To * 3 / 4}, simulate.Window{From: all.To * 3 / 4, To: all.To}
	var signal []scaling.Observation
	for _, row := range w.Rows[:earlier.To] {
		signal = append(signal, scaling.Observation{Time: row.Time, Load: row.Load})
	}
	forecast := testkit.Must(FitForecast(w, earlier, signal, true))
	predictive := w.Run(test, ByRule(w, TunePredictive(w, earlier, forecast), forecast).Contender, nil).Cost
	if hpa := w.Run(test, ByRule(w, TuneHPA(w, earlier), nil).Contender, nil).Cost; predictive > 0.95*hpa {
		t.Errorf("predictive costs %v, and tuned HPA %v", predictive, hpa)
	}
}

func sizes(w *simulate.World, window simulate.Window, r Rival) (nodes []int) {
	w.Run(window, r.Contender, func(step *simulate.Step) { nodes = append(nodes, step.Size.Nodes) })
	return slices.Compact(nodes)
}

func TestStaticPaysForGettingThere(t *testing.T) {
	w, window := worldOf(time.Minute, slices.Repeat([]float64{1850}, 20))
	if got := sizes(w, window, Static(w, window)); !slices.Equal(got, []int{8, 16, 18, 19}) {
		t.Errorf("the sizes are %v", got)
	}
}

func TestKnativePanicsOnABurstAndThenHolds(t *testing.T) {
	loads := slices.Repeat([]float64{800}, 30)
	loads[12] = 1600
	w, window := worldOf(time.Minute, loads)
	w.BootSteps, w.DrainSteps = 0, 0
	var nodes []int
	w.Run(window, knative(w, scaling.Rule{Target: 1, WindowSteps: 9}).Contender, func(step *simulate.Step) { nodes = append(nodes, step.Size.Nodes) })
	// The stable window's mean alone would want 9.
	if want := slices.Concat([]int{8}, slices.Repeat([]int{16}, 11), []int{12, 8}); !slices.Equal(nodes[12:26], want) {
		t.Errorf("the sizes are %v, want %v", nodes[12:26], want)
	}
}

func TestOverlappingHelpsHPA(t *testing.T) {
	w, window := generated(1, 10)
	w.Drag = 0
	if overlapping, plain := w.Run(window, OverlappingHPA(w, window).Contender, nil).Cost, w.Run(window, ByRule(w, TuneHPA(w, window), nil).Contender, nil).Cost; overlapping >= plain {
		t.Errorf("overlapping costs %v, and one at a time %v", overlapping, plain)
	}
}
