package simulate

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/runtime/trainer"
)

func worldOf(loads ...float64) *World {
	w := &World{
		Scale: 1,
		Spec: trainer.Spec{
			Step: time.Minute, MinNodes: 1, MaxNodes: 8, InitialNodes: 4, MultipleOf: 1,
			Actions:  []int{-2, -1, 0, 1, 2},
			Capacity: trainer.Capacity{PerNode: 10}, Saturation: 1, Prices: trainer.Prices{Unserved: 1, Node: 2},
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
	warmed, seen []trainer.Observation
}

func (s *script) Observe(o trainer.Observation) error { s.warmed = append(s.warmed, o); return nil }

func (s *script) Decide(_ time.Time, o trainer.Observation) trainer.Decision {
	s.seen = append(s.seen, o)
	if row := int(o.Time.Unix() / 60); row < len(s.changes) {
		return trainer.Decision{Change: s.changes[row]}
	}
	return trainer.Decision{}
}

func play(w *World, changes ...int) Totals {
	return w.Run(Window{0, len(w.Rows)}, Contender{Start: func() Controller { return &script{changes: changes} }}, nil)
}

func TestALongGapStartsTheClusterAfresh(t *testing.T) {
	w := worldOf(50, 50, 50, 50)
	w.Spec.Resize.BootSteps = 3
	w.Rows[2].Fresh = true
	if totals := play(w, 2); totals.NodeRows != 6+4+4 {
		t.Errorf("got %+v", totals)
	}
}

func TestCostSumsTheRowsAfterTheFirst(t *testing.T) {
	w := worldOf(1000, 50, 70)
	w.Spec.Resize = trainer.Resize{BootSteps: 1, Drag: 0.25}
	w.Spec.Prices = trainer.Prices{Unserved: 1, Node: 2, Latency: 0.5, SlowRow: 7, SlowMS: 15}
	w.Spec.Response.Latency = trainer.Curve{{1.2, 10}, {1.5, 20}}
	totals := play(w, 2)
	// Row 1 serves 30 of 50 slowly, on 6 nodes; row 2 serves 60 of 70.
	want := Totals{
		Rows: 2, NodeRows: 12, SlowRows: 1, Resizes: 1,
		Cost: 20 + 12 + 10 + 7 + 10 + 12 + 5, Load: 120, Throughput: 90, LatencyMS: 30,
	}
	if totals != want {
		t.Errorf("got %+v, want %+v", totals, want)
	}
}

func TestARingStreamsSettlesAndPaysForEachResize(t *testing.T) {
	w := worldOf(slices.Repeat([]float64{50}, 8)...)
	w.Spec.Resize = trainer.Resize{Serial: true, BootSteps: 1, StreamSteps: 10, SettleSteps: 2, SettleDrag: 0.1}
	w.Spec.Prices = trainer.Prices{Unserved: 1, Resize: 1000}
	// The fifth node boots for a row and streams for two, while 10 go unserved; then 5 do, for two rows.
	// The shrink after the fourth row comes while the ring settles, and is passed over.
	if totals := play(w, 1, 0, 0, 0, -1); totals.Cost != 1000+3*10+2*5 || totals.Resizes != 1 {
		t.Errorf("got %+v", totals)
	}
}

func TestShrinksGetHalfOfTheDailyLimit(t *testing.T) {
	w := worldOf(make([]float64, 12)...)
	w.Spec.Step = 3 * time.Hour
	w.Spec.Resize.MostPerDay = 4
	var sizes []int
	orders := &script{changes: []int{-1, -1, -1, 1, 1, 1, 1, 1, 1, 1, 1}}
	w.Run(Window{0, 12}, Contender{Start: func() Controller { return orders }}, func(step *Step) {
		sizes = append(sizes, step.Size.Nodes)
	})
	// A day is eight rows, so the two shrinks make room again after rows 8 and 9.
	if want := []int{4, 3, 2, 2, 3, 4, 4, 4, 4, 5, 6, 6}; !slices.Equal(sizes, want) {
		t.Errorf("got %v, want %v", sizes, want)
	}
}

func TestServedSignalHidesTheLoadEvenInWarmUp(t *testing.T) {
	w := worldOf(90, 90, 90, 90)
	w.Spec.Served = true
	var latest *script
	w.Run(Window{2, 4}, Contender{History: 9, Start: func() Controller {
		latest = &script{}
		return latest
	}}, nil)
	all := slices.Concat(latest.warmed, latest.seen)
	if len(all) != 4 || slices.ContainsFunc(all, func(o trainer.Observation) bool { return o.Load != 40 }) {
		t.Errorf("saw %+v, want four rows of 40", all)
	}
}

// bruteForce tries every sequence of orders among some changes.
func bruteForce(w *World, among, changes []int) float64 {
	if len(changes) == len(w.Rows)-1 {
		return play(w, changes...).Cost
	}
	least := math.Inf(1)
	for _, change := range among {
		least = min(least, bruteForce(w, among, append(changes, change)))
	}
	return least
}

func drawWorld(t *rapid.T, mostRows int) *World {
	w := worldOf(rapid.SliceOfN(rapid.Float64Range(0, 100), 2, mostRows).Draw(t, "loads")...)
	spec, steps := &w.Spec, rapid.IntRange(0, 2)
	spec.MultipleOf = rapid.IntRange(1, 2).Draw(t, "racks")
	spec.Resize = trainer.Resize{BootSteps: steps.Draw(t, "boot"), DrainSteps: steps.Draw(t, "drain")}
	spec.Resize.Overlap = rapid.Bool().Draw(t, "overlap")
	if !spec.Resize.Overlap {
		spec.CooldownSteps = rapid.IntRange(0, 3).Draw(t, "cooldown")
		spec.Resize.Serial = rapid.Bool().Draw(t, "serial")
		spec.Resize.Drag = rapid.Float64Range(0, 0.5).Draw(t, "drag")
		spec.Resize.SettleSteps = steps.Draw(t, "settle")
		spec.Resize.SettleDrag = rapid.Float64Range(0, 0.5).Draw(t, "settle drag")
		spec.Prices.Resize = rapid.Float64Range(0, 10).Draw(t, "resize price")
	}
	if spec.Resize.Serial {
		spec.Resize.StreamSteps = rapid.Float64Range(0, 6).Draw(t, "streaming")
	}
	w.Rows[len(w.Rows)/2].Fresh = rapid.Bool().Draw(t, "gap")
	if rapid.Bool().Draw(t, "fitted") {
		spec.Response = trainer.Response{Sharpness: 4, Latency: trainer.Curve{{0.5, 1}, {2, 30}}}
		spec.Prices.Latency = 0.3
	}
	return w
}

func optimumOf(w *World) float64 {
	window := Window{0, len(w.Rows)}
	return w.Run(window, testkit.Must(w.Optimum(window)), nil).Cost
}

func TestOptimumEqualsBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t, 7)
		w.Spec.Actions = rapid.SampledFrom([][]int{{-1, 0, 1}, {-2, 0, 1, 2}, {-2, 0, 4}}).Draw(t, "actions")
		if got, want := optimumOf(w), bruteForce(w, w.Spec.Actions, nil); math.Abs(got-want) > 1e-9*want {
			t.Fatalf("the optimum costs %v, and brute force %v", got, want)
		}
	})
}

// The test above holds the optimum for a list to brute force, and any size is the same as a list of every change.
func TestOptimumOfAnySizeEqualsThatOfEveryAction(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t, 30)
		w.Spec.Actions = []int{-7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7}
		want := optimumOf(w)
		w.Spec.Actions = nil
		if got := optimumOf(w); math.Abs(got-want) > 1e-9*want {
			t.Fatalf("any size costs %v, and every action %v", got, want)
		}
	})
}
