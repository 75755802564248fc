package simulate

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tideline/tideline/internal/cluster"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/runtime/scaling"
)

func worldOf(loads ...float64) *World {
	w := &World{
		Scale: 1, Model: cluster.Stated(10), Prices: job.Reward{Throughput: 1, Nodes: 2},
		Spec: scaling.Spec{
			Step: time.Minute, MinNodes: 1, MaxNodes: 8, InitialNodes: 4, MultipleOf: 1, Actions: []int{-2, -1, 0, 1, 2},
			Capacity: scaling.Capacity{PerNode: 10}, Saturation: 1, Rule: scaling.Rule{Target: 0.7},
		},
	}
	for i, load := range loads {
		w.Rows = append(w.Rows, Row{Time: time.Unix(int64(60*i), 0), Load: load, Factor: 1})
	}
	return w
}

// script orders a change at each row, and keeps what it saw.
type script struct {
	changes      []int
	warmed, seen []scaling.Observation
}

func (s *script) Observe(o scaling.Observation) error { s.warmed = append(s.warmed, o); return nil }

func (s *script) Decide(_ time.Time, o scaling.Observation) scaling.Decision {
	s.seen = append(s.seen, o)
	if row := int(o.Time.Unix() / 60); row < len(s.changes) {
		return scaling.Decision{Change: s.changes[row]}
	}
	return scaling.Decision{}
}

func play(w *World, overlaps bool, changes ...int) (totals Totals, serving, billed []int) {
	contender := Contender{Start: func() Controller { return &script{changes: changes} }, Overlaps: overlaps}
	totals = w.Run(Window{0, len(w.Rows)}, contender, func(step *Step) {
		serving, billed = append(serving, step.Size.Serving), append(billed, step.Size.Billed)
	})
	return totals, serving, billed
}

func TestResizeTimelines(t *testing.T) {
	for name, c := range map[string]struct {
		prepare                  func(*World)
		overlaps                 bool
		changes, serving, billed []int
	}{
		"instant": {func(*World) {}, false, []int{1, -2}, []int{4, 5, 3, 3, 3, 3}, []int{4, 5, 3, 3, 3, 3}},
		"orders during a resize are dropped": {func(w *World) { w.BootSteps, w.DrainSteps = 2, 1 }, false,
			[]int{2, 1, 1, -1}, []int{4, 4, 4, 6, 5, 5}, []int{4, 6, 6, 6, 6, 5}},
		"serial": {func(w *World) { w.BootSteps, w.Serial = 2, true }, false, []int{2}, []int{4, 4, 4, 4, 4, 6}, []int{4, 6, 6, 6, 6, 6}},
		"cooldown": {func(w *World) { w.BootSteps, w.Spec.CooldownSteps = 1, 2 }, false,
			[]int{1, 1, 1, 1}, []int{4, 4, 5, 5, 5, 6}, []int{4, 5, 5, 5, 6, 6}},
		"racks and limits": {func(w *World) { w.Spec.MultipleOf = 2 }, false, []int{1, 3, 2, 2, 2}, []int{4, 4, 4, 6, 8, 8}, []int{4, 4, 4, 6, 8, 8}},
		"a long gap":       {func(w *World) { w.BootSteps, w.Rows[2].Fresh = 3, true }, false, []int{2}, []int{4, 4, 4, 4, 4, 4}, []int{4, 6, 4, 4, 4, 4}},
		"overlapping": {func(w *World) { w.BootSteps, w.DrainSteps = 2, 1 }, true,
			[]int{3, 1, 0, -3}, []int{4, 4, 4, 7, 5, 5}, []int{4, 7, 8, 8, 7, 5}},
	} {
		w := worldOf(50, 50, 50, 50, 50, 50)
		c.prepare(w)
		if _, serving, billed := play(w, c.overlaps, c.changes...); !slices.Equal(serving, c.serving) || !slices.Equal(billed, c.billed) {
			t.Errorf("%s: serving %v and billed %v, want %v and %v", name, serving, billed, c.serving, c.billed)
		}
	}
}

func TestCostSumsTheRowsAfterTheFirst(t *testing.T) {
	w := worldOf(1000, 50, 70)
	w.BootSteps, w.Drag, w.Prices.Latency, w.Prices.SlowRow, w.SlowMS = 1, 0.25, 0.5, 7, 15
	w.Model.Latency = scaling.Curve{{1.2, 10}, {1.5, 20}}
	totals, _, _ := play(w, false, 2)
	// Row 1 serves 30 of 50 slowly, on 6 nodes; row 2 serves 60 of 70.
	if want := (Totals{Rows: 2, NodeRows: 12, SlowRows: 1, Resizes: 1, Cost: 20 + 12 + 10 + 7 + 10 + 12 + 5, Load: 120, Throughput: 90, LatencyMS: 30}); totals != want {
		t.Errorf("got %+v, want %+v", totals, want)
	}
}

func TestServedSignalHidesTheLoadEvenInWarmUp(t *testing.T) {
	w := worldOf(90, 90, 90, 90)
	w.Spec.Served = true
	var latest *script
	w.Run(Window{2, 4}, Contender{Start: func() Controller {
		latest = &script{}
		return latest
	}}, nil)
	all := slices.Concat(latest.warmed, latest.seen)
	if len(all) != 4 || slices.ContainsFunc(all, func(o scaling.Observation) bool { return o.Load != 40 }) {
		t.Errorf("saw %+v, want four rows of 40", all)
	}
}

// bruteForce tries every sequence of orders.
func bruteForce(w *World, changes []int) float64 {
	if len(changes) == len(w.Rows)-1 {
		totals, _, _ := play(w, false, changes...)
		return totals.Cost
	}
	least := math.Inf(1)
	for _, change := range w.Spec.Actions {
		least = min(least, bruteForce(w, append(changes, change)))
	}
	return least
}

func TestOptimumEqualsBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := worldOf(rapid.SliceOfN(rapid.Float64Range(0, 100), 2, 7).Draw(t, "loads")...)
		w.Spec.Actions = rapid.SampledFrom([][]int{{-1, 0, 1}, {-2, 0, 1, 2}, {-2, 0, 4}}).Draw(t, "actions")
		w.Spec.MultipleOf, w.Spec.CooldownSteps = rapid.IntRange(1, 2).Draw(t, "racks"), rapid.IntRange(0, 3).Draw(t, "cooldown")
		w.BootSteps, w.DrainSteps = rapid.IntRange(0, 2).Draw(t, "boot"), rapid.IntRange(0, 2).Draw(t, "drain")
		w.Serial, w.Drag = rapid.Bool().Draw(t, "serial"), rapid.Float64Range(0, 0.5).Draw(t, "drag")
		w.Rows[len(w.Rows)/2].Fresh = rapid.Bool().Draw(t, "gap")
		if rapid.Bool().Draw(t, "fitted") {
			w.Model.Sharpness, w.Model.Latency, w.Prices.Latency = 4, scaling.Curve{{0.5, 1}, {2, 30}}, 0.3
		}
		window := Window{0, len(w.Rows)}
		if got, want := w.Run(window, w.Optimum(window), nil).Cost, bruteForce(w, nil); math.Abs(got-want) > 1e-9*want {
			t.Fatalf("the optimum costs %v, and brute force %v", got, want)
		}
	})
}
