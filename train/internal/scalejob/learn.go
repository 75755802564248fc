package scalejob

import (
	"context"

	"github.com/tideline/tideline/internal/progress"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/train/internal/dqn"
)

// How a free walk is learned from.
const (
	centring    = 0.95
	weightDecay = 0.1
	freeEpsilon = 0.1
	// reuse is how often, on average, a transition is drawn from the replay.
	reuse = 8
)

// learn trains a network for each lesson, as one population.
func (p *problem) learn(ctx context.Context, lessons []*lesson) ([]*policy.Network, error) {
	bar := p.Log.Start("training", len(lessons)*p.job.Agent.Updates)
	defer bar.Close()
	networks := make([]*policy.Network, len(lessons))
	err := dqn.InShards(ctx, len(lessons), p.Device, p.Threads, func(ctx context.Context, from, to int) error {
		learned, err := p.learnShard(ctx, lessons[from:to], bar)
		copy(networks[from:], learned)
		return err
	})
	return networks, err
}

func (p *problem) learnShard(ctx context.Context, lessons []*lesson, bar *progress.Task) ([]*policy.Network, error) {
	agent, first := &p.job.Agent, lessons[0]
	config := dqn.Config{
		Algorithm: dqn.Algorithm(agent.Algorithm), Optimiser: dqn.Optimiser(agent.Optimiser), Device: p.Device,
		Inputs: len(first.features), Hidden: agent.Hidden, Outputs: len(first.spec.Actions),
		Batch: agent.Batch, Replay: agent.Replay, TargetEvery: agent.TargetEvery,
	}
	// The paper takes one step and makes one update, at a constant rate.
	updatesPerRound, stepsPerRound := 1, 1
	if first.free {
		config.Branches, config.Centring, config.WeightDecay = first.branches, centring, weightDecay
		updatesPerRound, stepsPerRound = 100, 100*agent.Batch/reuse+1
	}
	var walkers []*walker
	for _, l := range lessons {
		config.Members, walkers = append(config.Members, l.member(agent.Inputs == "raw")), append(walkers, newWalker(l))
	}
	learner, err := dqn.New(config)
	if err != nil {
		return nil, p.Document.Errorf("agent: %w", err)
	}
	defer learner.Close()

	var networks []*policy.Network
	for done, steps := 0, agent.WarmUp; done < agent.Updates; done, steps = done+updatesPerRound, stepsPerRound {
		share := float64(done) / float64(agent.Updates)
		epsilon, rate := dqn.Epsilon(share), agent.LearningRate
		if first.free {
			epsilon, rate = freeEpsilon, rate*(1-share)
		}
		for member, w := range walkers {
			for range steps {
				if err := learner.Add(member, w.next(epsilon)); err != nil {
					return nil, err
				}
			}
		}
		count := min(updatesPerRound, agent.Updates-done)
		if err := learner.Update(count, rate); err != nil {
			return nil, err
		}
		if networks, err = learner.Networks(); err != nil {
			return nil, err
		}
		for member, w := range walkers {
			w.follow(networks[member])
		}
		bar.Add(count * len(lessons))
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return networks, nil
}
