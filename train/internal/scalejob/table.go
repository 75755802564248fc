package scalejob

import (
	"math"
	"slices"

	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/dqn"
)

const (
	// A table has this many sizes at each row, so many of them under the planner's own.
	tableSizes = 10
	sizesBelow = 4
)

// tabulator lays out a world as a dqn.Table, by the runtime's own scaler and cluster model.
// A state is a row and a size near the one that the planner had there.
type tabulator struct {
	setup  *setup
	window simulate.Window
	policy *trainer.Policy // the planner, on the recorded forecasts and with the network's features
	grids  []sizeGrid      // for each row
	floor  []float64       // each row's least cost. Taking it off the rewards changes no choice
	table  dqn.Table
}

// sizeGrid is the sizes of one row's states.
type sizeGrid struct{ smallest, stride int }

// nearest returns the place of the size that is nearest to some nodes, and whether they lie within the grid.
func (g sizeGrid) nearest(nodes int) (place int, within bool) {
	place = int(math.Round(float64(nodes-g.smallest) / float64(g.stride)))
	return min(max(place, 0), tableSizes-1), place >= 0 && place < tableSizes
}

// tabulate returns the table of a window.
func (s *setup) tabulate(window simulate.Window) (*dqn.Table, error) {
	spec := s.spec
	spec.Calendar = nil // events are the calendar's to meet, and not the network's
	planner, err := trainer.NewPlanningPolicy(spec, s.foresight.tuned.All, s.features, nil)
	if err != nil {
		return nil, err
	}
	t := &tabulator{setup: s, window: window, policy: s.foresight.replaying(planner)}
	states := (window.To - window.From) * tableSizes
	t.table.Inputs = make([]float32, 0, states*len(s.features))
	t.table.Outcomes = make([]dqn.Outcome, 0, states*spec.Choices())

	var seen []trainer.Observation
	var scaler *trainer.Scaler
	start := func() simulate.Controller {
		scaler = t.policy.NewScaler()
		return scaler
	}
	s.world.Run(window, simulate.Contender{Start: start}, func(step *simulate.Step) {
		seen = append(seen, step.Seen)
		t.grids = append(t.grids, t.gridAround(step.Size.Nodes, scaler.Bands()))
		t.floor = append(t.floor, s.world.Cheapest(step.Row).Cost)
	})
	// The guard's past is that of the planner's own run. Only the last step is at each state's size.
	scaler = t.policy.NewScaler()
	for i, o := range seen {
		for place := range tableSizes {
			t.addState(scaler, window.From+i, spec.Nearest(t.grids[i].smallest+place*t.grids[i].stride))
		}
		_ = scaler.Observe(o) // the rows are valid and in order
	}
	return &t.table, nil
}

// gridAround spaces the sizes as the choices do: by a rack, or in a large cluster by a part of the forecast's spread.
func (t *tabulator) gridAround(nodes int, bands *trainer.Bands) sizeGrid {
	spec := &t.setup.spec
	stride := float64(nodes) / 40
	if spec.AnySize() {
		stride = 0.25 * trainer.Spread(spec, bands) * float64(nodes)
	}
	g := sizeGrid{stride: spec.MultipleOf * max(int(math.Round(stride/float64(spec.MultipleOf))), 1)}
	g.smallest = nodes - min(sizesBelow, (nodes-spec.MinNodes)/g.stride)*g.stride
	return g
}

func (t *tabulator) addState(scaler *trainer.Scaler, row, nodes int) {
	world, size := t.setup.world, trainer.Steady(nodes)
	_ = scaler.Observe(world.Observe(row, size, world.Serve(row, size))) // in place of the last at this row
	state := scaler.State()
	t.table.Inputs = append(t.table.Inputs, state.Inputs...)

	favourite := slices.Index(state.Allowed, true)
	for choice, allowed := range state.Allowed {
		if allowed && state.Planned[choice] > state.Planned[favourite] {
			favourite = choice
		}
	}
	for choice, change := range state.Changes {
		var outcome dqn.Outcome
		within := false
		if state.Allowed[choice] {
			outcome, within = t.play(row, nodes, change)
			outcome.Prior = state.Planned[choice]
		}
		// The network need not know how bad a bad choice is, and one that leaves the grid has no known future.
		if within || choice == favourite {
			behind := state.Planned[favourite] - state.Planned[choice]
			outcome.Weight = 1 / (1 + behind*behind)
		}
		t.table.Outcomes = append(t.table.Outcomes, outcome)
	}
}

// play orders a change, and follows the cluster until it is at rest and free again. Where resizes overlap,
// that is the step on which its nodes are about to serve.
func (t *tabulator) play(row, nodes, change int) (outcome dqn.Outcome, within bool) {
	world, spec := t.setup.world, &t.setup.spec
	steps := spec.Duration(nodes, change)
	if spec.Resize.Overlap {
		steps = max(spec.Resize.Steps(nodes, change), 1)
	}
	cluster, to := spec.AtRest(nodes), nodes+change
	reward, discount := 0.0, 1.0
	for range steps {
		row++
		if row == t.window.To || world.Rows[row].Fresh {
			return dqn.Outcome{Reward: float32(reward)}, true
		}
		spec.Advance(&cluster, change)
		change = 0
		cost := world.Serve(row, cluster.Size()).Cost - t.floor[row-t.window.From]
		// One false peak in a trace must not swamp all the rest.
		const worst = 1000
		reward -= discount * min(cost/spec.Planner.ValueUnit, worst)
		discount *= t.setup.discount
	}
	place, within := t.grids[row-t.window.From].nearest(to)
	next := (row-t.window.From)*tableSizes + place
	return dqn.Outcome{Reward: float32(reward), Discount: float32(discount), Next: int32(next)}, within
}
