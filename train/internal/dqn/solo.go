package dqn

import (
	"errors"

	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/torch"
)

// Solo is a population of one that acts after every update, as the papers' agents do.
// It asks the device for values, since copying the weights out would cost more than the update.
type Solo struct {
	*Learner
	input      torch.Tensor
	acting     mlp.Pass
	normalised []float32
}

// NewSolo returns an untrained agent. Close it to free the device's memory.
func NewSolo(config Config) (*Solo, error) {
	if len(config.Members) != 1 || max(config.Rows, config.NextRows, config.Branches) > 1 {
		return nil, errors.New("a solo agent has one member, one row and one branch")
	}
	l, err := New(config)
	if err != nil {
		return nil, err
	}
	s := &Solo{Learner: l, normalised: make([]float32, config.Inputs)}
	err = l.arena.Do(func() {
		s.input = l.arena.Floats(config.Inputs)
		s.acting = mlp.NewPass(l.arena, l.config.shape(), s.input, 1)
	})
	if err != nil {
		l.Close()
		return nil, err
	}
	return s, nil
}

// Values fills values with the online network's value of each action in a state.
func (s *Solo) Values(state, values []float32) error { return s.valuesBy(s.online, state, values) }

func (s *Solo) valuesBy(network mlp.Parameters, state, values []float32) error {
	if len(state) != s.config.Inputs || len(values) != s.config.Outputs {
		return errors.New("a state or its values do not have the learner's shape")
	}
	s.config.Members[0].normalise(s.normalised, state)
	return s.arena.Do(func() {
		torch.Write(s.input, s.normalised)
		s.acting.Forward(network)
		torch.Read(s.acting.Output(), values)
	})
}
