// Package loop is the one training loop: collect transitions, update the networks, review them, save a checkpoint.
//
// A kind of job splits its population into shards, and gives each an Actor that supplies the transitions and
// the schedule. The loop does the rest: learners, threads, progress, resuming, interruption and failure.
package loop

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tideline/tideline/train/internal/dqn"
)

// Actor is the part of training that differs between kinds of job. It acts for one shard, whose members count from 0.
type Actor interface {
	// State returns a pointer to all that a checkpoint must hold beside the learner, in a form that encoding/gob takes.
	// Keep it up to date: the loop saves it between steps.
	// To resume, it is loaded before Start and again before Resume.
	State() any
	// Progress returns the updates that each member has had, and whether training is over.
	// From then on the learner is no longer saved, so the state must hold the networks.
	Progress() (updates int, finished bool)
	// Start gets ready to act, and returns the members for a new learner. A finished shard is never started.
	Start() ([]dqn.Member, error)
	// Resume follows Start where there was a checkpoint. The networks are those of the restored learner.
	Resume(ctx context.Context, networks dqn.Learned) error
	// Collect adds any transitions that are due, and returns the updates to make next.
	// The loop can only stop and save between steps, so each should be short.
	Collect(ctx context.Context, add AddFunc) (Step, error)
	// Review takes in the outcome of a step that had updates. No member has diverged.
	Review(step Step, standings []dqn.Standing) error
}

// AddFunc copies a transition into a member's replay. A member with a table has none.
type AddFunc func(member int, transition dqn.Transition) error

// Step is some updates at one learning rate. It has none while an actor is still collecting.
type Step struct {
	Updates int
	Rate    float64
}

// learner is a dqn.Learner or, where the members bring tables, a dqn.TableLearner.
type learner interface {
	Update(count int, learningRate float64) error
	Standings() ([]dqn.Standing, error)
	Save(w io.Writer, from, to int) error
	Restore(r io.Reader, from, to int) error
	Close()
}

func newLearner(config dqn.Config) (learner, error) {
	if config.Members[0].Table != nil {
		return dqn.NewTableLearner(config)
	}
	return dqn.New(config)
}

// seat is a shard's place in a learner.
type seat struct {
	Shard
	tracker *tracker // of its job
	saved   bool     // an earlier run left a checkpoint
	first   int      // among the learner's members
}

// group is the shards that share one learner. They have the same schedule, and have got equally far.
type group struct {
	seats   []*seat // those whose jobs have not failed
	learner learner
	threads int // for collecting
}

// train takes a group to the end. A shard's own failure ends its job alone; the error returned ends them all.
func (g *group) train(ctx context.Context) error {
	if err := g.start(ctx); err != nil || g.learner == nil {
		return err
	}
	defer g.learner.Close()
	pace := g.seats[0].tracker.job.Checkpoints.Pace()
	for !g.finished() {
		step, err := g.collect(ctx)
		if err != nil {
			return err
		}
		if err := g.update(step); err != nil {
			return err
		}
		if g.finished() {
			break
		}
		if err := pace.Keep(ctx, g.save); err != nil {
			return err
		}
	}
	return g.save()
}

// finished reports whether no shard has work left, as when every job has failed.
func (g *group) finished() bool {
	return !slices.ContainsFunc(g.seats, func(s *seat) bool {
		_, finished := s.Actor.Progress()
		return !finished
	})
}

// start makes the learner, and restores it from any checkpoints. It leaves none if every job has failed.
func (g *group) start(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	config := g.seats[0].tracker.job.Config
	config.Members = nil
	g.each(func(s *seat) error {
		s.tracker.advance(0)
		members, err := s.Actor.Start()
		s.first = len(config.Members)
		config.Members = append(config.Members, members...)
		return err
	})
	if len(g.seats) == 0 {
		return nil
	}
	learner, err := newLearner(config)
	if err != nil {
		g.each(func(s *seat) error { return s.tracker.job.Run.Document.Errorf("agent: %w", err) })
		return nil //nolint:nilerr // each job now has it, under its own name
	}
	g.learner = learner
	if g.seats[0].saved {
		err = g.restore(ctx)
	}
	if err == nil && g.members() == len(config.Members) {
		return nil
	}
	learner.Close()
	g.learner = nil
	if err != nil || len(g.seats) == 0 {
		return err
	}
	// The members of a failed job have no replay, and would hold up the rest.
	return g.start(ctx)
}

func (g *group) restore(ctx context.Context) error {
	g.each(func(s *seat) error {
		before, _ := s.Actor.Progress()
		found, err := s.tracker.job.Checkpoints.Load(s.Part, s.Actor.State(), func(r io.Reader) error {
			return g.learner.Restore(r, s.first, s.first+s.Members)
		})
		after, _ := s.Actor.Progress()
		if err == nil && (!found || after != before) {
			return errors.New("the checkpoint has changed; is another run writing to the same folder?")
		}
		return err
	})
	return g.review(func(s *seat, standings []dqn.Standing) error {
		return s.Actor.Resume(ctx, dqn.NetworksOf(standings))
	})
}

// collect lets the actors run side by side. Each member has its own replay, so their order changes nothing.
func (g *group) collect(ctx context.Context) (Step, error) {
	var adding sync.Mutex
	var actors errgroup.Group
	actors.SetLimit(g.threads)
	steps := make([]Step, len(g.seats))
	for i, s := range g.seats {
		add := func(member int, transition dqn.Transition) error {
			adding.Lock()
			defer adding.Unlock()
			return g.learner.(*dqn.Learner).Add(s.first+member, transition)
		}
		collect := func() (err error) {
			steps[i], err = s.Actor.Collect(ctx, add)
			return err
		}
		if len(g.seats) == 1 {
			// The paper's agent collects before every update, too often to change goroutines for it.
			err := collect()
			return steps[0], err
		}
		actors.Go(collect)
	}
	err := actors.Wait()
	return steps[0], err
}

func (g *group) update(step Step) error {
	if step.Updates == 0 {
		g.dropFailed()
		return nil
	}
	if err := g.learner.Update(step.Updates, step.Rate); err != nil {
		return err
	}
	return g.review(func(s *seat, standings []dqn.Standing) error {
		s.tracker.advance(step.Updates * s.Members)
		return s.Actor.Review(step, standings)
	})
}

// review shows each shard its members' standings, unless one of them has diverged.
func (g *group) review(show func(*seat, []dqn.Standing) error) error {
	all, err := g.learner.Standings()
	if err != nil {
		return err
	}
	g.each(func(s *seat) error {
		own := all[s.first:][:s.Members]
		for _, standing := range own {
			if standing.Err != nil {
				return standing.Err
			}
		}
		return show(s, own)
	})
	return nil
}

// save writes each shard's part. A failure is that shard's own, so the error is always nil.
func (g *group) save() error {
	g.each(func(s *seat) error {
		learner := func(w io.Writer) error { return g.learner.Save(w, s.first, s.first+s.Members) }
		if _, finished := s.Actor.Progress(); finished {
			learner = nil
		}
		return s.tracker.job.Checkpoints.Save(s.Part, s.Actor.State(), learner)
	})
	return nil
}

// each does something for every shard, and drops those whose jobs have failed.
func (g *group) each(do func(*seat) error) {
	g.dropFailed()
	for _, s := range g.seats {
		s.tracker.fail(do(s))
	}
	g.dropFailed()
}

func (g *group) dropFailed() {
	g.seats = slices.DeleteFunc(g.seats, func(s *seat) bool { return s.tracker.failed() })
}

func (g *group) members() (count int) {
	for _, s := range g.seats {
		count += s.Members
	}
	return count
}
