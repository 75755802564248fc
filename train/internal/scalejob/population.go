package scalejob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/internal/store/checkpoint"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/dqn"
	"github.com/tideline/tideline/train/internal/loop"
	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/task"
	"github.com/tideline/tideline/train/internal/torch"
)

// How the learner differs from the paper's under free exploration.
const (
	centring    = 0.95
	weightDecay = 0.1
	// A network that corrects a planner is pulled harder toward saying nothing.
	plannedWeightDecay = 3
)

// population is the networks that one job trains: agent.members of them for each of its worlds.
// A sweep has a world for each price, and any other job has one.
type population struct {
	problem     *problem
	worlds      []*simulate.World
	checkpoints *checkpoint.Folder
	setups      []*setup // for each world
	members     []member // world by world
	actors      []*actor // shard by shard
	choices     []choice // for each world
	err         error    // the stages after a failure pass the population by
}

func newPopulation(p *problem, worlds []*simulate.World) *population {
	return &population{
		problem: p, worlds: worlds,
		members: make([]member, len(worlds)*p.job.Agent.Members),
		setups:  make([]*setup, len(worlds)),
		choices: make([]choice, len(worlds)),
	}
}

// learn takes each population to its choices or its error, on the threads of the first.
// With share, shards of like shape are batched in one learner, as suits a GPU.
func learn(ctx context.Context, populations []*population, share bool) {
	threads := max(populations[0].problem.run.Threads, 1)
	for _, p := range populations {
		p.err = p.openCheckpoints(ctx)
	}
	eachWorld(populations, threads, func(p *population, world int) error { return p.prepare(ctx, world) })
	fineTune(ctx, populations, threads, share)
	eachWorld(populations, threads, func(p *population, world int) error { return p.plan(ctx, world) })
	trainNetworks(ctx, populations, threads, share)
	eachWorld(populations, threads, func(p *population, world int) error { return p.choose(ctx, world) })
}

// eachWorld runs a stage for every world of the populations that have not failed.
func eachWorld(populations []*population, threads int, stage func(p *population, world int) error) {
	var group errgroup.Group
	group.SetLimit(threads)
	errs := make([][]error, len(populations))
	for i, p := range populations {
		if p.err != nil {
			continue
		}
		errs[i] = make([]error, len(p.worlds))
		for world := range p.worlds {
			group.Go(func() error {
				errs[i][world] = stage(p, world)
				return nil
			})
		}
	}
	_ = group.Wait() // errs has them all
	for i, p := range populations {
		p.fail(cmp.Or(errs[i]...))
	}
}

// fail keeps the first error.
func (p *population) fail(err error) { p.err = cmp.Or(p.err, err) }

// openCheckpoints knows a run by its settings as given, each world's prices, and all of its rows.
func (p *population) openCheckpoints(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	problem := p.problem
	err := p.openCheckpointsOf(problem.run.Document)
	if !errors.Is(err, checkpoint.ErrOtherJob) || problem.run.Document.Has("agent.inputs") {
		return err
	}
	// Before the planner, a job that named no inputs had engineered ones. Its checkpoint is finished as it began.
	earlier := problem.run.Document.With(map[string]any{"agent.inputs": "engineered"})
	settings, unfit := earlier.Scaling()
	if unfit != nil || p.openCheckpointsOf(earlier) != nil {
		return err
	}
	problem.job.Agent = settings.Agent
	p.members = make([]member, len(p.worlds)*settings.Agent.Members)
	return nil
}

func (p *population) openCheckpointsOf(document *job.Document) error {
	problem := p.problem
	given, err := document.Scaling()
	if err != nil {
		return err
	}
	settings := []any{given}
	for _, world := range p.worlds {
		settings = append(settings, job.RewardOf(world.Spec.Prices))
	}
	hashes := []string{task.Hash(problem.world.Rows[problem.windows.test.From:])}
	for _, name := range slices.Sorted(maps.Keys(problem.hashes)) {
		hashes = append(hashes, problem.hashes[name])
	}
	p.checkpoints, err = problem.run.Checkpoints(settings, hashes...)
	return err
}

// prepare tunes a world's rules, and describes its members.
func (p *population) prepare(ctx context.Context, index int) error {
	run, settings, windows := p.problem.run, p.problem.job, p.problem.windows
	world := p.worlds[index]
	if index == 0 {
		run.Log.Say("tuning the rules on the %d rows before %s", windows.earlier.To, stamp(settings.Demand.TestFrom))
	}
	r, err := task.Interruptible(ctx, func() (*rules, error) {
		return tuneRules(world, windows.earlier, settings.Demand.Seasonal)
	})
	if err != nil {
		return err
	}
	s, err := newSetup(world, r, settings, windows.earlier)
	if err != nil {
		return err
	}
	p.setups[index] = s
	for i := range settings.Agent.Members {
		m := member{setup: s, seed: uint64(settings.Seed)<<16 + uint64(i) + 1, holdsOut: i == 0}
		before := windows.earlier.To
		if m.holdsOut {
			before = p.validation().From
		}
		m.states = (before - recentOf(windows.earlier).From) * tableSizes
		m.segments, err = choiceRows(world, before)
		if err != nil {
			return run.Document.Errorf("%w", err)
		}
		p.members[index*settings.Agent.Members+i] = m
	}
	return nil
}

// validation returns the rows that the first member of each world does not learn from.
func (p *population) validation() simulate.Window {
	windows := p.problem.windows
	if !p.problem.job.Agent.Plans() {
		return windows.validation
	}
	recent := recentOf(windows.earlier)
	return simulate.Window{From: recent.From + (recent.To-recent.From)*3/4, To: recent.To}
}

// plan tunes a world's planner, and lays out the table that its members learn from.
func (p *population) plan(ctx context.Context, index int) error {
	s, agent, earlier := p.setups[index], &p.problem.job.Agent, p.problem.windows.earlier
	if !agent.Plans() || agent.Instant() && s.world.Aim == (simulate.Aim{}) {
		return nil
	}
	s.foresight.record(s, earlier)
	if agent.Instant() {
		return nil
	}
	s.tunePlanner(ctx, recentOf(earlier), !p.problem.job.Cluster.Stateless)
	var err error
	if agent.Updates > 0 {
		s.table, err = task.Interruptible(ctx, func() (*dqn.Table, error) { return s.tabulate(recentOf(earlier)) })
	}
	return cmp.Or(err, ctx.Err())
}

func trainNetworks(ctx context.Context, populations []*population, threads int, share bool) {
	prepared := slices.DeleteFunc(slices.Clone(populations), func(p *population) bool {
		return p.err != nil || p.problem.job.Agent.Updates == 0
	})
	var jobs []*loop.Job
	for _, p := range prepared {
		jobs = append(jobs, p.loopJob())
	}
	for i, err := range loop.TrainTogether(ctx, jobs, threads, share) {
		prepared[i].err = err
	}
}

// loopJob splits the population into shards, and gives each an actor.
func (p *population) loopJob() *loop.Job {
	run, agent, first := p.problem.run, &p.problem.job.Agent, p.members[0].setup
	config := dqn.Config{
		Algorithm: dqn.Algorithm(agent.Algorithm), Optimiser: mlp.Method(agent.Optimiser), Device: run.Device,
		Inputs: len(first.features), Hidden: agent.Hidden, Outputs: first.spec.Choices(),
		Batch: agent.Batch, Replay: agent.Replay, TargetEvery: agent.TargetEvery,
	}
	if first.free {
		config.Branches = first.branches
		config.Centring = centring
		config.WeightDecay = weightDecay
	}
	if agent.Plans() {
		config.Centring = 1
		config.WeightDecay = plannedWeightDecay
	}
	training := &loop.Job{
		Run: run, Checkpoints: p.checkpoints, Name: "training", Config: config, Updates: agent.Updates,
		Schedule: fmt.Sprint(first.free, agent.Plans(), agent.WarmUp, agent.Updates, agent.LearningRate),
	}
	// The shards are those of the CPU on either device, so that a checkpoint serves both.
	for _, shard := range loop.Split(len(p.members), torch.CPU) {
		a := &actor{agent: agent, validation: p.validation(), members: p.members[shard.From:shard.To]}
		a.state.Curves = make([]curve, len(a.members))
		p.actors = append(p.actors, a)
		part := fmt.Sprintf("members-%d-%d", shard.From, shard.To-1)
		training.Shards = append(training.Shards, loop.Shard{Part: part, Members: len(a.members), Actor: a})
	}
	return training
}

// choose picks a world's policy from its members' networks.
func (p *population) choose(ctx context.Context, index int) error {
	var networks []*trainer.Network
	var curves []curve
	for _, a := range p.actors {
		networks = append(networks, a.state.Learned...)
		curves = append(curves, a.state.Curves...)
	}
	agent := &p.problem.job.Agent
	var learning []report.LearningPoint
	if len(networks) > 0 {
		networks = networks[index*agent.Members:][:agent.Members]
		learning = curves[index*agent.Members].Points
	}
	chosen, err := task.Interruptible(ctx, func() (choice, error) {
		if agent.Export == "threshold" {
			return chooseThreshold(p.setups[index])
		}
		if agent.Plans() {
			return choosePlanned(p.setups[index], networks, p.validation(), agent)
		}
		return choose(p.setups[index], networks, p.validation(), agent.Export == "best")
	})
	chosen.learning = learning
	p.choices[index] = chosen
	return err
}
