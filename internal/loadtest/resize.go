package loadtest

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tideline/tideline/internal/controller/core"
)

func (t *test) timeout() time.Duration { return time.Duration(t.settings.Target.Timeout) }

func (t *test) read(ctx context.Context) (core.Reading, error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout())
	defer cancel()
	return t.target.Read(ctx)
}

func atRest(r core.Reading) bool {
	return r.Ready == r.Wanted && r.Present == r.Wanted && !r.Resizing && r.Busy == ""
}

func describe(r core.Reading) string {
	return cmp.Or(r.Busy, fmt.Sprintf("%d nodes are wanted and %d ready", r.Wanted, r.Ready))
}

// await reads the target until something holds. Once it has answered, it may fail for as long as its timeout.
func (t *test) await(ctx context.Context, holds func(core.Reading) bool) (core.Reading, error) {
	pause := min(time.Duration(t.settings.Load.Duration)/20, 15*time.Second)
	var answered time.Time
	for {
		now, err := t.read(ctx)
		switch {
		case err == nil && holds(now):
			return now, nil
		case err == nil:
			answered = time.Now()
		case ctx.Err() == nil && time.Since(answered) > t.timeout():
			return now, fmt.Errorf("%s: %w", t.target, err)
		}
		select {
		case <-ctx.Done():
			return now, ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (t *test) awaitRest(ctx context.Context) (core.Reading, error) {
	said := ""
	return t.await(ctx, func(now core.Reading) bool {
		if !atRest(now) && describe(now) != said {
			said = describe(now)
			t.log.Say("waiting, since %s", said)
		}
		return atRest(now)
	})
}

// measureResize resizes under a load that saturates the cluster, which alone can show what capacity is lost.
func (t *test) measureResize(ctx context.Context, job task) (done, error) {
	before, err := t.awaitRest(ctx)
	if err != nil {
		return done{}, err
	}
	if before.Wanted == job.Nodes {
		t.log.Warn("the resize to %d nodes was interrupted, and is not measured", job.Nodes)
		return done{}, nil
	}
	t.say("resizing from %d to %d nodes, under %d a second", before.Wanted, job.Nodes, job.Rate)
	result := done{From: before.Wanted}
	group, ctx := errgroup.WithContext(ctx)
	loading, stopLoad := context.WithCancel(ctx)
	defer stopLoad()
	group.Go(func() error {
		for loading.Err() == nil {
			r, err := t.runLoad(loading, job, len(result.Runs)+1)
			if err != nil {
				return err
			}
			result.Runs = append(result.Runs, r)
		}
		return nil
	})
	group.Go(func() error {
		defer stopLoad()
		return t.resize(ctx, job.Nodes, &result)
	})
	err = group.Wait()
	return result, err
}

// resize notes the times of a resize, and returns once there has been time to see its caches warm up.
func (t *test) resize(ctx context.Context, to int, times *done) error {
	// The key is the same after a kill, so that a target can tell a repeated order.
	key := fmt.Sprintf("record-%s-%d", t.progress.Began.Format("20060102T150405Z"), len(t.progress.Done)+1)
	order := core.Order{Service: "record", Key: key, From: times.From, To: to, Reason: "load_test"}
	times.Ordered = time.Now().UTC()
	ordering, cancel := context.WithTimeout(ctx, t.timeout())
	defer cancel()
	if _, err := t.target.Resize(ordering, order); err != nil {
		return fmt.Errorf("the resize to %d nodes: %w", to, err)
	}
	now, err := t.await(ctx, func(now core.Reading) bool {
		if times.Moved.IsZero() && now.Wanted == to && now.Ready == to && now.Present == to && !now.Resizing {
			times.Moved = time.Now().UTC()
		}
		return now.ShrinkRefused || now.Wanted == to && atRest(now)
	})
	times.Rested = time.Now().UTC()
	switch {
	case err != nil:
		return err
	case now.ShrinkRefused:
		return fmt.Errorf("%s refuses to shrink to %d nodes; set its size back", t.target, to)
	case to < times.From:
		times.Moved = times.Rested
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Duration(t.settings.Load.Duration) / 2):
		return nil
	}
}
