package scalejob

import (
	"context"
	"slices"

	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/scaling"
	"github.com/tideline/tideline/train/internal/task"
)

// EvaluateAny is Evaluate for policies from logs too. Their signal is a metric by name,
// but is no column of the demand: the simulator gives it as the load.
func EvaluateAny(ctx context.Context, run task.Run, file *policy.File) (*task.Result, error) {
	loaded, err := scaling.FromFile(file)
	if err != nil || loaded.Spec().Logs == nil {
		return Evaluate(ctx, run, file)
	}
	p, err := load(run)
	if err != nil {
		return nil, err
	}
	spec := loaded.Spec()
	spec.Metrics = slices.DeleteFunc(spec.Metrics, func(m scaling.Metric) bool { return m.Name == spec.Logs.Signal })
	if err := p.checkFit(spec); err != nil {
		return nil, err
	}
	if until := task.LearnedUntil(file); until.After(p.job.Demand.TestFrom) {
		p.Log.Warn("the policy learned from logs up to %s; if they are of this demand, its score is flattered", stamp(until))
	}
	r, err := p.tuneRules(&p.world)
	if err != nil {
		return nil, err
	}
	return p.score(file, r, nil)
}
