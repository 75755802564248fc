package train

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/internal/store"
	"github.com/tideline/tideline/internal/store/checkpoint"
	"github.com/tideline/tideline/train/internal/fleet"
	"github.com/tideline/tideline/train/internal/task"
	"github.com/tideline/tideline/train/internal/torch"
)

// service is one job of a fleet that is trained once, with no gate.
type service struct {
	name     string
	document *job.Document
	kind     *task.Kind
	folder   output.Folder
	log      *progress.Log  // once it has begun
	inferred map[string]any // the keys that the job left to its data
	err      error          // why it failed
}

// trainFleet is Run for a fleet.
func (o Options) trainFleet(ctx context.Context, document *job.Document) (*Result, error) {
	file, err := document.Fleet(o.Set)
	if err != nil {
		return nil, err
	}
	var tables store.Tables
	defer tables.Close()
	folder := output.Folder{Path: o.Out, Inputs: []string{o.Job}}
	services, err := o.openFleet(ctx, file, &tables, folder)
	if err != nil {
		return nil, err
	}
	if err := o.trainServices(ctx, services); err != nil {
		return nil, err
	}
	lines := o.indexLines(services)
	if err := folder.Write(report.Index(lines)); err != nil {
		return nil, err
	}
	return &Result{fleet.Summary(lines)}, firstFailure(services)
}

// openFleet makes each service's table ready to be read. A service that cannot be opened has its error.
func (o Options) openFleet(
	ctx context.Context, file *job.Fleet, tables *store.Tables, folder output.Folder,
) ([]*service, error) {
	if _, err := settleThreads(o.Out, o.Threads); err != nil {
		return nil, err
	}
	if err := cmp.Or(output.Check(o.Out), folder.Allow(report.IndexName)); err != nil {
		return nil, err
	}
	jobs, err := fleet.Jobs(ctx, file, fleet.Whole, tables, progress.New(o.Log))
	if err != nil {
		return nil, err
	}
	var services []*service
	for _, document := range jobs {
		s := &service{name: document.Text("name"), document: document}
		inputs, unfetched := tables.Fetch(ctx, document)
		s.folder = output.Folder{
			Path: filepath.Join(o.Out, fleet.Folder(s.name)), Inputs: slices.Concat(inputs, folder.Inputs),
		}
		s.kind, err = kindOf(document)
		s.err = cmp.Or(err, unfetched, s.folder.Allow(trainFiles...))
		services = append(services, s)
	}
	return services, nil
}

// trainServices gives each thread of the CPU one service at a time, so that memory does not grow with the fleet.
func (o Options) trainServices(ctx context.Context, services []*service) error {
	out := &lockedWriter{out: cmp.Or(o.Log, io.Discard)}
	log := progress.New(out)
	threads, _ := settleThreads(o.Out, o.Threads) // openFleet has checked them
	if err := checkDevice(o.Device); err != nil {
		return err
	}
	var jobs []*job.Document
	for _, s := range services {
		jobs = append(jobs, s.document)
	}
	device := chooseDevice(o.Device, workloadOf(threads, jobs...), log)
	log.Start("", 0).Close() // says which device

	runOf := func(s *service, threads int) task.Run {
		s.log = progress.New(nil)
		return task.Run{
			Document: s.document, Device: device, Threads: threads, Log: s.log, Out: s.folder.Path, Resume: o.Resume,
		}
	}
	var done atomic.Int64
	finish := func(s *service) {
		own := progress.New(fleet.Prefixed(out, s.name))
		for _, warning := range s.log.Warnings() {
			own.Warn("%s", warning)
		}
		own.Say("finished, %d of %d", done.Add(1), len(services))
	}
	if device != torch.CPU {
		trainInBatches(ctx, services, func(s *service) task.Run { return runOf(s, threads) }, finish)
	}
	work := func(s *service, threads int) {
		run := runOf(s, threads)
		if s.err == nil && ctx.Err() == nil {
			s.conclude(s.kind.Train(ctx, run))
		}
		if ctx.Err() == nil {
			finish(s)
		}
	}
	var group errgroup.Group
	group.SetLimit(threads)
	for _, s := range services {
		switch {
		case s.log != nil: // it was in a batch
		case s.err == nil && s.kind.TrainTogether == nil:
			work(s, threads) // this kind takes every thread, and much memory
		default:
			group.Go(func() error {
				work(s, max(threads/len(services), 1))
				return nil
			})
		}
	}
	_ = group.Wait() // each service has its error
	return ctx.Err()
}

// conclude writes a service's results, or keeps its error.
func (s *service) conclude(result *task.Result, err error) {
	if err == nil {
		s.inferred = result.Inferred
		err = s.folder.Write(append(result.Files, result.Report.File())...)
	}
	if err == nil {
		// The job has a name, so an earlier policy's origin no longer applies.
		err = cmp.Or(s.folder.Remove(store.OriginFile), checkpoint.Clear(s.folder.Path))
	}
	s.err = err
}

func (o Options) indexLines(services []*service) (lines []report.Service) {
	for _, s := range services {
		if s.err != nil {
			lines = append(lines, report.Service{Name: s.name, Failure: s.document.Plain(s.err)})
		} else {
			lines = append(lines, fleet.Line(o.Out, s.name))
		}
	}
	return lines
}

func firstFailure(services []*service) error {
	failed := slices.DeleteFunc(slices.Clone(services), func(s *service) bool { return s.err == nil })
	if len(failed) == 0 {
		return nil
	}
	first := failed[0]
	return fmt.Errorf("%d of %d services failed; for %q: %w", len(failed), len(services), first.name, plain{first})
}

// plain is a service's error without the paths that mean nothing to the user.
type plain struct{ *service }

func (p plain) Error() string { return p.document.Plain(p.err) }
func (p plain) Unwrap() error { return p.err }
