package placejob

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/tideline/tideline/internal/tenancy"
	"github.com/tideline/tideline/runtime/placement"
	"github.com/tideline/tideline/train/internal/dqn"
)

const (
	// branches is how many candidates of a decision are tried. Their errors are
	// compared, so what they share (the luck of the state) drops out.
	branches = 4
	// exploration is low because the branches already try what the actor does not take.
	exploration = 0.03
	// An episode replays this share of the training window, from a random time.
	episodeShare = 0.2
)

// quota is how many decisions of each kind are still to be recorded.
type quota [placement.Migration + 1]int

// actor runs the runtime's search, and turns its decisions into transitions for every member of a learner.
type actor struct {
	*problem
	training tenancy.Trace
	learner  *dqn.Learner
	rewards  []reward // one for each member
	random   *rand.Rand

	behaviour func(*placement.Shortlist) int
	replay    *tenancy.Replay
	wanted    quota
	recorded  int
	baseline  float64 // the elasticity at which the present run of moves began
	moving    bool
	err       error
}

// collect records about so many decisions of a policy, or at first of the look-ahead.
func (a *actor) collect(ctx context.Context, behaviour *placement.Policy, decisions int) error {
	a.behaviour = func(*placement.Shortlist) int { return 0 }
	if behaviour != nil {
		a.behaviour = behaviour.Search().Choose
	}
	method := a.search()
	method.Choose, method.SingleDraft = a.choose, true
	onDrill := func(play func(drill, placement.Method) (float64, error)) func() error {
		return func() error {
			_, err := play(newDrill(a.training, a.random), method)
			return err
		}
	}
	share := func(percent int) int { return 1 + decisions*percent/100 }
	type lesson struct {
		wanted   quota
		attempts int // a trace or a job may never call for some kind of decision
		play     func() error
	}
	onTrace := lesson{quota{placement.Layout: share(30), placement.Migration: share(15)}, share(5), func() error { return a.stepReplay(method) }}
	if method.StartWithMFIP {
		onTrace.wanted[placement.Layout], onTrace.wanted[placement.Rearrangement] = 0, share(30)
	}
	lessons := []lesson{onTrace}
	if a.job.Agent.OtherTrees {
		lessons = append(lessons,
			lesson{quota{placement.Layout: share(5), placement.Rearrangement: share(15)}, share(1) / 10, onDrill(drill.fromEmpty)},
			lesson{quota{placement.Migration: share(35)}, share(5), onDrill(drill.fromMFIP)})
	} else {
		lessons = append(lessons, onTrace)
	}
	for _, l := range lessons {
		a.wanted = l.wanted
		for attempt := 0; attempt <= l.attempts && a.wanted != (quota{}); attempt++ {
			a.moving = false
			if err := cmp.Or(l.play(), a.err, ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

// stepReplay serves one moment of the trace, in an episode that goes on from round to round.
func (a *actor) stepReplay(method placement.Method) (err error) {
	if a.replay != nil && !a.replay.Done() {
		return a.replay.Step()
	}
	// Starting at a VM's arrival makes sure that the episode is not empty.
	from := a.training[a.random.IntN(len(a.training))].Start
	window := a.training.Window(from, from+1+int64(episodeShare*float64(a.training.Last()-a.training.First())))
	setting := a.setting
	if a.random.IntN(3) == 0 {
		setting = a.withoutMigrations()
	}
	if a.replay, err = tenancy.NewReplay(setting, window, method, from); err != nil {
		return err
	}
	// The VMs that already run arrive all at once. That is unlike the trace, so it is
	// not recorded, unless nothing else is to come.
	if wanted := a.wanted; window.Last() > from {
		a.wanted = quota{}
		defer func() { a.wanted = wanted }()
	}
	return a.replay.Step()
}

func (a *actor) choose(list *placement.Shortlist) int {
	if !a.moving || list.Decision == placement.Layout {
		a.baseline = list.Elasticity
	}
	a.moving = list.Decision != placement.Layout
	row := a.behaviour(list)
	if a.wanted[list.Decision] == 0 {
		return row
	}
	a.wanted[list.Decision]--
	a.record(list, row)
	if a.random.Float64() < exploration {
		return a.random.IntN(len(list.Candidates))
	}
	return row
}

// record tries the behaviour's choice, the look-ahead's and some others.
func (a *actor) record(list *placement.Shortlist, chosen int) {
	var rows []int
	var state []float32
	for _, row := range append([]int{chosen, 0}, a.random.Perm(len(list.Candidates))...) {
		if len(rows) < branches && !slices.Contains(rows, row) {
			rows, state = append(rows, row), append(state, features(list, row)...)
		}
	}
	state = append(state, make([]float32, (branches-len(rows))*len(featureNames))...)
	after := map[int]*placement.Shortlist{}
	for member, reward := range a.rewards {
		transition := dqn.Transition{State: state}
		for action, row := range rows {
			earned, discount := reward(list, row, a.baseline)
			branch := dqn.Branch{Action: action, Reward: float32(earned)}
			if _, known := after[row]; discount > 0 && !known {
				after[row] = list.After(row)
			}
			if next := after[row]; discount > 0 && next != nil {
				branch.Discount, branch.Next = float32(discount), next.Features
				branch.Allowed = slices.Repeat([]bool{true}, len(next.Candidates))
			}
			transition.Branches = append(transition.Branches, branch)
		}
		a.err = cmp.Or(a.err, a.learner.Add(member, transition))
	}
	a.recorded++
}
