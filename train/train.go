// Package train runs Tideline's jobs: it learns a policy from traces, and scores it
// against the rules that operators run today. It needs cgo and libtorch.
package train

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/tideline/tideline/dataset/prometheus"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/internal/store"
	"github.com/tideline/tideline/internal/store/checkpoint"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/train/internal/task"
	"github.com/tideline/tideline/train/internal/torch"
)

// Options say which job to run, and how.
type Options struct {
	Job     string    // the path of the job file
	Out     string    // the folder for the results
	Set     []string  // KEY=VALUE overrides of the job
	Device  string    // auto (the default), cpu or cuda
	Threads int       // 0 means one for each core; the results do not depend on it
	Resume  bool      // go on from the checkpoint in Out, if there is one
	Log     io.Writer // takes progress and warnings; nil for silence
	// Server is where an assessed table came from, for the controller's file. Its secrets are left out of that.
	Server prometheus.Options
}

// Result describes a finished run, whose files are in the output folder.
type Result struct {
	Summary string // the scorecard as text
}

// plan is what a run reads besides its job and tables, and the names of its results.
type plan struct{ reads, writes []string }

// work is the part of a run that differs between commands.
type work func(run task.Run, kind *task.Kind) (*task.Result, error)

var scoreFiles = []string{task.ScorecardFile, "decisions.parquet", report.FileName}

var trainFiles = append([]string{task.PolicyFile, store.OriginFile}, scoreFiles...)

// Run trains a policy, and writes it with its scorecard. If ctx ends first, it saves a checkpoint
// in the output folder and returns the context's error.
//
// The job may be a fleet. If only some of its services fail, there is a result beside the error.
func Run(ctx context.Context, options Options) (*Result, error) {
	document, err := job.Load(options.Job, nil)
	if err != nil {
		return nil, err
	}
	if document.IsFleet() {
		return options.trainFleet(ctx, document)
	}
	return options.train(ctx, plan{writes: trainFiles}, func(run task.Run, kind *task.Kind) (*task.Result, error) {
		return kind.Train(ctx, run)
	})
}

// Evaluate scores the policy file at path on a job's test window.
func Evaluate(ctx context.Context, path string, options Options) (*Result, error) {
	files := plan{reads: []string{path}, writes: scoreFiles}
	return options.run(ctx, files, func(run task.Run, kind *task.Kind) (*task.Result, error) {
		file, err := policy.Load(path)
		if err != nil {
			return nil, fault.Input("%w", err)
		}
		if file.Task != kind.Task {
			return nil, fault.Input("%s is a %s policy, but the job's task is %s", path, file.Task, kind.Task)
		}
		return task.Interruptible(ctx, func() (*task.Result, error) { return kind.Evaluate(ctx, run, file) })
	})
}

// Sweep trains a scaling job at several multiples of its price of a violation, and writes
// each policy with the frontier of node-hours against violations.
func Sweep(ctx context.Context, factors []float64, options Options) (*Result, error) {
	const maxFactors = 64
	factors = slices.Compact(slices.Sorted(slices.Values(factors)))
	if len(factors) == 0 || len(factors) > maxFactors || !(factors[0] >= 1e-6) || factors[len(factors)-1] > 1e6 {
		return nil, fault.Input("a sweep takes 1 to %d multiples of the price, each from 1e-6 to 1e6", maxFactors)
	}
	files := plan{writes: []string{"sweep.json", "frontier.svg", report.FileName}}
	for _, factor := range factors {
		files.writes = append(files.writes, fmt.Sprintf("policy-x%g.safetensors", factor))
	}
	return options.train(ctx, files, func(run task.Run, kind *task.Kind) (*task.Result, error) {
		if kind.Sweep == nil {
			return nil, run.Document.Errorf("only a scaling job has prices to sweep, and only with a simulator")
		}
		return kind.Sweep(ctx, run, factors)
	})
}

// train is run for work that needs a device and keeps checkpoints, which go once its results are written.
func (o Options) train(ctx context.Context, files plan, work work) (*Result, error) {
	result, err := o.run(ctx, files, func(run task.Run, kind *task.Kind) (*task.Result, error) {
		if err := checkDevice(o.Device); err != nil {
			return nil, err
		}
		run.Device = chooseDevice(o.Device, workloadOf(run.Threads, run.Document), run.Log)
		run.Out = o.Out
		run.Resume = o.Resume
		return work(run, kind)
	})
	if err != nil {
		return nil, err
	}
	return result, checkpoint.Clear(o.Out)
}

func (o Options) run(ctx context.Context, files plan, work work) (*Result, error) {
	threads, err := settleThreads(o.Out, o.Threads)
	if err != nil {
		return nil, err
	}
	document, err := job.Load(o.Job, o.Set)
	if err != nil {
		return nil, err
	}
	kind, err := kindOf(document)
	if err != nil {
		return nil, err
	}
	if err := output.Check(o.Out); err != nil {
		return nil, err
	}
	jobID, err := store.JobID(document.Text("name"), o.Job)
	if err != nil {
		return nil, err
	}
	var tables store.Tables
	defer tables.Close()
	inputs, err := tables.Fetch(ctx, document)
	if err != nil {
		return nil, err
	}
	folder := output.Folder{Path: o.Out, Inputs: slices.Concat(inputs, files.reads, []string{o.Job})}
	if err := folder.Allow(files.writes...); err != nil {
		return nil, err
	}
	run := task.Run{Document: document, Device: torch.CPU, Threads: threads, Log: progress.New(o.Log)}
	result, err := work(run, kind)
	if err != nil {
		return nil, err
	}
	if err := folder.Write(append(result.Files, result.Report.File())...); err != nil {
		return nil, err
	}
	if slices.Contains(files.writes, store.OriginFile) {
		if err := store.SaveOrigin(folder, jobID); err != nil {
			return nil, err
		}
	}
	return &Result{result.Summary}, nil
}

// settleThreads checks the two options that every kind of run has, and returns the number of threads to use.
func settleThreads(out string, threads int) (int, error) {
	if out == "" || threads < 0 {
		return 0, fault.Input("give a folder for the results, and a number of threads that is not negative")
	}
	return cmp.Or(threads, runtime.GOMAXPROCS(0)), nil
}
