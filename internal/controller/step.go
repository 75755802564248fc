package controller

import (
	"context"
	"slices"
	"time"

	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/table"
)

// step reads a row, decides on it, saves the intent, and only then acts.
func (w *worker) step(ctx context.Context, row time.Time) {
	w.readCalendar()
	n := w.need()
	in := w.sources.readMonitor(ctx, n, row)
	w.state.followLease(w.core)
	recalled := w.recall(ctx, n, in)
	in.Target, in.Pause = w.readTarget(ctx, in.Row), w.sources.readPause()
	in.Held = w.sources.readHold()
	if ctx.Err() != nil {
		return
	}
	in.Now, in.Leading = now(), w.state.leading
	result := w.core.Step(in)
	w.problems.report("utilisation", result.Unmeasured)
	w.announce()
	err := w.state.saveMemory(ctx, w.core.Memory())
	if result.Order != nil && err != nil {
		w.core.Sent(now(), result.Order.Key, core.Failed)
		result.Done = core.Verdict{
			Nodes: result.Order.From, Reason: "unsaved",
			Message: "Holding: the intent to resize could not be saved, and a restart might then repeat it.",
		}
		result.Order = nil
	}
	w.report(in, result)
	if result.Order != nil {
		w.publish()
		w.send(ctx, *result.Order)
	}
	if !result.Counter {
		w.recordings.fill(recalled)
	}
	w.recordings.addStep(n, in, result)
	w.past.unread.due = !w.past.unread.before.IsZero() && w.policy.Usable(in.Row) && !result.Counter
}

func (w *worker) need() need {
	if w.policy != nil {
		return need{step: w.policy.Spec.Step, signal: w.policy.Signal, columns: w.policy.Columns()}
	}
	n := need{step: w.stepLength()}
	for _, column := range []string{table.Throughput, table.Load} {
		if slices.Contains(w.settings.Columns, column) {
			n.signal, n.columns = column, append(n.columns, column)
		}
	}
	return n
}

const hpaUnknown = "The controller may not list HorizontalPodAutoscalers, so it cannot tell whether one " +
	"also sets this size."

// readTarget also shows the reading on /status.
func (w *worker) readTarget(ctx context.Context, row core.Row) *core.Reading {
	reading := w.sources.readTarget(ctx, row, w.stepLength())
	if reading != nil && reading.HPA.Unknown && !w.warnedOfHPA {
		w.warnedOfHPA = true
		w.log.Warn(hpaUnknown, "event", "hpa_unknown")
	}
	w.status.Cluster = nil
	if reading != nil {
		w.status.Cluster = &clusterStatus{reading.Wanted, reading.Ready, reading.Busy, reading}
	}
	return reading
}
