package placejob

import (
	"context"

	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/placement/tenancy"
	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/task"
)

// Train learns a job's policy, freezes it, and scores the frozen file.
func Train(ctx context.Context, run task.Run) (*task.Result, error) {
	p, err := task.Interruptible(ctx, func() (*problem, error) { return load(run) })
	if err != nil {
		return nil, err
	}
	t, err := p.train(ctx)
	if err != nil {
		return nil, err
	}
	result, _, err := p.result(ctx, t)
	return result, err
}

// trained is a frozen policy, with how it came about.
type trained struct {
	data       []byte
	file       *policy.File
	validation *tenancy.Validation
	learning   []report.LearningPoint
	unpaid     *trainer.PlacementPolicy // the best member, if the file has the search alone
}

// train learns the population, and freezes its best member, or the search alone if no member pays.
func (p *problem) train(ctx context.Context) (trained, error) {
	members, err := newPopulation(p)
	if err != nil {
		return trained{}, err
	}
	if err := p.makeForecast(ctx, members.checkpoints); err != nil {
		return trained{}, err
	}
	networks, curve, err := members.learn(ctx)
	if err != nil {
		return trained{}, err
	}
	standings, err := members.validate(ctx, networks)
	if err != nil {
		return trained{}, err
	}
	standings, search := standings[:len(networks)], standings[len(networks)]
	best := bestMember(standings, search)
	var t trained
	// The paper's reward is chosen to study what it learns.
	if standings[best].pays(search) || p.job.Agent.Reward == "paper" {
		t, err = p.freeze(networks[best], p.search())
	} else if t, err = p.freezeSearch(p.search()); err == nil {
		t.unpaid, err = trainer.NewPlacementPolicy(networks[best], p.search())
	}
	t.validation = &tenancy.Validation{From: stamp(members.validFrom), Reserve: p.forecast.Reserve}
	for _, member := range standings {
		t.validation.Scores = append(t.validation.Scores, member.Score)
		t.validation.Refused = append(t.validation.Refused, member.Refused)
	}
	t.learning = curve
	return t, err
}

// result scores a trained file, and returns it among the run's files.
func (p *problem) result(ctx context.Context, t trained) (*task.Result, *tenancy.Scorecard, error) {
	result, card, err := p.score(ctx, t)
	if err != nil {
		return nil, nil, err
	}
	result.Files = append(result.Files, output.Bytes(task.PolicyFile, t.data))
	result.Report.Learning = t.learning
	result.Report.ScoreName = "Elasticity after migrations, on random trees"
	return result, card, nil
}

// freezeSearch returns the file of a search alone. The format wants a network, so it gets one that is never asked.
func (p *problem) freezeSearch(search trainer.Search) (trained, error) {
	zero := []float32{0}
	flat, err := trainer.NewNetwork(zero, []float32{1}, []trainer.Layer{{Weights: zero, Bias: zero}})
	if err != nil {
		return trained{}, err
	}
	search.NoNetwork = true
	return p.freeze(flat, search)
}

// freeze returns the file of a network and its search, as bytes and as the runtime reads them back.
func (p *problem) freeze(network *trainer.Network, search trainer.Search) (t trained, err error) {
	chosen, err := trainer.NewPlacementPolicy(network, search)
	if err != nil {
		return t, err
	}
	hashes := map[string]string{"tenants": hashOfTrace(p.earlier), "datacenter": hashOfTree(p.setting.Nodes)}
	settings := *p.job
	settings.Tenants.TestFrom = stamp(p.testFrom)
	provenance, err := task.Provenance(settings.Common, settings, hashes)
	if err != nil {
		return t, err
	}
	file, err := chosen.File(append(samples(), familiarSample(search.Forecast)), sampleMigrations, provenance)
	if err != nil {
		return t, err
	}
	t.data, t.file, err = task.Freeze(file)
	return t, err
}
