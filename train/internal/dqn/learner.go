// Package dqn trains a population of Q-networks on libtorch, as one batched product.
// The whole algorithm is in learner.go; it is the same code on the CPU and on CUDA.
package dqn

import (
	"errors"
	"math"

	"github.com/tideline/tideline/train/internal/torch"
)

// Learner holds a population with its replay and optimiser. Nothing leaves the device
// between updates. It expects rewards of order 1, and one goroutine at a time.
type Learner struct {
	config    Config
	arena     *torch.Arena
	replay    *replay
	optimiser *optimiser
	updates   int

	conservative *conservative // nil without that penalty

	online, target, gradient parameters
	now, next                pass // through the batch's states, and the states after them

	q, qGradient torch.Tensor // [members, batch, actions]
	nextQ        torch.Tensor // [members, batch × branches, actions]
	best, value  torch.Tensor // [members, batch × branches, 1]: the next action, and its worth
	goal, miss   torch.Tensor // [members, batch, branches]; goal shares value's memory
	meanMiss     torch.Tensor // [members, batch, 1]
	scratch      torch.Tensor // as miss
	centring     torch.Tensor // turns a weighted sum of misses into what to add to each
}

// New returns an untrained population. Close it to free the device's memory.
func New(config Config) (*Learner, error) {
	c := config.withDefaults()
	if err := c.validate(); err != nil {
		return nil, err
	}
	a, members := torch.NewArena(c.Device), len(c.Members)
	l := &Learner{config: c, arena: a}
	err := a.Do(func() {
		l.online, l.target, l.gradient = newParameters(a, c), newParameters(a, c), newParameters(a, c)
		torch.Write(l.online.flat, initialValues(c))
		l.target.flat.Copy(l.online.flat)
		l.replay = newReplay(a, c)
		l.optimiser, l.conservative = newOptimiser(a, c), newConservative(a, c)
		l.now = newPass(a, c, l.replay.states.batch, c.Batch*c.Rows).withGradients(a, c)
		l.next = newPass(a, c, l.replay.nextStates.batch, c.Batch*c.Branches*c.NextRows)

		l.q, l.qGradient = l.now.output().View(members, c.Batch, -1), l.now.outputGradient().View(members, c.Batch, -1)
		l.nextQ = l.next.output().View(members, c.Batch*c.Branches, -1)
		l.best, l.value = a.Ints(members, c.Batch*c.Branches, 1), a.Floats(members, c.Batch*c.Branches, 1)
		l.goal = l.value.View(members, c.Batch, c.Branches)
		l.miss, l.scratch = a.Floats(members, c.Batch, c.Branches), a.Floats(members, c.Batch, c.Branches)
		l.meanMiss, l.centring = a.Floats(members, c.Batch, 1), a.Floats(1)
		l.centring.Fill(-c.Centring * float64(c.Batch))
	})
	if err != nil {
		a.Close()
		return nil, err
	}
	return l, nil
}

// Close frees the learner's tensors.
func (l *Learner) Close() { l.arena.Close() }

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
			l.updates++
			l.optimiser.step(l.online.flat, l.gradient.flat, learningRate, l.updates)
			if l.updates%l.config.TargetEvery == 0 {
				l.target.flat.Copy(l.online.flat)
			}
		}
	})
}

// setGoals sets goal to r + γ·Q(s', a'), where a' is the best allowed action.
func (l *Learner) setGoals() {
	chooser := l.online
	if l.config.Algorithm == Full {
		chooser = l.target
	}
	l.next.forward(chooser)
	l.nextQ.Add(l.nextQ, l.replay.penalty)
	l.value.Max(l.best, l.nextQ, 2)
	if l.config.Algorithm == Double {
		l.next.forward(l.target)
		l.value.Gather(l.nextQ, 2, l.best)
	}
	if bounds := l.config.ValueRange; bounds != [2]float64{} {
		l.value.Clamp(bounds[0], bounds[1])
	}
	l.goal.AddProduct(l.replay.reward, l.replay.discount, l.goal)
}

// setGradient differentiates half the mean squared difference between Q(s, a) and goal, plus any conservative penalty.
func (l *Learner) setGradient() {
	l.now.forward(l.online)
	l.miss.Gather(l.q, 2, l.replay.action)
	l.miss.Sub(l.miss, l.goal)
	if l.config.Centring > 0 {
		l.scratch.Mul(l.miss, l.replay.weight)
		l.meanMiss.Sum(l.scratch, 2)
		l.miss.AddProduct(l.miss, l.meanMiss, l.centring)
	}
	l.scratch.Mul(l.miss, l.replay.weight)
	l.startGradient()
	l.qGradient.ScatterAdd(2, l.replay.action, l.scratch)
	l.now.backward(l.online, l.gradient)
}

// Epsilon is DERP's chance of a random action once a share of training is done:
// 1 at first, and 0.1 less after each tenth.
func Epsilon(done float64) float64 {
	return 1 - math.Floor(10*min(done, 1))/10
}
