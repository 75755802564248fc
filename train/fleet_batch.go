package train

import (
	"context"
	"slices"

	"github.com/tideline/tideline/train/internal/task"
)

// trainInBatches trains the services of each kind that can as one population, as suits a GPU.
func trainInBatches(ctx context.Context, services []*service, runOf func(*service) task.Run, done func(*service)) {
	byKind := map[*task.Kind][]*service{}
	for _, s := range services {
		if s.err == nil && s.kind.TrainTogether != nil {
			byKind[s.kind] = append(byKind[s.kind], s)
		}
	}
	for kind, own := range byKind {
		for batch := range slices.Chunk(own, task.GPUBatch) {
			var runs []task.Run
			for _, s := range batch {
				runs = append(runs, runOf(s))
			}
			results, errs := kind.TrainTogether(ctx, runs)
			if ctx.Err() != nil {
				return
			}
			for i, s := range batch {
				s.conclude(results[i], errs[i])
				done(s)
			}
		}
	}
}
