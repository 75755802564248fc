package dqn

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/tideline/tideline/train/internal/torch"
)

// The constants of DERP's public code.
const (
	blendRate     = 0.001
	initialSpread = 0.1
	initialBias   = 0.1
)

// Original is a Solo as DERP's authors coded it. Its batch is drawn without replacement. Its target network
// starts from weights of its own, and moves a thousandth of the way to the online one after each update.
type Original struct {
	*Solo
	random *rand.Rand
	rows   []int64 // of the replay, the batch first
}

// NewOriginal returns an untrained agent. Close it to free the device's memory.
func NewOriginal(config Config) (*Original, error) {
	solo, err := NewSolo(config)
	if err != nil {
		return nil, err
	}
	o := &Original{Solo: solo, random: rand.New(rand.NewPCG(config.Members[0].Seed, 3))}
	err = solo.arena.Do(func() {
		torch.Write(solo.online.Flat, o.initialValues())
		torch.Write(solo.target.Flat, o.initialValues())
	})
	if err != nil {
		solo.Close()
		return nil, err
	}
	return o, nil
}

// initialValues has normal weights, drawn again where they lie beyond two deviations.
func (o *Original) initialValues() []float32 {
	shape := o.config.shape()
	flat := make([]float32, shape.Count())
	for _, span := range shape.Spans() {
		weights, biases := span.Of(flat, 0)
		for i := range weights {
			drawn := o.random.NormFloat64()
			for math.Abs(drawn) > 2 {
				drawn = o.random.NormFloat64()
			}
			weights[i] = float32(initialSpread * drawn)
		}
		for i := range biases {
			biases[i] = initialBias
		}
	}
	return flat
}

// Update takes one gradient step on a fresh batch.
func (o *Original) Update(learningRate float64) error {
	batch := o.config.Batch
	for len(o.rows) < min(o.replay.added[0], o.config.Replay) {
		o.rows = append(o.rows, int64(len(o.rows)))
	}
	if len(o.rows) < batch {
		return errors.New("the agent needs a batch of transitions before the first update")
	}
	for place := range batch {
		drawn := place + o.random.IntN(len(o.rows)-place)
		o.rows[place], o.rows[drawn] = o.rows[drawn], o.rows[place]
	}
	return o.arena.Do(func() {
		o.replay.upload()
		torch.Write(o.replay.sampler.Rows, o.rows[:batch])
		o.replay.gather()
		o.setGoals()
		o.setGradient()
		o.updates++
		o.optimiser.Step(o.online.Flat, o.gradient.Flat, learningRate, o.updates)
		o.target.Flat.Approach(o.online.Flat, blendRate)
	})
}
