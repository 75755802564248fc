package dqn

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/tideline/tideline/train/internal/torch"
)

// cpuShard is the most members that share a learner on the CPU. More would not fit
// a core's cache. The split depends on the population alone, never on the threads,
// so that their number cannot change a policy's bytes.
const cpuShard = 4

// InShards calls train for consecutive ranges of a population's members, each of which
// should get a Learner of its own: one range on a GPU, several at once on the CPU.
func InShards(ctx context.Context, members int, device torch.Device, threads int, train func(ctx context.Context, from, to int) error) error {
	size := members
	if device == torch.CPU {
		size = min(cpuShard, (members+1)/2)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(threads, 1))
	for from := 0; from < members; from += size {
		group.Go(func() error { return train(ctx, from, min(from+size, members)) })
	}
	return group.Wait()
}
