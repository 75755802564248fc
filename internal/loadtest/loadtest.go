package loadtest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/cli/output"
	display "github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/controller/target"
	"github.com/tideline/tideline/internal/scaling/cluster"
)

// Options say what to run.
type Options struct {
	Path, Out string
	Set       []string
	Log       *display.Log
}

// test is a load test under way.
type test struct {
	settings *settings
	out      string
	log      *display.Log
	target   target.Target
	progress *progress
}

// Run makes the recordings, or goes on with those that a folder has, and returns a summary.
func Run(ctx context.Context, options Options) (string, error) {
	s, err := readSettings(options.Path, options.Set, options.Out)
	if err != nil {
		return "", err
	}
	t := &test{settings: s, out: options.Out, log: options.Log}
	t.target, err = target.New(s.Target)
	if err != nil {
		return "", err
	}
	unlock, err := t.takeFolder()
	if err != nil {
		return "", err
	}
	defer unlock()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if sequencer, ok := t.target.(target.Sequencer); ok {
		go sequencer.Run(ctx, func(step string) { t.log.Say("  %s", step) }, func(err error) {
			if err != nil {
				t.log.Say("  %v", err)
			}
		})
	}
	if err := t.begin(ctx); err != nil {
		return "", err
	}
	for _, next := range t.progress.Plan[len(t.progress.Done):] {
		perform := t.measureRate
		if next.Resize {
			perform = t.measureResize
		}
		result, err := perform(ctx, next)
		if err != nil {
			return "", err
		}
		t.progress.Done = append(t.progress.Done, result)
		if err := t.progress.save(t.out); err != nil {
			return "", err
		}
	}
	return t.writeResults(ctx)
}

func (t *test) takeFolder() (unlock func(), err error) {
	if err := (output.Folder{Path: t.out}).Allow(recordingsFile, cluster.ResizesFile, progressFile); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(t.out, logFolder), 0o755); err != nil {
		return nil, fault.Input("--out: %w", err)
	}
	lock := flock.New(filepath.Join(t.out, ".lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fault.Input("another load test is using %s", t.out)
	}
	return func() { _ = lock.Unlock() }, nil
}

// begin takes up the folder's progress, or makes the plan.
func (t *test) begin(ctx context.Context) (err error) {
	t.progress, err = loadProgress(t.out)
	if err != nil {
		return err
	}
	if t.progress != nil {
		if err := t.progress.continues(t.settings, t.target.String()); err != nil {
			return fault.Input("%s: %w", t.out, err)
		}
		t.log.Say("going on after %d of %d steps", len(t.progress.Done), len(t.progress.Plan))
		return nil
	}
	found, err := t.awaitRest(ctx)
	if err != nil {
		return err
	}
	if smallest := t.settings.Sizes[0]; smallest < min(found.Fewest, found.Wanted) {
		return fault.Input("the cluster cannot shrink to %d nodes: %s", smallest, found.WhyNoFewer)
	}
	t.progress = &progress{
		Mark: progressMark, Target: t.target.String(), Began: time.Now().UTC(),
		Found: found.Wanted, Plan: t.settings.plan(found.Wanted),
	}
	return t.progress.save(t.out)
}

func (t *test) say(format string, args ...any) {
	t.log.Say("%d/%d  %s", len(t.progress.Done)+1, len(t.progress.Plan), fmt.Sprintf(format, args...))
}

// measureRate makes sure of the size before and after, since a run on another would spoil the model in silence.
func (t *test) measureRate(ctx context.Context, job task) (done, error) {
	if err := t.confirmSize(ctx, job.Nodes); err != nil {
		return done{}, err
	}
	r, err := t.runLoad(ctx, job, 1)
	if err != nil {
		return done{}, err
	}
	if ctx.Err() != nil {
		return done{}, ctx.Err()
	}
	rows, err := t.rows(ctx, job, r)
	if err != nil {
		return done{}, fmt.Errorf("the load command's output: %w", err)
	}
	t.say("%d nodes served %.0f of %d a second", job.Nodes, meanThroughput(warm(rows)), job.Rate)
	return done{Runs: []run{r}}, t.confirmSize(ctx, job.Nodes)
}

func (t *test) confirmSize(ctx context.Context, nodes int) error {
	now, err := t.read(ctx)
	if err == nil && (now.Wanted != nodes || !atRest(now)) {
		err = fmt.Errorf("the cluster should be at rest at %d nodes, but %s; mend that, and run this again",
			nodes, describe(now))
	}
	return err
}
