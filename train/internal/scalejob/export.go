package scalejob

import (
	"slices"
	"time"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/task"
)

// exported is a policy's file, as bytes and as the runtime reads them back.
type exported struct {
	data []byte
	file *policy.File
}

// export freezes a policy, and records the settings that it was learned with.
func (p *problem) export(chosen *trainer.Policy, settings *job.Scaling) (exported, error) {
	provenance, err := task.Provenance(settings.Common, settings, p.hashes)
	if err != nil {
		return exported{}, err
	}
	file, err := chosen.File(samples(&p.world, p.windows.earlier, chosen, settings.Demand.Seasonal), provenance)
	if err != nil {
		return exported{}, err
	}
	data, file, err := task.Freeze(file)
	return exported{data, file}, err
}

// samples returns observations for the file's self-test: the last 8 earlier rows and,
// so that the cycles count too, the 8 of a day and of a week before.
func samples(w *simulate.World, earlier simulate.Window, chosen *trainer.Policy, seasonal bool) []trainer.Observation {
	const stretch, day = 8, 24 * time.Hour
	last := w.Rows[earlier.To-1].Time
	ends := []time.Time{last}
	if seasonal {
		ends = append(ends, last.Add(-day), last.Add(-7*day))
	}
	spec := chosen.Spec()
	history := simulate.Window{From: max(earlier.To-spec.HistorySteps(), 0), To: earlier.To}
	var observations []trainer.Observation
	if spec.Planner != nil {
		chosen = chosen.RuleAlone() // which comes to like sizes much sooner
	}
	w.Run(history, simulate.Running(chosen), func(step *simulate.Step) {
		o := step.Seen
		justBefore := func(end time.Time) bool { return !o.Time.After(end) && end.Sub(o.Time) < stretch*w.Spec.Step }
		if !slices.ContainsFunc(ends, justBefore) {
			return
		}
		o.Metrics = map[string]float64{}
		for _, metric := range w.Spec.Metrics {
			o.Metrics[metric.Name] = step.Seen.Metrics[metric.Name]
		}
		observations = append(observations, o)
	})
	return observations
}
