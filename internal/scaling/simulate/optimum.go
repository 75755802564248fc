package simulate

import (
	"math"
	"time"

	"github.com/tideline/tideline/runtime/trainer"
)

// Optimum returns the contender with perfect foresight and the least cost over a window, free of any daily limit.
// It fails only where overlapping resizes by listed actions have too many states.
func (w *World) Optimum(window Window) (Contender, error) {
	plan := w.planOneAtATime
	switch {
	case w.Spec.Resize.Overlap && w.Spec.AnySize():
		plan = w.planOverlapping
	case w.Spec.Resize.Overlap:
		graph, err := w.explore(window)
		if err != nil {
			return Contender{}, err
		}
		plan = graph.plan
	}
	orders := map[time.Time]int{}
	for _, segment := range w.Segments(window) {
		for i, change := range plan(segment) {
			orders[w.Rows[segment.From+i].Time] = change
		}
	}
	foresight := Decider(func(o trainer.Observation) int { return orders[o.Time] })
	return Contender{Start: func() Controller { return foresight }, Unlimited: true}, nil
}

// cheaper reports whether a cost beats another by more than rounding, which must not add resizes.
func cheaper(cost, other float64) bool { return cost < other-1e-12*math.Abs(cost) }

// futures holds, for a row and a size, sums over the rows after it. It keeps only as many rows as an action can span.
type futures struct {
	world *World
	last  int // row
	depth int
	ring  []future
}

// future is the least cost, and those of staying at rest, under a resize's drag, and settling.
type future struct{ best, steady, dragged, settling float64 }

func (f *futures) after(row, nodes int) *future {
	return &f.ring[min(row, f.last)%f.depth*(f.world.Spec.MaxNodes+1)+nodes]
}

// cost returns that of a change after a row, and of the best choices from then on.
func (f *futures) cost(row, nodes, change int) float64 {
	spec := &f.world.Spec
	ended := min(row+spec.Resize.Steps(nodes, change), f.last)
	settled, free := ended+spec.Resize.Settles(change), row+spec.Duration(nodes, change)
	serving, reached := min(nodes, nodes+change), nodes+change
	resizing := f.after(row, serving).dragged - f.after(ended, serving).dragged
	if change != 0 {
		resizing += spec.Prices.Resize + f.after(ended, reached).settling - f.after(settled, reached).settling
	}
	idleNodes := spec.Prices.Node * float64(max(change, -change)*(ended-row))
	resting := f.after(settled, reached).steady - f.after(free, reached).steady
	return resizing + idleNodes + resting + f.after(free, reached).best
}

// planOneAtATime returns the change to order after each row, by dynamic programming from the last row back.
func (w *World) planOneAtATime(segment Window) []int {
	sizes, last := w.Sizes(), segment.To-1
	f := &futures{world: w, last: last, depth: 1 + w.LongestAction()}
	f.ring = make([]future, f.depth*(w.Spec.MaxNodes+1))
	choices := make([][]int16, last-segment.From)
	for row := last - 1; row >= segment.From; row-- {
		for _, n := range sizes {
			next := f.after(row+1, n)
			*f.after(row, n) = future{
				steady:  next.steady + w.Serve(row+1, trainer.Steady(n)).Cost,
				dragged: next.dragged + w.Serve(row+1, trainer.Between(n, n)).Cost,
			}
			if w.Spec.Resize.SettleSteps > 0 {
				size := trainer.Between(n, n)
				size.Settling = true
				f.after(row, n).settling = next.settling + w.Serve(row+1, size).Cost
			}
		}
		choices[row-segment.From] = f.choose(row, sizes)
	}
	orders := make([]int, len(choices))
	for row, nodes := 0, w.Spec.InitialNodes; row < len(orders); {
		change := int(choices[row][nodes])
		orders[row] = change
		row += w.Spec.Duration(nodes, change)
		nodes += change
	}
	return orders
}

// choose settles a row's least costs, and returns the best change from each size.
func (f *futures) choose(row int, sizes []int) []int16 {
	spec := &f.world.Spec
	changes := make([]int16, spec.MaxNodes+1)
	try := func(nodes, change int) {
		cost := f.cost(row, nodes, change)
		if change == 0 || cheaper(cost, f.after(row, nodes).best) {
			f.after(row, nodes).best = cost
			changes[nodes] = int16(change)
		}
	}
	for _, nodes := range sizes {
		try(nodes, 0)
		for _, change := range spec.Actions {
			if change != 0 && spec.Allows(nodes+change) {
				try(nodes, change)
			}
		}
		for i := 0; spec.AnySize() && spec.Resize.Serial && i < len(sizes); i++ {
			if sizes[i] != nodes {
				try(nodes, sizes[i]-nodes)
			}
		}
	}
	if !spec.AnySize() || spec.Resize.Serial {
		return changes
	}
	// Where all growths take equally long, the best size to grow to is the next one up, or else that one's own best.
	// The same holds for shrinks, so two sweeps do the work of trying every pair.
	sweep := func(first, by int) {
		for nodes, best := first+by, first; spec.Allows(nodes); nodes += by {
			if !cheaper(f.cost(row, nodes, best-nodes), f.cost(row, nodes, -by)) {
				best = nodes - by
			}
			try(nodes, best-nodes)
		}
	}
	sweep(sizes[0], spec.MultipleOf)
	sweep(sizes[len(sizes)-1], -spec.MultipleOf)
	return changes
}
