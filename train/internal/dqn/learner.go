// Package dqn trains a population of Q-networks on libtorch, as one batched product.
// learner.go learns from a replay that the host fills, and table_learner.go from an environment that lies
// on the device. Each is the same code on the CPU and on CUDA.
package dqn

import (
	"errors"
	"math"

	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/torch"
)

// Learner holds a population with its replay and optimiser. Nothing leaves the device
// between updates. It expects rewards of order 1, and one goroutine at a time.
type Learner struct {
	population
	replay       *replay
	conservative *conservative // nil without that penalty

	now, next mlp.Pass // through the batch's states, and the states after them

	q, qGradient torch.Tensor // [members, batch, actions]
	nextQ        torch.Tensor // [members, batch × branches, actions]
	best, value  torch.Tensor // [members, batch × branches, 1]: the next action, and its worth
	goal         torch.Tensor // [members, batch, branches], in value's memory
}

// New returns an untrained population. Close it to free the device's memory.
func New(config Config) (*Learner, error) {
	c := config.withDefaults()
	if err := c.validate(); err != nil {
		return nil, err
	}
	a, members := torch.NewArena(c.Device), len(c.Members)
	l := &Learner{population: population{config: c, arena: a}}
	err := a.Do(func() {
		l.allocate(c.initialValues())
		l.replay = newReplay(a, c)
		l.conservative = newConservative(a, c)
		l.now = mlp.NewPass(a, c.shape(), l.replay.states.batch, c.Batch*c.Rows).WithGradients(a)
		l.next = mlp.NewPass(a, c.shape(), l.replay.nextStates.batch, c.Batch*c.Branches*c.NextRows)

		l.q = l.now.Output().Transposed().View(members, c.Batch, -1)
		l.qGradient = l.now.OutputGradient().Transposed().View(members, c.Batch, -1)
		l.nextQ = l.next.Output().Transposed().View(members, c.Batch*c.Branches, -1)
		l.best, l.value = a.Ints(members, c.Batch*c.Branches, 1), a.Floats(members, c.Batch*c.Branches, 1)
		l.goal = l.value.View(members, c.Batch, c.Branches)
	})
	if err != nil {
		a.Close()
		return nil, err
	}
	return l, nil
}

// Add copies a transition into a member's replay, over its oldest once that is full.
func (l *Learner) Add(member int, transition Transition) error {
	if full, err := l.replay.stage(member, transition); err != nil || !full {
		return err
	}
	return l.arena.Do(l.replay.upload)
}

// Update takes count gradient steps for every member, each on a fresh batch.
func (l *Learner) Update(count int, learningRate float64) error {
	if !l.replay.ready() {
		return errors.New("every member needs a transition before the first update")
	}
	return l.arena.Do(func() {
		l.replay.upload()
		for range count {
			l.replay.sample()
			l.setGoals()
			l.setGradient()
			l.step(learningRate)
		}
	})
}

// setGoals sets goal to r + γ·Q(s', a'), where a' is the best allowed action.
func (l *Learner) setGoals() {
	chooser := l.online
	if l.config.Algorithm == Full {
		chooser = l.target
	}
	l.next.Forward(chooser)
	l.nextQ.Add(l.nextQ, l.replay.penalty)
	l.value.Max(l.best, l.nextQ, 2)
	if l.config.Algorithm == Double {
		l.next.Forward(l.target)
		l.value.Gather(l.nextQ, 2, l.best)
	}
	if bounds := l.config.ValueRange; bounds != [2]float64{} {
		l.value.Clamp(bounds[0], bounds[1])
	}
	l.goal.AddProduct(l.replay.reward, l.replay.discount, l.goal)
}

// setGradient differentiates half the mean squared difference between Q(s, a) and goal, plus any conservative penalty.
func (l *Learner) setGradient() {
	l.now.Forward(l.online)
	l.miss.Gather(l.q, 2, l.replay.action)
	l.miss.Sub(l.miss, l.goal)
	l.weighMisses(l.replay.weight)
	l.startGradient()
	l.qGradient.ScatterAdd(2, l.replay.action, l.scratch)
	l.now.Backward(l.online, l.gradient)
}

// Epsilon is DERP's chance of a random action once a share of training is done:
// 1 at first, and 0.1 less after each tenth.
func Epsilon(done float64) float64 {
	return 1 - math.Floor(10*min(done, 1))/10
}
