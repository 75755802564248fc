package scalejob

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/internal/scaling/rival"
	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/task"
)

// Sweep learns a policy for each multiple of the price of a violation, all as one population.
func Sweep(ctx context.Context, run task.Run, factors []float64) (*task.Result, error) {
	p, err := load(run)
	if err != nil {
		return nil, err
	}
	priced := make([]*problem, len(factors))
	worlds := make([]*simulate.World, len(factors))
	for i, factor := range factors {
		priced[i] = p.repriced(factor)
		worlds[i] = &priced[i].world
	}
	all := newPopulation(p, worlds)
	learn(ctx, []*population{all}, p.onGPU())
	if all.err != nil {
		return nil, all.err
	}

	frontier := &scorecard.Frontier{
		Header: scorecard.SweepHeader, Name: p.job.Name, Test: p.describeTest(), Objective: p.job.Objective,
		Warnings: run.Log.Warnings(), GivesPrices: p.job.Prices.NodeHour > 0,
	}
	var files []output.File
	var policies []*policy.File
	for i, c := range all.choices {
		point, e, err := priced[i].frontierPoint(c, factors[i])
		if err != nil {
			return nil, err
		}
		frontier.Points = append(frontier.Points, point)
		files = append(files, output.Bytes(point.File, e.data))
		policies = append(policies, e.file)
	}
	frontier.Recommend()

	featured := frontier.Featured()
	i := slices.Index(factors, featured.Factor)
	scored, err := priced[i].scoreChoice(all.choices[i], policies[i])
	if err != nil {
		return nil, err
	}
	files = append(files, output.JSON("sweep.json", frontier), output.File{
		Name: "frontier.svg", Write: frontier.WriteSVG,
	})
	page := report.Sweep(frontier, featured, scored.Report)
	return &task.Result{Summary: frontier.String(), Report: page, Files: files}, nil
}

// repriced returns the problem with the price of each violation of its objective multiplied by a factor.
func (p *problem) repriced(factor float64) *problem {
	priced := *p
	priced.world.Aim = simulate.Aim{} // a sweep shows what each price gives
	objective, prices := p.job.Objective, &priced.world.Spec.Prices
	if objective.LimitsRows() {
		// Without a price of its own, a slow row starts at that of the initial cluster.
		prices.SlowRow = factor * cmp.Or(prices.SlowRow, prices.Node*float64(p.world.Spec.InitialNodes))
	}
	if !objective.LimitsRows() || objective.UnservedShare > 0 {
		prices.Unserved *= factor
	}
	return &priced
}

// frontierPoint exports the policy of one price, and scores the file against the two tuned rules.
func (p *problem) frontierPoint(c choice, factor float64) (scorecard.Point, exported, error) {
	world, objective := &p.world, p.job.Objective
	settings := *p.job
	settings.Reward = job.RewardOf(world.Spec.Prices)
	e, err := p.export(c.policy, &settings)
	if err != nil {
		return scorecard.Point{}, e, err
	}
	loaded, err := trainer.OpenPolicy(e.file)
	if err != nil {
		return scorecard.Point{}, e, err
	}
	learned := world.Follow(p.windows.test, simulate.Running(loaded), nil)
	against := func(other rival.Rival) scorecard.Score {
		return scorecard.NewRivalScore(world, objective, world.Follow(p.windows.test, other.Contender, nil), learned)
	}
	return scorecard.Point{
		Factor: factor, Reward: settings.Reward,
		File: fmt.Sprintf("policy-x%g.safetensors", factor), Kind: scorecard.KindOf(e.file),
		Earlier: scorecard.NewScore(world, objective, world.Run(p.windows.earlier, simulate.Running(loaded), nil)),
		Policies: map[string]scorecard.Score{
			scorecard.Learned:    scorecard.NewScore(world, objective, learned.Totals),
			scorecard.HPATuned:   against(rival.HPA(world, c.rules.hpa)),
			scorecard.Predictive: against(rival.Predictive(world, c.rules.predictive, c.rules.forecast)),
		},
	}, e, nil
}
