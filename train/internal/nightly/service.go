package nightly

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tideline/tideline/internal/gate"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/progress"
	"github.com/tideline/tideline/internal/store"
	"github.com/tideline/tideline/runtime/placement"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/scaling"
	"github.com/tideline/tideline/train/internal/placejob"
	"github.com/tideline/tideline/train/internal/scalejob"
	"github.com/tideline/tideline/train/internal/task"
)

// service is one job's night. Its Config has its own output folder and log.
type service struct {
	Config
	name     string
	document *job.Document

	shelf   *store.Shelf
	pointer store.Pointer // zero while nothing is in service
	window  task.Window
	damage  error // of the file in service
	night   task.Night

	verdict   gate.Verdict
	scorecard string
	repeated  bool  // an earlier run did this night
	err       error // why it failed
}

func (s *service) pending() bool { return s.verdict.Outcome == "" }

func (s *service) task() string { return strings.ToLower(s.document.Text("task")) }

func (s *service) isPlacement() bool { return s.task() == placement.Task }

// prepare reads the service's store and data. It ends the night if that is done already, or if the data is unfit.
func (s *service) prepare(ctx context.Context) (err error) {
	if err := s.readStore(ctx); err != nil {
		return err
	}
	if s.window.Gate, err = s.document.Gate(); err != nil {
		return err
	}
	newest, err := s.open(s.Now, nil)
	if err != nil {
		return err
	}
	fresh, until := gate.Fresh(newest.Data().Until, s.Now, s.window.Gate), newest.Data().Until
	if fresh.Passed {
		if until, err = s.recall(ctx, newest.Data()); err != nil || !s.pending() {
			return err
		}
	}
	if s.night, err = s.open(until, s.Log); err != nil {
		return err
	}
	data := s.night.Data()
	s.verdict = gate.Verdict{DataUntil: data.Until, Inputs: s.inputs(data), Checks: slices.Concat([]gate.Check{fresh}, s.checkOrder(data.Until), data.Checks)}
	if objections := gate.Objections(s.verdict.Checks); objections != "" {
		return s.finish(gate.Held, "Nothing was trained: "+objections+".", nil)
	}
	return s.markUnfinished()
}

func (s *service) readStore(ctx context.Context) (err error) {
	if s.shelf, err = s.Store.Service(s.name); err != nil {
		return err
	}
	if s.pointer, err = s.shelf.Current(ctx); errors.Is(err, store.ErrEmpty) {
		return nil
	} else if err != nil {
		return err
	}
	data, err := s.shelf.Policy(ctx, s.pointer.Version)
	if errors.Is(err, store.ErrDamaged) {
		// Its controllers run on their last good copy, and a new version is what mends that.
		s.damage = errors.New("its file is damaged")
		return nil
	}
	if err == nil {
		s.window.InService, err = policy.Parse(data)
	}
	if err != nil {
		return fmt.Errorf("the policy in service, %s: %w", s.pointer.Version, err)
	}
	s.window.LearnedUntil = cmp.Or(task.LearnedUntil(s.window.InService), s.pointer.DataUntil)
	return nil
}

// open reads the rolling window that ends by a time.
func (s *service) open(until time.Time, log io.Writer) (task.Night, error) {
	run := task.Run{Document: s.document, Device: s.Device, Threads: s.Threads, Log: progress.New(log), Out: s.Out, Resume: true}
	window := s.window
	window.Until = until
	switch name := s.task(); {
	case name != scaling.Task && name != placement.Task:
		return nil, s.document.Errorf("task is %q; it must be placement or scaling", name)
	case s.document.FromLogs():
		return nil, s.document.Errorf("a job that learns from logs has no simulator for the gate to test it in; use tideline train, and tideline store publish if its estimate convinces you")
	case window.InService != nil && window.InService.Task != name:
		return nil, s.document.Errorf("the store has a %s policy under the name %q; give this job another name", window.InService.Task, s.name)
	case name == placement.Task:
		return placejob.OpenNight(run, window)
	}
	return scalejob.OpenNight(run, window)
}

// checkOrder saves training a policy that the store would refuse.
func (s *service) checkOrder(until time.Time) []gate.Check {
	if !until.Before(s.pointer.DataUntil) {
		return nil
	}
	return []gate.Check{{Name: "in_order", Detail: fmt.Sprintf("the policy in service rests on newer data, up to %s", s.pointer.DataUntil.Format(time.RFC3339))}}
}
