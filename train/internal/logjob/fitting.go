package logjob

import (
	"context"
	"fmt"
	"math"

	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/dqn"
	"github.com/tideline/tideline/train/internal/loop"
	"github.com/tideline/tideline/train/internal/mlp"
)

const (
	weightDecay    = 0.01
	updatesPerStep = 100
	// Each copy to the target network carries a value one transition back. A run has this many horizons of copies.
	horizonsOfCopies = 8
)

// fitting is a population that learns from fixed transitions.
type fitting struct {
	name         string
	config       dqn.Config
	updates      int
	learningRate float64
	transitions  func(member int) []dqn.Transition
}

// fit returns each member's network, and the first one's losses.
func (p *problem) fit(ctx context.Context, f fitting) ([]*trainer.Network, []report.LearningPoint, error) {
	f.config.Optimiser = mlp.Adam
	f.config.WeightDecay = weightDecay
	f.config.TargetEvery = max(f.updates/(horizonsOfCopies*p.horizon()), 1)
	job := &loop.Job{Run: p.Run, Checkpoints: p.saved, Name: f.name, Config: f.config, Updates: f.updates}
	var actors []*replayer
	for _, members := range loop.Split(len(f.config.Members), f.config.Device) {
		actor := &replayer{fitting: &f, members: members}
		actors = append(actors, actor)
		part := fmt.Sprintf("%s-%d-%d", f.name, members.From, members.To)
		job.Shards = append(job.Shards, loop.Shard{Part: part, Members: members.To - members.From, Actor: actor})
	}
	if err := loop.Train(ctx, job); err != nil {
		return nil, nil, err
	}
	var networks []*trainer.Network
	for _, actor := range actors {
		networks = append(networks, actor.state.Networks...)
	}
	return networks, actors[0].state.Curve, nil
}

// replayer is the loop.Actor of a shard that fills its replays once, and then only learns.
type replayer struct {
	fitting *fitting
	members loop.Range
	state   replayerState
}

// replayerState is stored in checkpoints under these names.
type replayerState struct {
	Done     int // updates
	Curve    []report.LearningPoint
	Networks dqn.Learned // once all are done
}

func (r *replayer) State() any { return &r.state }

func (r *replayer) Progress() (int, bool) { return r.state.Done, r.state.Networks != nil }

func (r *replayer) Start() ([]dqn.Member, error) {
	return r.fitting.config.Members[r.members.From:r.members.To], nil
}

func (r *replayer) Resume(context.Context, dqn.Learned) error { return nil }

// Collect lets the learning rate fall to zero.
func (r *replayer) Collect(_ context.Context, add loop.AddFunc) (loop.Step, error) {
	f, done := r.fitting, r.state.Done
	if done == 0 {
		if err := r.fill(add); err != nil {
			return loop.Step{}, err
		}
	}
	rate := f.learningRate * (1 - float64(done)/float64(f.updates))
	return loop.Step{Updates: min(updatesPerStep, f.updates-done), Rate: rate}, nil
}

func (r *replayer) fill(add loop.AddFunc) error {
	for member := r.members.From; member < r.members.To; member++ {
		for _, transition := range r.fitting.transitions(member) {
			if err := add(member-r.members.From, transition); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *replayer) Review(step loop.Step, standings []dqn.Standing) error {
	s := &r.state
	s.Done += step.Updates
	s.Curve = append(s.Curve, report.LearningPoint{Updates: s.Done, Loss: standings[0].Loss, Score: math.NaN()})
	if s.Done == r.fitting.updates {
		s.Networks = dqn.NetworksOf(standings)
	}
	return nil
}
