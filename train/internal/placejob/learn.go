package placejob

import (
	"context"
	"math/rand/v2"

	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/internal/tenancy"
	"github.com/tideline/tideline/runtime/placement"
	"github.com/tideline/tideline/train/internal/dqn"
)

const (
	// Training alternates between acting and updating this many times.
	maxRounds   = 20
	maxReplay   = 40_000
	targetEvery = 100
	centring    = 0.8
)

// learn trains the population, and returns each member as a policy.
func (p *problem) learn(ctx context.Context, training tenancy.Trace) ([]*placement.Policy, error) {
	agent := p.job.Agent
	members, rounds := make([]*placement.Policy, agent.Members), min(maxRounds, agent.Updates)
	progress := p.Log.Start("learning", rounds*len(members))
	defer progress.Close()
	return members, dqn.InShards(ctx, len(members), p.Device, p.Threads, func(ctx context.Context, from, to int) error {
		a, err := p.newActor(training, from, to)
		if err != nil {
			return err
		}
		defer a.learner.Close()
		shard := members[from:to]
		for round := range rounds {
			// The members take turns to act, and all learn from what any of them did.
			if err := a.collect(ctx, shard[round%len(shard)], 1+agent.Decisions/rounds); err != nil {
				return p.blame(err)
			}
			if a.recorded == 0 {
				return p.Document.Errorf("the trace offers no choice to learn from: no VM fits the data center, or the job leaves nothing to decide")
			}
			if err := a.learner.Update(agent.Updates/rounds, agent.LearningRate*float64(rounds-round)/float64(rounds)); err != nil {
				return err
			}
			networks, err := a.learner.Networks()
			for i := 0; err == nil && i < len(shard); i++ {
				shard[i], err = placement.NewPolicy(networks[i], p.search())
			}
			if err != nil {
				return err
			}
			progress.Add(len(shard))
		}
		return nil
	})
}

// newActor returns an actor, with a learner, for a range of the members.
func (p *problem) newActor(training tenancy.Trace, from, to int) (*actor, error) {
	agent := p.job.Agent
	a := &actor{problem: p, training: training, random: rand.New(rand.NewPCG(uint64(p.job.Seed), uint64(1+from)))}
	config := dqn.Config{
		Algorithm: dqn.Algorithm(agent.Algorithm), Optimiser: dqn.Adam, Device: p.Device,
		Inputs: len(featureNames), Hidden: agent.Hidden, Outputs: 1,
		Rows: branches, Branches: branches, NextRows: placement.MaxCandidates,
		Batch: agent.Batch, Replay: min(agent.Decisions, maxReplay), TargetEvery: targetEvery, Centring: centring,
	}
	for member := from; member < to; member++ {
		config.Members = append(config.Members, dqn.Member{Seed: a.random.Uint64()})
		if agent.Reward == "paper" {
			a.rewards = append(a.rewards, paperReward(agent.Discount))
		} else {
			a.rewards = append(a.rewards, shapedReward(member, agent.Discount))
		}
	}
	var err error
	if a.learner, err = dqn.New(config); err != nil {
		return nil, fault.Input("agent: %w", err)
	}
	return a, nil
}
