package plan

import (
	"math"
	"slices"

	"github.com/tideline/tideline/runtime/internal/autoscale/quantile"
)

// mostSizes bounds a plan's width. A larger cluster is planned on every so many sizes.
const mostSizes = 32

// freeMoves stand in for the actions of a cluster that can go to any size, in columns of the table.
var freeMoves = []int{-14, -6, -3, -1, 1, 2, 4, 8, 14, 24}

// row has a cost for each size of the table.
type row [mostSizes]float64

// table plans by dynamic programming, backward from the last stage.
type table struct {
	*Planner
	nodes                   int
	smallest, stride, count int // column i is the size smallest + i × stride
	moves                   []int

	// The cost from each stage to the end if the size stayed: at rest, under a resize's drag, and settling.
	resting, dragged, settling [mostStages + 1]row
	afterGrowth                row
	// What the best resizes from each stage on change of resting, for a cluster that is free to resize then.
	saved [mostStages + 1]row
}

func newTable(p *Planner) *table {
	return &table{Planner: p, moves: make([]int, 0, max(len(p.spec.Actions), len(freeMoves)))}
}

func (t *table) size(column int) int { return t.smallest + column*t.stride }

func (t *table) solve(nodes int) int {
	t.nodes = nodes
	t.chooseSizes()
	t.chooseMoves()
	t.sumCosts(&t.resting, 1)
	if t.spec.Resize.Drag > 0 {
		t.sumCosts(&t.dragged, 1-t.spec.Resize.Drag)
	} else {
		t.dragged = t.resting
	}
	if t.spec.Resize.SettleSteps > 0 {
		t.sumCosts(&t.settling, 1-t.spec.Resize.SettleDrag)
	}
	for stage := len(t.stretchOf) - 1; stage > 0; stage-- {
		t.planStage(stage)
	}
	if !t.spec.AnySize() {
		return 0
	}
	best, least := 0, t.cost(0)
	for column := range t.count {
		change := t.size(column) - nodes
		if cost := t.cost(change); cost < least {
			best, least = change, cost
		}
	}
	return best
}

// chooseSizes spans the present size and all that the forecast could call for.
func (t *table) chooseSizes() {
	low, high := math.Inf(1), 0.0
	for stretch := range t.spec.Planner.Ends {
		low = min(low, t.risks[stretch].loads[quantile.Lowest+1])
		high = max(high, t.risks[stretch].loads[quantile.Count-1])
	}
	s, unit := t.spec, t.spec.MultipleOf
	smallest := s.Nearest(min(t.sizeFor(low), t.nodes) - unit)
	largest := s.Nearest(max(t.sizeFor(high/(t.service.calm*(1-s.Resize.Drag))), t.nodes) + unit)
	t.stride = unit * ((largest-smallest)/(unit*mostSizes) + 1)
	// The present size is a column, so that holding is priced exactly.
	t.smallest = t.nodes - (t.nodes-smallest)/t.stride*t.stride
	t.count = (largest-t.smallest)/t.stride + 1
}

// chooseMoves turns the actions into whole columns, for the stages after the first.
func (t *table) chooseMoves() {
	t.moves = t.moves[:0]
	if t.spec.AnySize() {
		t.moves = append(t.moves, freeMoves...)
	}
	for _, change := range t.spec.Actions {
		if move := change / t.stride; move != 0 && max(move, -move) < t.count {
			t.moves = append(t.moves, move)
		}
	}
	t.moves = slices.Compact(t.moves)
	// The time of a plan is bounded too. Of a long list, an even choice does nearly as well.
	if listed, most := len(t.moves), len(freeMoves); listed > most {
		for i := range most {
			t.moves[i] = t.moves[i*(listed-1)/(most-1)]
		}
		t.moves = t.moves[:most]
	}
}

func (t *table) sumCosts(sums *[mostStages + 1]row, share float64) {
	var perStage row
	stretch := -1
	for stage := len(t.stretchOf) - 1; stage >= 0; stage-- {
		if t.stretchOf[stage] != stretch {
			stretch = t.stretchOf[stage]
			for column := range t.count {
				nodes := t.size(column)
				cost := t.service.cost(&t.risks[stretch], share*t.capacity(nodes)) + t.price(float64(nodes))
				perStage[column] = float64(cost * float64(t.stageSteps))
			}
		}
		sum, later := &sums[stage], &sums[stage+1]
		for column, cost := range perStage[:t.count] {
			sum[column] = later[column] + cost
		}
	}
}

func (t *table) price(nodeSteps float64) float64 { return float64(t.spec.Prices.Node * nodeSteps) }

// timing returns the stages at which the nodes of a resize that is ordered at one have joined or left, at which they
// have settled, and at which the next may be ordered. Each size is taken to resize as fast as the present one.
// The toll is the resize's price, that of the nodes which are billed and do not serve, and the planner's reluctance.
func (t *table) timing(stage, change int) (ended, settled, free int, toll float64) {
	s, last := t.spec, len(t.stretchOf)
	ended = min(stage+t.stages(s.Resize.Steps(t.nodes, change), change > 0), last)
	settled = min(ended+t.stages(s.Resize.Settles(change), false), last)
	free = min(settled+max(t.stages(s.CooldownSteps, false), 1), last)
	idle := max(change, -change) * (ended - stage) * t.stageSteps
	return ended, settled, free, s.Prices.Resize + t.price(float64(idle)+s.Planner.Reluctance)
}

// afterwards returns the cost from one stage to the end, for a cluster that settles until another and then rests.
func (t *table) afterwards(ended, settled int) *row {
	if settled == ended {
		return &t.resting[ended]
	}
	for column := range t.count {
		t.afterGrowth[column] = t.settling[ended][column] - t.settling[settled][column] + t.resting[settled][column]
	}
	return &t.afterGrowth
}

// planStage fills in a stage's saved from those of the later ones. Holding saves what the next stage does.
func (t *table) planStage(stage int) {
	t.saved[stage] = t.saved[stage+1]
	for _, move := range t.moves {
		ended, settled, free, toll := t.timing(stage, move*t.stride)
		from, columns := max(-move, 0), t.count-max(move, -move)
		if columns <= 0 {
			continue
		}
		to, serving := from+move, from+min(move, 0)
		// Slices of one length spare the loop its bounds checks.
		best, staying := t.saved[stage][from:][:columns], t.resting[stage][from:][:columns]
		dragStart, dragEnd := t.dragged[stage][serving:][:columns], t.dragged[ended][serving:][:columns]
		after, later := t.afterwards(ended, settled)[to:][:columns], t.saved[free][to:][:columns]
		for i := range best {
			best[i] = min(best[i], toll+(dragStart[i]-dragEnd[i])+(after[i]+later[i])-staying[i])
		}
	}
}

func (t *table) cost(change int) float64 {
	if change == 0 {
		return t.at(&t.resting[0], t.nodes) + t.at(&t.saved[1], t.nodes)
	}
	ended, settled, free, toll := t.timing(0, change)
	to, serving := t.nodes+change, t.nodes+min(change, 0)
	// What later resizes save is too uneven to be carried on past the table: a far size could seem to be a bargain.
	within := min(max(to, t.smallest), t.size(t.count-1))
	return toll + (t.at(&t.dragged[0], serving) - t.at(&t.dragged[ended], serving)) +
		t.at(t.afterwards(ended, settled), to) + t.at(&t.saved[free], within)
}

// at reads a row at any size: linear between the columns, and beyond them.
func (t *table) at(costs *row, nodes int) float64 {
	if t.count == 1 {
		return costs[0]
	}
	left := min(max((nodes-t.smallest)/t.stride, 0), t.count-2)
	return costs[left] + (costs[left+1]-costs[left])*float64(nodes-t.size(left))/float64(t.stride)
}
