package scalejob

import (
	"context"
	"slices"

	"github.com/tideline/tideline/train/internal/forecaster"
)

// mostShared bounds the worlds that are fine-tuned at once on a GPU: their examples take up to 4 GB.
const mostShared = 256

// fineTune gives each world that plans a forecaster of its own.
// With share, all that take as many updates are one population, as suits a GPU.
func fineTune(ctx context.Context, populations []*population, threads int, share bool) {
	tasks := map[*population][]*forecaster.Task{}
	for _, p := range populations {
		tasks[p] = make([]*forecaster.Task, len(p.worlds))
	}
	eachWorld(populations, threads, func(p *population, world int) error {
		settings, s := p.problem.job, p.setups[world]
		if settings.Agent.FineTune == 0 {
			return nil
		}
		if world == 0 {
			p.problem.run.Log.Say("fine-tuning the forecaster, and tuning the planner")
		}
		own := forecaster.NewTask(&s.spec, s.rules.signal, recentOf(p.problem.windows.earlier).From,
			uint64(settings.Seed))
		if share {
			tasks[p][world] = own
			return nil
		}
		return tuneTogether(ctx, []tuning{{p, s, own}})
	})

	byUpdates := map[int][]tuning{}
	for _, p := range populations {
		for world, own := range tasks[p] {
			if updates := p.problem.job.Agent.FineTune; own != nil {
				byUpdates[updates] = append(byUpdates[updates], tuning{p, p.setups[world], own})
			}
		}
	}
	for _, alike := range byUpdates {
		for batch := range slices.Chunk(alike, mostShared) {
			err := tuneTogether(ctx, batch)
			for _, t := range batch {
				t.population.fail(err)
			}
		}
	}
}

// tuning is one world's part in a batch.
type tuning struct {
	population *population
	setup      *setup
	task       *forecaster.Task
}

func tuneTogether(ctx context.Context, batch []tuning) error {
	var tasks []*forecaster.Task
	for _, t := range batch {
		tasks = append(tasks, t.task)
	}
	first := batch[0].population.problem
	all, err := forecaster.FineTune(ctx, first.run.Device, tasks, first.job.Agent.FineTune)
	if err != nil {
		return err
	}
	for i, t := range batch {
		t.setup.foresight.tuned = all[i]
	}
	return nil
}
