package dqn

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/tideline/tideline/train/internal/torch"
)

// ShortReplay is a Solo whose replay is hardly longer than its batch, as in DERP. It takes the
// learner's own gradient step at two thirds of the cost: a transition that is drawn twice goes through
// the network once and counts double, and the target network's values are kept until it changes.
type ShortReplay struct {
	solo   *Solo
	draws  int
	random *rand.Rand

	counts []int     // the draws of each row of the replay
	kept   []float32 // the target network's values of each row's next state
	sweep  pass      // through all next states

	rows                       []int64 // the distinct ones drawn
	weights, targets           []float32
	weightTensor, targetTensor torch.Tensor
}

// NewShortReplay returns an untrained agent. Close it to free the device's memory.
func NewShortReplay(config Config) (*ShortReplay, error) {
	draws := config.Batch
	config.Batch = mostDistinct(draws, config.Replay)
	solo, err := NewSolo(config)
	if err != nil {
		return nil, err
	}
	a, c := solo.arena, solo.config
	s := &ShortReplay{
		solo: solo, draws: draws, random: rand.New(rand.NewPCG(c.Members[0].Seed, 3)),
		counts: make([]int, c.Replay), kept: make([]float32, c.Replay*c.Outputs),
		rows: make([]int64, c.Batch), weights: make([]float32, c.Batch), targets: make([]float32, c.Batch*c.Outputs),
	}
	err = a.Do(func() {
		s.weightTensor, s.targetTensor = a.Floats(1, c.Batch, 1), a.Floats(1, c.Batch, c.Outputs)
		s.sweep = newPass(a, c, solo.replay.nextStates.table, c.Replay)
	})
	if err != nil {
		solo.Close()
		return nil, err
	}
	return s, nil
}

// mostDistinct bounds the distinct rows among some draws, by their mean and four standard deviations.
func mostDistinct(draws, rows int) int {
	n, unseen := float64(rows), math.Pow(1-1/float64(rows), float64(draws))
	variance := n*(n-1)*math.Pow(1-2/n, float64(draws)) + n*unseen - n*n*unseen*unseen
	const lanes = 8
	return min(draws, lanes*int(math.Ceil((n*(1-unseen)+4*math.Sqrt(max(variance, 0)))/lanes)))
}

// Close frees the agent's tensors.
func (s *ShortReplay) Close() { s.solo.Close() }

// Values is as for a Solo.
func (s *ShortReplay) Values(state, values []float32) error { return s.solo.Values(state, values) }

// Standing returns where the agent has got to.
func (s *ShortReplay) Standing() (Standing, error) {
	all, err := s.solo.Standings()
	if err != nil {
		return Standing{}, err
	}
	return all[0], nil
}

// Add copies a transition into the replay, over its oldest once that is full.
func (s *ShortReplay) Add(transition Transition) error {
	c := &s.solo.config
	row := s.solo.replay.added[0] % c.Replay
	if err := s.solo.Add(0, transition); err != nil || c.Algorithm == Simple {
		return err
	}
	return s.solo.valuesBy(s.solo.target, transition.Branches[0].Next, s.kept[row*c.Outputs:][:c.Outputs])
}

// Update takes one gradient step on a fresh batch.
func (s *ShortReplay) Update(learningRate float64) error {
	l := s.solo.Learner
	if !l.replay.ready() {
		return errors.New("the agent needs a transition before the first update")
	}
	// Fewer than one batch in 30,000 has too many distinct rows, and is drawn again.
	for fits := false; !fits; {
		fits = s.draw()
	}
	return l.arena.Do(func() {
		s.load()
		s.setGoals()
		l.setGradient()
		l.updates++
		l.optimiser.step(l.online.flat, l.gradient.flat, learningRate, l.updates)
		if l.config.Algorithm != Simple && l.updates%l.config.TargetEvery == 0 {
			l.target.flat.Copy(l.online.flat)
			s.sweep.forward(l.target)
			torch.Read(s.sweep.output(), s.kept)
		}
	})
}

// draw picks a batch with replacement, and reports whether its distinct rows fit.
func (s *ShortReplay) draw() bool {
	counts, outputs := s.counts[:min(s.solo.replay.added[0], len(s.counts))], s.solo.config.Outputs
	clear(counts)
	for range s.draws {
		counts[s.random.IntN(len(counts))]++
	}
	clear(s.weights)
	place := 0
	for row, count := range counts {
		if count == 0 {
			continue
		}
		if place == len(s.rows) {
			return false
		}
		s.rows[place], s.weights[place] = int64(row), float32(count)/float32(s.draws)
		copy(s.targets[place*outputs:], s.kept[row*outputs:][:outputs])
		place++
	}
	return true
}

// load makes the rows drawn the replay's batch.
func (s *ShortReplay) load() {
	r := s.solo.replay
	r.upload()
	torch.Write(r.drawnRows, s.rows)
	r.gather()
	torch.Write(s.weightTensor, s.weights)
	r.weight.Copy(s.weightTensor)
}

// setGoals is the learner's, with the kept values in place of a pass through the target network.
func (s *ShortReplay) setGoals() {
	l := s.solo.Learner
	if l.config.Algorithm == Simple {
		l.setGoals()
		return
	}
	torch.Write(s.targetTensor, s.targets)
	choosing := s.targetTensor
	if l.config.Algorithm == Double {
		l.next.forward(l.online)
		choosing = l.nextQ
	}
	l.nextQ.Add(choosing, l.replay.penalty)
	l.value.Max(l.best, l.nextQ, 2)
	l.value.Gather(s.targetTensor, 2, l.best)
	l.goal.AddProduct(l.replay.reward, l.replay.discount, l.goal)
}
