package scalejob

import (
	"context"
	"time"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/output"
	"github.com/tideline/tideline/internal/simulate"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/scaling"
	"github.com/tideline/tideline/train/internal/task"
)

// Train learns a job's policy, freezes it, and scores the frozen file.
func Train(ctx context.Context, run task.Run) (*task.Result, error) {
	p, err := load(run)
	if err != nil {
		return nil, err
	}
	learned, err := p.learnPolicies(ctx, &p.world)
	if err != nil {
		return nil, err
	}
	data, file, err := p.freeze(learned[0].policy, p.job)
	if err != nil {
		return nil, err
	}
	result, err := p.score(file, learned[0].rules, &learned[0].validation)
	if err != nil {
		return nil, err
	}
	result.Files = append(result.Files, output.Bytes(task.PolicyFile, data))
	return result, nil
}

// freeze returns a policy's file, as bytes and as the runtime reads them back.
func (p *problem) freeze(chosen *scaling.Policy, settings *job.Scaling) ([]byte, *policy.File, error) {
	provenance, err := task.Provenance(settings.Common, settings, p.hashes)
	if err != nil {
		return nil, nil, err
	}
	file, err := chosen.File(p.samples(chosen), provenance)
	if err != nil {
		return nil, nil, err
	}
	return task.Freeze(file)
}

// samples returns observations for the file's self-test: the last earlier rows, with those
// of a day and a week before so that the cycles count too, and then two that the guard must catch.
func (p *problem) samples(chosen *scaling.Policy) (observations []scaling.Observation) {
	const stretch = 8
	w := &p.world
	last := w.Rows[p.earlier.To-1].Time
	w.Run(simulate.Window{From: max(p.earlier.To-maxHistory, 0), To: p.earlier.To}, simulate.Running(chosen), func(step *simulate.Step) {
		for _, ago := range []time.Duration{0, 24 * time.Hour, 7 * 24 * time.Hour} {
			if before := last.Add(-ago).Sub(step.Seen.Time); before >= 0 && before < stretch*w.Spec.Step && (ago == 0 || p.job.Demand.Seasonal) {
				o := step.Seen
				o.Metrics = map[string]float64{}
				for _, metric := range w.Spec.Metrics {
					o.Metrics[metric.Name] = step.Seen.Metrics[metric.Name]
				}
				observations = append(observations, o)
				break
			}
		}
	})
	for _, load := range []float64{-1, 100 * chosen.Spec().Covered.Max} {
		o := observations[len(observations)-1]
		o.Time, o.Load, o.Resizing = o.Time.Add(w.Spec.Step), load, false
		observations = append(observations, o)
	}
	return observations
}
