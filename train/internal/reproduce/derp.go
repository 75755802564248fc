package reproduce

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/reproduce/derp"
)

// runDERP trains every agent on both scenarios.
func (l *Lab) runDERP(ctx context.Context) (results *derp.Results, err error) {
	results = new(derp.Results)
	results.Header, err = l.measure(derp.Paper, func() error {
		scenarios, err := derp.Scenarios(l.folder)
		if err != nil {
			return err
		}
		var trials []trial
		for _, s := range scenarios {
			results.References = append(results.References, s.Reference())
			for _, run := range l.derpRuns(s.Name) {
				results.Runs, trials = append(results.Runs, run), append(trials, l.derpTrial(s, run))
			}
		}
		return l.runAll(ctx, derp.Paper, trials)
	})
	for _, run := range results.Runs {
		if run.Seed > 1 {
			run.Nodes = nil // only the first seed is plotted
		}
	}
	return results, err
}

// derpRuns lists what is to be trained on a scenario.
func (l *Lab) derpRuns(scenario string) (runs []*derp.Run) {
	// The networks get as many seeds as fit a quarter of an hour on two cores.
	lengths := []int{2000, 5000, 10_000, 20_000}
	rivalSeeds := 20
	shortSeeds := cmp.Or(l.Seeds, 3)
	longSeeds := cmp.Or(l.Seeds, 2)
	switch {
	case l.Quick:
		lengths, rivalSeeds, shortSeeds, longSeeds = []int{380, 400}, 2, cmp.Or(l.Seeds, 1), cmp.Or(l.Seeds, 1)
	case l.Long:
		lengths = append(lengths, 500_000)
	}
	add := func(agents []string, lengths []int, seeds int) {
		for _, agent := range agents {
			for _, steps := range lengths {
				for seed := range seeds {
					runs = append(runs, &derp.Run{Scenario: scenario, Agent: agent, Steps: steps, Seed: seed + 1})
				}
			}
		}
	}
	add(derp.Rivals, lengths, rivalSeeds)
	firstLong, _ := slices.BinarySearch(lengths, 20_000)
	networks := append(slices.Clone(derp.Networks), derp.Unforgetting)
	add(networks, lengths[:firstLong], shortSeeds)
	add(networks, lengths[firstLong:], longSeeds)
	add([]string{derp.Tideline}, []int{derp.TraceSteps}, longSeeds)
	return runs
}

// derpTrial returns the work that fills in a run.
func (l *Lab) derpTrial(s *derp.Scenario, run *derp.Run) trial {
	if _, deep := algorithms[run.Agent]; deep {
		return trial{
			run.Steps, 2000, func(_ context.Context, tick func() error) error { return trainNetwork(s, run, tick) },
		}
	}
	if run.Agent != derp.Tideline {
		return trial{run.Steps, 8, func(_ context.Context, tick func() error) (err error) {
			run.Score, err = s.TrainRival(run.Agent, run.Steps, run.Seed, tick)
			return err
		}}
	}
	return trial{1, 25e6, func(ctx context.Context, tick func() error) error {
		if err := l.trainTideline(ctx, s, run); err != nil {
			return err
		}
		return tick()
	}}
}

// trainTideline runs the scenario's job, and tests the file that it exports.
func (l *Lab) trainTideline(ctx context.Context, s *derp.Scenario, run *derp.Run) error {
	set := []string{"seed=" + strconv.Itoa(run.Seed)}
	if l.Quick {
		set = append(set, "agent.preset=quick", "agent.updates=100")
	}
	path, err := l.trainPolicy(ctx, s.Job, set...)
	if err != nil {
		return err
	}
	file, err := policy.Load(path)
	if err != nil {
		return err
	}
	exported, err := trainer.OpenPolicy(file)
	if err != nil {
		return err
	}
	run.Score, run.Rule = s.Test(simulate.Running(exported)), scorecard.KindOf(file) == scorecard.ByRule
	return nil
}
