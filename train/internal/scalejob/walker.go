package scalejob

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/tideline/tideline/internal/simulate"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/scaling"
	"github.com/tideline/tideline/train/internal/dqn"
)

const (
	episodeRows = 400
	// maxHistory is more rows than a scaler keeps.
	maxHistory = 1 << 16
)

// walker makes one member's transitions. It sees the trace through the runtime's
// own scaler, so that training and serving share their features and masks.
type walker struct {
	*lesson
	world  simulate.World // the lesson's, at this episode's scale
	random *rand.Rand
	scaler *scaling.Scaler

	row, lastRow, nodes int
	// floor is the least cost of each row of the episode. Taking it off the rewards
	// changes no choice, and spares the network from predicting the bill itself.
	floor    []float64
	floorRow int

	network    *policy.Network // chooses the way; nil walks at random
	workspace  *policy.Workspace
	values     []float32
	choices    []int
	transition dqn.Transition
	branches   []dqn.Branch // for each action, with buffers that are reused
}

func newWalker(l *lesson) *walker {
	actions := len(l.world.Spec.Actions)
	return &walker{
		lesson: l, world: *l.world, random: rand.New(rand.NewPCG(l.seed, 2)), lastRow: -1,
		values: make([]float32, actions), branches: make([]dqn.Branch, actions),
	}
}

// follow makes the walker choose its way by a network.
func (w *walker) follow(network *policy.Network) {
	w.network, w.workspace = network, network.NewWorkspace()
}

// next returns the transition from the present state, valid until the next call, and moves on.
func (w *walker) next(epsilon float64) dqn.Transition {
	if w.row > w.lastRow {
		w.beginEpisode()
	} else if w.allActions && w.random.Float64() < knob("jump", 0.1) {
		w.jump()
	}
	inputs, allowed := w.scaler.State()
	w.transition = dqn.Transition{State: append(w.transition.State[:0], inputs...), Branches: w.transition.Branches[:0]}
	w.choices = w.choices[:0]
	for action, ok := range allowed {
		if ok {
			w.choices = append(w.choices, action)
		}
	}
	chosen := w.choose(epsilon)
	for _, action := range w.choices {
		if w.allActions && action != chosen {
			w.try(action)
			w.scaler.Rewind(w.world.Rows[w.row].Time)
		}
	}
	w.try(chosen)
	change := w.world.Spec.Actions[chosen]
	w.row, w.nodes = w.row+w.world.Duration(change), w.nodes+change
	return w.transition
}

func (w *walker) choose(epsilon float64) int {
	if w.network == nil || w.random.Float64() < epsilon || w.network.Forward(w.workspace, w.transition.State, w.values) != nil {
		return w.choices[w.random.IntN(len(w.choices))]
	}
	best := w.choices[0]
	for _, action := range w.choices {
		if w.values[action] > w.values[best] {
			best = action
		}
	}
	return best
}

// try plays one action up to the next choice, and adds its branch to the transition.
func (w *walker) try(action int) {
	change := w.world.Spec.Actions[action]
	reward, discount := 0.0, 1.0
	for ahead := 1; ahead <= w.world.Duration(change); ahead++ {
		cost := w.see(w.row+ahead, w.world.After(w.nodes, change, ahead))
		reward -= discount * (cost - w.leastCost(w.row+ahead))
		discount *= w.discount
	}
	inputs, allowed := w.scaler.State()
	branch := &w.branches[action]
	*branch = dqn.Branch{
		Action: action, Reward: float32(reward / w.unit), Discount: float32(discount),
		Next: append(branch.Next[:0], inputs...), Allowed: append(branch.Allowed[:0], allowed...),
	}
	w.transition.Branches = append(w.transition.Branches, *branch)
}

// see shows the scaler a row at a size, and returns its cost.
func (w *walker) see(row int, size simulate.Size) float64 {
	outcome := w.world.Serve(row, size)
	_ = w.scaler.Observe(w.world.Observe(row, size, outcome)) // the rows are valid and in order
	return outcome.Cost
}

// leastCost returns a row's cost at the best size for it alone.
func (w *walker) leastCost(row int) float64 {
	for len(w.floor) <= row-w.floorRow {
		w.floor = append(w.floor, leastCost(&w.world, w.floorRow+len(w.floor)))
	}
	return w.floor[row-w.floorRow]
}

// leastCost descends from the size that just carries the load.
func leastCost(world *simulate.World, row int) float64 {
	nodes := sizeFor(world, row, 1)
	least := world.Serve(row, simulate.Steady(nodes)).Cost
	for _, by := range []int{-world.Spec.MultipleOf, world.Spec.MultipleOf} {
		for ; world.Spec.Allows(nodes + by); nodes += by {
			cost := world.Serve(row, simulate.Steady(nodes+by)).Cost
			if cost >= least {
				break
			}
			least = cost
		}
	}
	return least
}

// sizeFor returns the least allowed size that carries a row's load times a headroom, or else the largest.
func sizeFor(world *simulate.World, row int, headroom float64) int {
	spec, load := &world.Spec, headroom*world.Scale*world.Rows[row].Load
	return spec.Nearest(sort.Search(spec.MaxNodes, func(nodes int) bool { return world.Capacity(row, nodes) >= load }))
}

// beginEpisode starts the walk anew. The paper's walk goes through the trace as it is, from
// its start. Otherwise it takes any stretch, at any scale, with any length of history.
func (w *walker) beginEpisode() {
	segment := w.segments[0]
	w.scaler, w.floor = w.observer.NewScaler(), w.floor[:0]
	if !w.allActions {
		if next := slices.IndexFunc(w.segments, func(s simulate.Window) bool { return s.From > w.lastRow }); next >= 0 {
			segment = w.segments[next]
		}
		w.row, w.floorRow, w.lastRow, w.nodes = segment.From, segment.From, segment.To-1, w.world.Spec.InitialNodes
		w.see(w.row, simulate.Steady(w.nodes))
		return
	}
	// Episodes may hang over a segment's ends, so that every row is as likely as another.
	places := 0
	for _, s := range w.segments {
		span := s.To - s.From + episodeRows - 1
		if places += span; w.random.IntN(places) < span {
			segment = s
		}
	}
	start := segment.From - episodeRows + 1 + w.random.IntN(segment.To-segment.From+episodeRows-1)
	w.row, w.lastRow = max(start, segment.From), min(start+episodeRows, segment.To)-1
	w.floorRow = w.row
	w.world.Scale = math.Pow(w.scaleRange, 2*w.random.Float64()-1)
	history := maxHistory
	if w.random.Float64() < knob("cold", 0.2) {
		history = 0
	} else if w.random.Float64() < knob("short", 0.2) {
		history = w.random.IntN(w.row - segment.From + 1)
	}
	for _, o := range w.signal[max(w.row-min(history, w.memory), segment.From):w.row] {
		o.Load *= w.world.Scale
		_ = w.scaler.Observe(o)
	}
	w.jump()
}

// jump sets the cluster to another size, mostly near what the load needs. Demand does not
// depend on the size, so this is as true a state as any, and shows the way back from a bad one.
func (w *walker) jump() {
	spec := &w.world.Spec
	w.nodes = spec.Nearest(sizeFor(&w.world, w.row, math.Exp(0.1+knob("spread", 0.3)*w.random.NormFloat64())) + w.random.IntN(3) - 1)
	if w.random.Float64() < knob("anywhere", 0.15) {
		w.nodes = spec.Nearest(spec.MinNodes + w.random.IntN(spec.MaxNodes-spec.MinNodes+1))
	}
	w.see(w.row, simulate.Steady(w.nodes))
}
