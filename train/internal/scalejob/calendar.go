package scalejob

import (
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/task"
)

// readCalendar gives the world the job's events, which every policy made from it then carries.
func (p *problem) readCalendar() error {
	if p.job.Calendar == "" {
		return nil
	}
	events, err := job.ReadCalendar(p.run.Document.Resolve(p.job.Calendar), p.job.Name)
	if err != nil {
		return err
	}
	for _, event := range events {
		if event.MinNodes > p.world.Spec.MaxNodes {
			p.run.Log.Warn("the event of %s asks for %d nodes, and gets cluster.max_nodes, which is %d",
				stamp(event.From), event.MinNodes, p.world.Spec.MaxNodes)
		}
	}
	p.world.Spec.Calendar = events
	p.hashes["calendar"] = task.Hash(events)
	return nil
}

// running returns a policy under the job's events. Without a calendar in the job, it keeps its own.
func (p *problem) running(policy *trainer.Policy) *trainer.Policy {
	if p.job.Calendar == "" {
		return policy
	}
	return withEvents(policy, p.world.Spec.Calendar)
}

func withEvents(policy *trainer.Policy, events []trainer.Event) *trainer.Policy {
	spec := policy.Spec()
	spec.Calendar = events
	changed, _ := policy.WithSpec(spec) // the events have been checked
	return changed
}

// drilled returns a policy as the drills run it. Their bad days come without warning.
func drilled(policy *trainer.Policy) simulate.Contender {
	return simulate.Running(withEvents(policy, nil))
}

// warnOfConstantFeatures names each input from which nothing could be learned.
func (p *problem) warnOfConstantFeatures() {
	for _, metric := range p.world.Spec.Metrics {
		if metric.Covered.Min == metric.Covered.Max && len(metric.Effect) == 0 {
			p.run.Log.Warn("the feature %q is %g in every row before the test, "+
				"so the policy cannot learn what another "+
				"value means; if it marks something known ahead, such as a sale, put that in a calendar",
				metric.Name, metric.Covered.Min)
		}
	}
}
