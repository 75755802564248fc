package dqn

import (
	"errors"
	"slices"

	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/torch"
)

// Transition is a state with what followed one or more of its actions.
type Transition struct {
	State    []float32 // Rows × Inputs
	Branches []Branch
}

// Branch is the outcome of one action.
type Branch struct {
	Action   int // row × Outputs + output
	Reward   float32
	Discount float32   // of the next state's value; 0 where nothing follows
	Next     []float32 // up to NextRows × Inputs
	Allowed  []bool    // up to NextRows × Outputs; actions past its end are masked
}

const (
	// maskPenalty puts a masked action below any real value.
	maskPenalty = -1e30
	// maxStaged bounds the host's memory between uploads.
	maxStaged = 4096
)

// column is one part of every transition.
type column[T float32 | int64] struct {
	width        int
	staged       []T          // on the host, awaiting upload
	table, batch torch.Tensor // [members × replay, width] and [members × batch, width]
}

func newColumn[T float32 | int64](tensor func(...int) torch.Tensor, c Config, width int) column[T] {
	return column[T]{
		width: width, table: tensor(len(c.Members)*c.Replay, width), batch: tensor(len(c.Members)*c.Batch, width),
	}
}

// extend stages count zeros and returns them.
func (c *column[T]) extend(count int) []T {
	c.staged = append(c.staged, make([]T, count)...)
	return c.staged[len(c.staged)-count:]
}

func (c *column[T]) upload(rows []int64) {
	torch.WriteRows(c.table, rows, c.staged)
	c.staged = c.staged[:0]
}

// replay is a ring of transitions for each member, on the device.
type replay struct {
	config     Config
	added      []int // to each member, ever
	stagedRows []int64

	states, nextStates, penalties, outcomes column[float32]
	actions                                 column[int64]

	// Views of the batch.
	penalty                          torch.Tensor // [members, batch × branches, actions]
	action, reward, discount, weight torch.Tensor // [members, batch, branches]

	sampler *mlp.Sampler
}

func newReplay(a *torch.Arena, c Config) *replay {
	members := len(c.Members)
	r := &replay{
		config: c, added: make([]int, members),
		states:     newColumn[float32](a.Floats, c, c.Rows*c.Inputs),
		nextStates: newColumn[float32](a.Floats, c, c.Branches*c.NextRows*c.Inputs),
		penalties:  newColumn[float32](a.Floats, c, c.Branches*c.NextRows*c.Outputs),
		outcomes:   newColumn[float32](a.Floats, c, 3*c.Branches),
		actions:    newColumn[int64](a.Ints, c, c.Branches),
		sampler:    mlp.NewSampler(a, c.seeds(), c.Batch),
	}
	r.penalty = r.penalties.batch.View(members, c.Batch*c.Branches, -1)
	r.action = r.actions.batch.View(members, c.Batch, -1)
	outcomes := r.outcomes.batch.View(members, c.Batch, -1)
	r.reward = outcomes.Narrow(2, 0, c.Branches)
	r.discount = outcomes.Narrow(2, c.Branches, c.Branches)
	r.weight = outcomes.Narrow(2, 2*c.Branches, c.Branches)
	return r
}

// stage keeps a transition on the host, and reports whether an upload is due.
func (r *replay) stage(member int, t Transition) (full bool, err error) {
	c := &r.config
	if !t.fits(c) {
		return false, errors.New("a transition does not have the learner's shape")
	}
	scaling := &c.Members[member]
	scaling.normalise(r.states.extend(c.Rows*c.Inputs), t.State)
	next := r.nextStates.extend(c.Branches * c.NextRows * c.Inputs)
	penalties := r.penalties.extend(c.Branches * c.NextRows * c.Outputs)
	outcomes, actions := r.outcomes.extend(3*c.Branches), r.actions.extend(c.Branches)
	for i, branch := range t.Branches {
		scaling.normalise(next[i*c.NextRows*c.Inputs:], branch.Next)
		for action := range c.NextRows * c.Outputs {
			if action >= len(branch.Allowed) || !branch.Allowed[action] {
				penalties[i*c.NextRows*c.Outputs+action] = maskPenalty
			}
		}
		actions[i] = int64(branch.Action)
		// A batch's weights sum to 1; those of unused branches stay 0.
		outcomes[i] = branch.Reward
		outcomes[c.Branches+i] = branch.Discount
		outcomes[2*c.Branches+i] = 1 / float32(c.Batch*len(t.Branches))
	}
	r.stagedRows = append(r.stagedRows, int64(member*c.Replay+r.added[member]%c.Replay))
	r.added[member]++
	// Within the replay's length, no row can be staged twice.
	return len(r.stagedRows) >= min(c.Replay, maxStaged), nil
}

func (t Transition) fits(c *Config) bool {
	return len(t.State) == c.Rows*c.Inputs && len(t.Branches) >= 1 && len(t.Branches) <= c.Branches &&
		!slices.ContainsFunc(t.Branches, func(b Branch) bool {
			return b.Action < 0 || b.Action >= c.Rows*c.Outputs ||
				len(b.Next) > c.NextRows*c.Inputs || len(b.Next)%c.Inputs != 0 ||
				len(b.Allowed) > c.NextRows*c.Outputs ||
				b.Discount != 0 && !slices.Contains(b.Allowed, true)
		})
}

func (m *Member) normalise(into, rows []float32) {
	for at := 0; at < len(rows); at += len(m.Offset) {
		for i, offset := range m.Offset {
			into[at+i] = (rows[at+i] - offset) * m.Scale[i]
		}
	}
}

func (r *replay) ready() bool { return !slices.Contains(r.added, 0) }

func (r *replay) floatColumns() [4]*column[float32] {
	return [...]*column[float32]{&r.states, &r.nextStates, &r.penalties, &r.outcomes}
}

func (r *replay) upload() {
	if len(r.stagedRows) == 0 {
		return
	}
	for _, column := range r.floatColumns() {
		column.upload(r.stagedRows)
	}
	r.actions.upload(r.stagedRows)
	r.stagedRows = r.stagedRows[:0]
	r.noteFilled()
}

func (r *replay) noteFilled() {
	var first, filled []int64
	for i, added := range r.added {
		first = append(first, int64(i*r.config.Replay))
		filled = append(filled, int64(min(added, r.config.Replay)))
	}
	r.sampler.SetRanges(first, filled)
}

// sample draws each member's next batch, with replacement.
func (r *replay) sample() {
	r.sampler.Draw()
	r.gather()
}

// gather makes the rows drawn the batch.
func (r *replay) gather() {
	for _, column := range r.floatColumns() {
		column.batch.SelectRows(column.table, r.sampler.Rows)
	}
	r.actions.batch.SelectRows(r.actions.table, r.sampler.Rows)
}
