package scalejob

import (
	"context"
	"math"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/dqn"
	"github.com/tideline/tideline/train/internal/loop"
)

const (
	// With free exploration, a round collects transitions and then makes this many updates.
	freeRoundUpdates = 100
	// reuse is how often, on average, a transition is drawn from the replay.
	reuse       = 8
	freeEpsilon = 0.1

	curvePoints = 25
	// runUpRows let a policy find its own size, before the rows of a curve's score.
	runUpRows = 256
)

// actor is the loop.Actor of a shard: it has each member's explorer, and keeps the learning curves.
type actor struct {
	agent      *job.Agent
	validation simulate.Window
	members    []member
	explorers  []*explorer // while the shard is in training, unless its members have tables
	state      shardState
}

// round is what the schedule asks for at some point of training.
type round struct {
	start, end  int // in updates
	transitions int // for each member, collected at the start
	epsilon     float64
	rate        float64
}

// roundAt returns the round that follows some updates. The paper takes one step for each update, at a constant rate.
// Free exploration with a batch of 64 collects 801 transitions for 100 updates, at a rate that falls to zero.
func roundAt(done int, agent *job.Agent, free bool) round {
	r := round{start: done, end: done + 1, transitions: 1, rate: agent.LearningRate}
	r.epsilon = dqn.Epsilon(float64(done) / float64(agent.Updates))
	if free {
		r.start = done - done%freeRoundUpdates
		r.end = min(r.start+freeRoundUpdates, agent.Updates)
		r.transitions = freeRoundUpdates*agent.Batch/reuse + 1
		r.epsilon = freeEpsilon
		r.rate *= 1 - float64(r.start)/float64(agent.Updates)
	}
	if r.start == 0 {
		r.transitions = agent.WarmUp
	}
	return r
}

// nextPoint returns the number of updates at the learning curve's next point.
func nextPoint(done int, agent *job.Agent) int {
	updates := agent.Updates
	spacing := max((updates+curvePoints/2)/curvePoints, 1)
	if agent.Plans() {
		// Each step plays the table's episodes anew, so none is cut short for a point.
		spacing = (spacing + freeRoundUpdates - 1) / freeRoundUpdates * freeRoundUpdates
	}
	return min((done/spacing+1)*spacing, updates)
}

func (a *actor) State() any { return &a.state }

func (a *actor) Progress() (int, bool) { return a.state.Done, a.state.Learned != nil }

func (a *actor) Start() (members []dqn.Member, err error) {
	a.explorers = nil
	for _, m := range a.members {
		members = append(members, m.forLearner(a.agent.Inputs == "raw"))
		if m.setup.table == nil {
			a.explorers = append(a.explorers, newExplorer(newEnvironment(m.setup, m.segments, m.seed)))
		}
	}
	return members, nil
}

func (a *actor) Resume(_ context.Context, networks dqn.Learned) error {
	for i, x := range a.explorers {
		x.env.restore(a.state.Walkers[i])
		x.follow(networks[i])
	}
	return nil
}

// Collect ends a step early at a point of the learning curve. The next step then finishes the round.
func (a *actor) Collect(ctx context.Context, add loop.AddFunc) (loop.Step, error) {
	done := a.state.Done
	r := roundAt(done, a.agent, a.members[0].setup.free || a.agent.Plans())
	step := loop.Step{Updates: min(r.end, nextPoint(done, a.agent)) - done, Rate: r.rate}
	if done > r.start {
		return step, nil
	}
	for member, x := range a.explorers {
		for range r.transitions {
			if err := add(member, x.next(r.epsilon)); err != nil {
				return step, err
			}
			// Only the warm-up is long, and it has nothing to lose. Any other round goes on until it can be saved.
			if done == 0 && ctx.Err() != nil {
				return step, ctx.Err()
			}
		}
	}
	a.state.setEnvironments(a.explorers)
	return step, nil
}

func (a *actor) Review(step loop.Step, standings []dqn.Standing) error {
	point := nextPoint(a.state.Done, a.agent)
	a.state.Done += step.Updates
	for i, x := range a.explorers {
		x.follow(standings[i].Network)
	}
	for i, standing := range standings {
		if !a.members[i].holdsOut {
			continue
		}
		c := &a.state.Curves[i]
		c.LossSum += standing.Loss
		c.Losses++
		if a.state.Done == point {
			c.addPoint(point, costSoFar(a.members[i].setup, standing.Network, a.validation))
		}
	}
	if a.state.Done == a.agent.Updates {
		a.explorers = nil
		a.state.setEnvironments(nil)
		a.state.Learned = dqn.NetworksOf(standings)
	}
	return nil
}

// curve is one member's learning curve. Only those that hold out the validation rows have points.
type curve struct {
	Points []report.LearningPoint
	// The losses seen since the last point.
	LossSum float64
	Losses  int
}

func (c *curve) addPoint(updates int, score float64) {
	point := report.LearningPoint{Updates: updates, Loss: c.LossSum / float64(c.Losses), Score: score}
	*c = curve{Points: append(c.Points, point)}
}

// costSoFar returns a network's cost on the validation rows, after only a short run-up.
func costSoFar(s *setup, network *trainer.Network, validation simulate.Window) float64 {
	candidate, err := s.policy(network)
	if err != nil {
		return math.NaN()
	}
	contender := simulate.Running(candidate)
	if s.table != nil {
		contender = simulate.Contender{Start: simulate.Running(s.foresight.replaying(candidate)).Start}
	}
	return costOn(s.world, validation, max(validation.From-runUpRows, 0), contender)
}
