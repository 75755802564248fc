package dqn

import (
	"errors"

	"github.com/tideline/tideline/train/internal/torch"
)

// Table is a whole environment: what every action leads to in every state. Demand does not depend on the action,
// so all of that is known beforehand. Members may share one.
type Table struct {
	Inputs   []float32 // for each state
	Outcomes []Outcome // for each state, of each action
}

// Outcome is one action in one state of a table.
type Outcome struct {
	// Prior is the value that the action has before any learning. The network's output is added to it.
	Prior            float32
	Reward, Discount float32
	Next             int32
	// Weight is how much its error counts. An action of weight 0 is not allowed, and every state has one that is.
	Weight float32
}

// deviceTable is each member's table, padded to the most states.
type deviceTable struct {
	states                         int
	inputs                         torch.Tensor // [members × states, inputs], normalised
	prior, penalty                 torch.Tensor // [members, states, actions], as are the rest; penalty masks
	reward, discount, weight, next torch.Tensor
}

func (c Config) validateTables() error {
	for _, m := range c.Members {
		if m.Table == nil || m.States < 1 || m.States*c.Inputs > len(m.Table.Inputs) ||
			len(m.Table.Outcomes)*c.Inputs != len(m.Table.Inputs)*c.Outputs {
			return errors.New("a table does not have the learner's shape")
		}
	}
	return nil
}

func newDeviceTable(a *torch.Arena, c Config) *deviceTable {
	t, members := new(deviceTable), len(c.Members)
	for _, m := range c.Members {
		t.states = max(t.states, m.States)
	}
	t.inputs = a.Floats(members*t.states, c.Inputs)
	for _, tensor := range []*torch.Tensor{&t.prior, &t.penalty, &t.reward, &t.discount, &t.weight} {
		*tensor = a.Floats(members, t.states, c.Outputs)
	}
	t.next = a.Ints(members, t.states, c.Outputs)
	for i := range c.Members {
		t.upload(c, i)
	}
	return t
}

// upload takes the states that a member may learn from. Where an action leads beyond them, nothing follows it.
func (t *deviceTable) upload(c Config, member int) {
	m := &c.Members[member]
	inputs := make([]float32, m.States*c.Inputs)
	m.normalise(inputs, m.Table.Inputs[:len(inputs)])
	torch.WriteAt(t.inputs, member*t.states*c.Inputs, inputs)

	outcomes, at := m.Table.Outcomes[:m.States*c.Outputs], member*t.states*c.Outputs
	values := make([]float32, len(outcomes))
	write := func(into torch.Tensor, value func(state int, o Outcome) float32) {
		for i, o := range outcomes {
			values[i] = value(i/c.Outputs, o)
		}
		torch.WriteAt(into, at, values)
	}
	write(t.prior, func(_ int, o Outcome) float32 { return o.Prior })
	write(t.reward, func(_ int, o Outcome) float32 { return o.Reward })
	write(t.penalty, func(_ int, o Outcome) float32 {
		if o.Weight == 0 {
			return maskPenalty
		}
		return 0
	})
	write(t.discount, func(_ int, o Outcome) float32 {
		if int(o.Next) >= m.States {
			return 0
		}
		return o.Discount
	})
	write(t.weight, func(state int, o Outcome) float32 {
		var sum float32
		for _, other := range outcomes[state*c.Outputs:][:c.Outputs] {
			sum += other.Weight
		}
		return o.Weight / (sum * float32(c.Batch))
	})
	next := make([]int64, len(outcomes))
	for i, o := range outcomes {
		next[i] = int64(min(int(o.Next), m.States-1))
	}
	torch.WriteAt(t.next, at, next)
}
