package reproduce

import (
	"errors"
	"slices"

	"github.com/tideline/tideline/train/internal/dqn"
	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/reproduce/dues"
	"github.com/tideline/tideline/train/internal/torch"
)

const (
	// Table III.
	duesLearningRate, duesDiscount = 0.001, 0.9
	duesTargetEvery, duesReplay    = 200, 6000
	// The paper gives no layers, batch or optimiser. The last two are those of the DQN that it cites.
	duesHidden, duesBatch = 32, 32
)

var errOutOfInputs = errors.New("the network has too few inputs")

// duesNetwork is the paper's network for one instance. Its state has up to 23,040 values, which it sees
// relative to the first state. Most never change, and so neither count nor learn: a value gets
// its weights only once it does.
type duesNetwork struct {
	*dqn.Solo
	origin      []float32
	inputs      map[int]int // by place in the state
	state, next []float32
	values      []float32
}

// updateByNetwork runs Algorithm 5 with a new network. If that runs out of inputs, it starts again with more.
func updateByNetwork(
	e *dues.Emulator, method dues.Method, episodes int, tick func() error,
) (float64, dues.Curve, error) {
	inputs, ticked := 1024, 0
	if !method.Guided {
		inputs = 384 // its state has a value for each machine and for each tenant, not for each pair
	}
	for ; ; inputs *= 2 {
		agent, err := newDUESNetwork(inputs, e.Machines())
		if err != nil {
			return 0, dues.Curve{}, err
		}
		episode := 0
		highest, curve, err := e.Update(method, agent, episodes, func() error {
			episode++
			if episode <= ticked {
				return nil
			}
			ticked++
			return tick()
		})
		if agent.Close(); !errors.Is(err, errOutOfInputs) {
			return highest, curve, err
		}
	}
}

func newDUESNetwork(inputs, machines int) (*duesNetwork, error) {
	solo, err := dqn.NewSolo(dqn.Config{
		Algorithm: dqn.Full, Optimiser: mlp.RMSProp, Device: torch.CPU, Members: []dqn.Member{{Seed: 1}},
		Inputs: inputs, Hidden: []int{duesHidden}, Outputs: machines, Batch: duesBatch, Replay: duesReplay,
		TargetEvery: duesTargetEvery,
	})
	return &duesNetwork{
		Solo:   solo,
		inputs: map[int]int{},
		state:  make([]float32, inputs),
		next:   make([]float32, inputs),
		values: make([]float32, machines),
	}, err
}

// pack writes a state as the network's inputs.
func (n *duesNetwork) pack(into, state []float32) error {
	if n.origin == nil {
		n.origin = slices.Clone(state)
	}
	clear(into)
	for at, first := range n.origin {
		if state[at] == first {
			continue
		}
		input, known := n.inputs[at]
		if !known {
			input = len(n.inputs)
			if input == len(into) {
				return errOutOfInputs
			}
			n.inputs[at] = input
		}
		into[input] = state[at] - first
	}
	return nil
}

func (n *duesNetwork) Best(state []float32, allowed []bool) (int, error) {
	if err := n.pack(n.state, state); err != nil {
		return 0, err
	}
	err, best := n.Values(n.state, n.values), -1
	for machine, ok := range allowed {
		if ok && (best < 0 || n.values[machine] > n.values[best]) {
			best = machine
		}
	}
	return best, err
}

func (n *duesNetwork) Learn(state []float32, action int, reward float64, next []float32, allowed []bool) error {
	if err := errors.Join(n.pack(n.state, state), n.pack(n.next, next)); err != nil {
		return err
	}
	outcome := dqn.Branch{Action: action, Reward: float32(reward), Next: n.next, Allowed: allowed}
	if allowed != nil {
		outcome.Discount = duesDiscount
	}
	if err := n.Add(0, dqn.Transition{State: n.state, Branches: []dqn.Branch{outcome}}); err != nil {
		return err
	}
	return n.Update(1, duesLearningRate)
}
