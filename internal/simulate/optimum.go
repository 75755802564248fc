package simulate

import (
	"math"
	"time"

	"github.com/tideline/tideline/runtime/scaling"
)

// Optimum returns the contender with perfect foresight and the least cost over a window.
func (w *World) Optimum(window Window) Contender {
	plans := map[time.Time][]int8{}
	for _, segment := range w.Segments(window) {
		for i, choices := range w.plan(segment) {
			plans[w.Rows[segment.From+i].Time] = choices
		}
	}
	return Contender{Start: func() Controller { return foresight{&w.Spec, plans} }, Cold: true}
}

// plan finds the best action at each row and size, from the last row back.
func (w *World) plan(segment Window) [][]int8 {
	actions, sizes := w.Spec.Actions, w.Sizes()
	// Each holds, for a row and size, a sum over the rows after it. Only as many
	// rows are kept as an action can span.
	type sums struct{ best, steady, dragged float64 }
	depth := 1 + max(w.Duration(actions[0]), w.Duration(actions[len(actions)-1]))
	width, last := w.Spec.MaxNodes-w.Spec.MinNodes+1, segment.To-1
	ring := make([]sums, depth*width)
	after := func(row, nodes int) *sums { return &ring[min(row, last)%depth*width+nodes-w.Spec.MinNodes] }

	choices := make([][]int8, last-segment.From)
	for row := last - 1; row >= segment.From; row-- {
		for _, n := range sizes {
			next := after(row+1, n)
			*after(row, n) = sums{
				steady:  next.steady + w.Serve(row+1, Steady(n)).Cost,
				dragged: next.dragged + w.Serve(row+1, Resizing(n, n)).Cost,
			}
		}
		choices[row-segment.From] = make([]int8, width)
		for _, n := range sizes {
			best := math.Inf(1)
			for i, change := range actions {
				if !w.Spec.Allows(n + change) {
					continue
				}
				settled, free, serving := min(row+w.ResizeSteps(change), last), row+w.Duration(change), min(n, n+change)
				cost := after(row, serving).dragged - after(settled, serving).dragged +
					w.Prices.Nodes*float64(max(change, -change)*(settled-row)) +
					after(settled, n+change).steady - after(free, n+change).steady + after(free, n+change).best
				// Among equals it holds, so that rounding does not add resizes.
				if tie := 1e-12 * math.Abs(cost); cost < best-tie || change == 0 && cost <= best+tie {
					best, choices[row-segment.From][n-w.Spec.MinNodes] = cost, int8(i)
				}
			}
			after(row, n).best = best
		}
	}
	return choices
}

type foresight struct {
	spec  *scaling.Spec
	plans map[time.Time][]int8
}

func (foresight) Observe(scaling.Observation) error { return nil }

func (f foresight) Decide(_ time.Time, o scaling.Observation) scaling.Decision {
	change := 0
	if choices, planned := f.plans[o.Time]; planned {
		change = f.spec.Actions[choices[o.Nodes-f.spec.MinNodes]]
	}
	return scaling.Decision{Nodes: o.Nodes + change, Change: change}
}
