// Package nightly runs a night for one service or a fleet: it trains on each rolling window, puts each
// candidate through the gate, and publishes those that pass. docs/nightly.md states its rules.
package nightly

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/store"
	"github.com/tideline/tideline/train/internal/fleet"
	"github.com/tideline/tideline/train/internal/task"
	"github.com/tideline/tideline/train/internal/torch"
)

// Config is one run of the nightly job.
type Config struct {
	Job      string // the path of a job or a fleet
	Set      []string
	KindOf   func(*job.Document) (*task.Kind, error)
	Out      string
	Textfile string
	Store    *store.Store
	Key      ed25519.PrivateKey // nil publishes unsigned files
	Unsigned bool               // those may follow signed ones
	Now      time.Time          // the night's date: later rows are left out, and the data's age counts from it

	Shard        fleet.Shard
	ChooseDevice func([]*job.Document) torch.Device
	Device       torch.Device // Run fills it in
	Threads      int
	Log          io.Writer
}

// Run returns the summary for the terminal. The error is that of the worst outcome among the services;
// with fault.ErrHeld there is a summary too.
func Run(ctx context.Context, config Config) (summary string, err error) {
	var tables store.Tables
	defer tables.Close()
	own, err := config.loadRoster(ctx, &tables)
	if err == nil && !own.single {
		err = output.Report.Allow(config.indexPath(), config.Job)
	}
	if err != nil {
		config.ReportFailure()
		return "", err
	}
	var jobs []*job.Document
	for _, s := range own.services {
		jobs = append(jobs, s.document)
	}
	config.Device = config.ChooseDevice(jobs)
	for _, s := range own.services {
		s.config.Device = config.Device
	}
	for batch := range slices.Chunk(own.services, config.batchSize()) {
		config.each(batch, func(s *service) error { return s.open(ctx) })
		config.each(batch, func(s *service) error { return s.prepare(ctx) })
		trainTogether(ctx, batch)
		config.each(batch, func(s *service) error { return s.decide(ctx) })
		if ctx.Err() != nil {
			return "", errors.Join(errStopped, config.writeMetrics(own.services))
		}
	}
	return config.conclude(own)
}

// trainTogether trains the pending nights, kind by kind. Those of a kind that trains alone are left to decide.
func trainTogether(ctx context.Context, services []*service) {
	nights := map[*task.Kind][]task.Night{}
	for _, s := range services {
		if s.pending() && !s.trainsAlone() {
			nights[s.kind] = append(nights[s.kind], s.night)
		}
	}
	for kind, own := range nights {
		kind.TrainNights(ctx, own)
	}
}

// batchSize is how many services are in memory, and train together, before any of them is published.
func (c Config) batchSize() int {
	if c.Device == torch.CPU {
		return 4 * c.Threads
	}
	return task.GPUBatch
}

// each takes every pending service through a stage. An error ends that service's night alone.
func (c Config) each(services []*service, stage func(*service) error) {
	var group errgroup.Group
	group.SetLimit(c.Threads)
	for _, s := range services {
		work := func() error {
			if err := stage(s); err != nil {
				s.fail(err)
			}
			return nil
		}
		switch {
		case !s.pending():
		case s.trainsAlone():
			_ = work()
		default:
			group.Go(work)
		}
	}
	_ = group.Wait()
}
