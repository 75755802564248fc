package scalejob

import (
	"context"
	"slices"
	"time"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/gate"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/scaling/rival"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/task"
)

// night is a job on its rolling window.
type night struct {
	problem   *problem // nil if the data fails its checks
	data      task.Data
	gate      job.Gate
	inService *simulate.Contender
	trained   trained
}

// ReadTable reads a job's demand, for its nights.
func ReadTable(run task.Run) (task.Table, error) {
	settings, err := run.Document.Scaling()
	if err != nil {
		return nil, err
	}
	table, err := readDemand(run.Document, settings)
	if err != nil {
		return nil, err
	}
	return func(log *progress.Log, window task.Window) (task.Night, error) {
		own := run
		own.Log = log
		return newNight(own, window, table, settings)
	}, nil
}

func newNight(run task.Run, window task.Window, table *demand, settings *job.Scaling) (task.Night, error) {
	limits := &settings.Demand
	times, loads := table.upTo(window.Until, limits)
	if len(times) == 0 {
		until := stamp(window.Until.UTC())
		return nil, fault.Input("%s: no row up to %s has %s", table.source.Path, until, table.lacking(limits))
	}
	step := time.Duration(limits.Step)
	span := gate.NewSpan(times[0], times[len(times)-1], window.Gate)
	if window.Gate.HoldOut == 0 && settings.Cluster.FromMonitoring() {
		span.TestFrom = forVerdict(span.From, span.TestFrom, span.Until)
	}
	n := &night{gate: window.Gate, data: task.Data{Until: span.Until}}
	cut := func(run task.Run, span gate.Span) (*problem, error) {
		n.data.Checks = gate.DemandChecks(times, loads, step, span, window.Gate)
		if gate.Objections(n.data.Checks) != "" {
			return nil, nil
		}
		return problemOn(span, run, table, step)
	}

	// Seldom, the policy in service has learned from the rows that would be held out. The window
	// is then cut twice, since the night's inputs must not depend on what is in service.
	cutTwice := window.LearnedUntil.After(span.TestFrom)
	first := run
	if cutTwice {
		first.Log = progress.New(nil)
	}
	var err error
	n.problem, err = cut(first, span)
	if n.problem == nil {
		return n, err
	}
	p := n.problem
	n.data.Inputs, err = task.Inputs(p.job, window.Gate, task.Hash(p.world.Rows),
		p.hashes["recordings"]+p.hashes["calendar"])
	if err != nil {
		return nil, err
	}
	if window.InService != nil {
		n.inService, n.data.Unfit = p.contender(window.InService)
	}
	if n.inService != nil {
		span = span.Unseen(window.LearnedUntil)
	}
	if cutTwice {
		n.problem, err = cut(run, span)
	}
	return n, err
}

// problemOn returns a job's problem on a span of its table.
func problemOn(span gate.Span, run task.Run, table *demand, step time.Duration) (*problem, error) {
	run.Document = run.Document.With(map[string]any{
		"demand.from":      span.From,
		"demand.test_from": span.TestFrom,
		"demand.until":     span.Until.Add(step),
	})
	settings, err := run.Document.Scaling()
	if err != nil {
		return nil, err
	}
	return newProblem(run, settings, table)
}

// contender returns the policy in service, or why the job rules it out.
func (p *problem) contender(inService *policy.File) (*simulate.Contender, error) {
	loaded, err := trainer.OpenPolicy(inService)
	if err != nil {
		return nil, err
	}
	if err := p.checkFit(loaded.Spec()); err != nil {
		return nil, p.run.Document.Errorf("%w", err)
	}
	return new(simulate.Running(p.running(loaded))), nil
}

// TrainNights trains some nights of ReadTable's, those of like shape as one population.
func TrainNights(ctx context.Context, nights []task.Night) {
	var problems []*problem
	for _, n := range nights {
		problems = append(problems, n.(*night).problem)
	}
	for i, t := range trainTogether(ctx, problems) {
		nights[i].(*night).trained = t
	}
}

func (n *night) Data() task.Data { return n.data }

func (n *night) Candidate(context.Context) (*task.Result, *gate.Verdict, error) {
	t := n.trained
	if t.err != nil {
		return nil, nil, t.err
	}
	verdict, err := n.judge(t.exported.file, t.choice.rules.best, n.gate)
	if err != nil {
		return nil, nil, err
	}
	result, err := n.problem.result(t.choice, t.exported)
	return result, verdict, err
}

// Rule offers the rule that was best on the earlier rows and, if that fails, tuned HPA's, which needs no forecast.
func (n *night) Rule(context.Context) (*task.Result, *gate.Verdict, error) {
	p, c := n.problem, n.trained.choice
	var offered exported
	var verdict *gate.Verdict
	for _, rule := range slices.Compact([]trainer.Rule{c.rules.best, c.rules.reactive}) {
		alone, err := ruleAlone(c.policy, rule)
		if err != nil {
			return nil, nil, err
		}
		offered, err = p.export(alone, p.job)
		if err != nil {
			return nil, nil, err
		}
		verdict, err = n.judge(offered.file, rule, n.gate.ForRule())
		if err != nil {
			return nil, nil, err
		}
		if gate.Objections(verdict.Checks) == "" {
			break
		}
	}
	result, err := p.result(c, offered)
	return result, verdict, err
}

// ruleAlone returns a policy with another's limits and guard, in which a rule decides.
func ruleAlone(like *trainer.Policy, rule trainer.Rule) (*trainer.Policy, error) {
	alone := like.RuleAlone()
	spec := alone.Spec()
	spec.Rule = rule
	return alone.WithSpec(spec)
}

// judge puts a file through the gate, beside a rule and the policy in service.
func (n *night) judge(file *policy.File, rule trainer.Rule, settings job.Gate) (*gate.Verdict, error) {
	loaded, err := trainer.OpenPolicy(file)
	if err != nil {
		return nil, err
	}
	byRule, err := ruleAlone(loaded, rule)
	if err != nil {
		return nil, err
	}
	p := n.problem
	return gate.Scaling{
		World: &p.world, Test: p.windows.test, Objective: p.job.Objective, Settings: settings,
		Candidate: simulate.Running(loaded), Drilled: drilled(loaded),
		Rule: simulate.Running(byRule), InService: n.inService,
		TunedHPA: rival.HPA(&p.world, n.trained.choice.rules.hpa).Contender,
	}.Judge(), nil
}
