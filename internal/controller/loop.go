package controller

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"math"
	"time"

	"github.com/tideline/tideline/internal/controller/core"
)

const (
	// lookEvery keeps the status fresh through a long step.
	lookEvery = 15 * time.Second
	// grace is how long a start waits for the store, and a stop for an order's outcome.
	grace = 5 * time.Second
)

func now() time.Time { return time.Now().UTC() }

// loop is the only goroutine that changes anything. It gets a policy, or nil, after each look at the store.
func (w *worker) loop(ctx context.Context, policies <-chan *core.Policy) {
	select {
	case <-ctx.Done():
	case <-time.After(grace):
	case p := <-policies:
		w.useInTurn(ctx, p)
	}
	var nextLook time.Time
	for ctx.Err() == nil {
		row := w.latestRow(now())
		switch {
		// The second test is for a clock that has been set back.
		case row.After(w.lastRow) || w.lastRow.Sub(row) > w.stepLength():
			w.step(ctx, row)
			w.lastRow, nextLook = row, time.Now().Add(lookEvery)
			if w.core.Resizing() {
				nextLook = time.Now().Add(core.Slack(w.stepLength()) / 2)
			}
		case !time.Now().Before(nextLook):
			w.look(ctx)
			nextLook = time.Now().Add(lookEvery)
		}
		w.publish()
		w.keepHouse(false)
		nextStep := w.latestRow(w.lastRow.Add(w.delay())).Add(w.stepLength() + w.delay())
		select {
		case <-ctx.Done():
		case <-time.After(min(time.Until(nextStep), time.Until(nextLook))):
		case p := <-policies:
			w.nextPolicy = cmp.Or(p, w.nextPolicy)
		case w.process.computing.when(w.nextPolicy != nil) <- struct{}{}:
			w.use(w.nextPolicy)
			w.process.computing.end()
		case w.process.reading.when(w.past.unread.due) <- struct{}{}:
			w.deepen(ctx)
			w.process.reading.end()
		case o := <-w.attempts.outcomes:
			w.take(ctx, o)
			w.look(ctx)
		}
	}
}

func (w *worker) stepLength() time.Duration {
	if w.policy == nil {
		return time.Duration(w.config.Monitor.Step)
	}
	return w.policy.Spec.Step
}

// delay is at most a step, since the runtime refuses a row that is two steps old.
func (w *worker) delay() time.Duration {
	step := w.stepLength()
	delay := cmp.Or(time.Duration(w.config.Monitor.Delay), min(step/4, 15*time.Second))
	if !w.process.file.Alone {
		// A fleet's queries are spread over some seconds.
		share := float64(crc32.ChecksumIEEE([]byte(w.config.Service))) / math.MaxUint32
		delay += time.Duration(share * float64(min(step/4, 15*time.Second)))
	}
	return min(delay, step)
}

// latestRow returns the end of the last step that can be read at a time, on a grid counted from the Unix epoch.
func (w *worker) latestRow(at time.Time) time.Time {
	nanoseconds := at.Add(-w.delay()).UnixNano()
	return time.Unix(0, nanoseconds-nanoseconds%int64(w.stepLength())).UTC()
}

// useInTurn is for the start, when no step is kept waiting. It passes over nil.
func (w *worker) useInTurn(ctx context.Context, p *core.Policy) {
	if p == nil {
		return
	}
	select {
	case <-ctx.Done():
	case w.process.computing <- struct{}{}:
		w.use(p)
		w.process.computing.end()
	}
}

// use puts a policy in service.
func (w *worker) use(p *core.Policy) {
	w.nextPolicy = nil
	history, err := w.core.History()
	if w.policy == nil {
		history, err = w.state.loadHistory()
		w.lastRow = time.Time{}
		w.state.wantLease()
	}
	canReadPast := w.config.Monitor.Ganglia == nil
	if canReadPast && history != nil && history.Step != p.Spec.Step {
		history = nil // rows of another length are better read anew
	}
	err = cmp.Or(err, w.core.Use(p, history))
	// The first step may read weeks of rows. Saving right after it keeps them, and gives back the memory.
	w.past = past{unread: w.past.unread}
	// A rule keeps only hours, and a seasonal policy that followed it would run for weeks unlike how it was scored.
	if since := w.core.Since(); canReadPast && !since.IsZero() {
		w.past.unread.add(time.Time{}, since)
	}
	if err != nil {
		w.log.Warn(fmt.Sprintf("The saved history is of no use, so it starts afresh: %v.", err),
			"event", "history_lost")
	}
	w.policy, w.status.Policy = p, &policyStatus{p.Version, p.Spec.Step.String(), p.DataUntil}
	w.log.Info("The policy "+p.Version+" is in service.",
		"event", "policy", "policy", p.Version, "step", p.Spec.Step.String())
	warnings, _ := w.settings.Check(p) // the follower refused any policy that fails
	for _, warning := range warnings {
		w.log.Warn(warning, "event", "limits_differ")
	}
}

// look follows the target between steps.
func (w *worker) look(ctx context.Context) {
	if w.sources.target == nil {
		return
	}
	w.state.followLease(w.core)
	reading := w.readTarget(ctx, core.Row{})
	if reading != nil {
		w.core.Look(now(), *reading)
	}
	w.announce()
	_ = w.state.saveMemory(ctx, w.core.Memory()) // reported, and tried again at the next look
}

// announce logs the core's events. A standby's would only repeat the leader's,
// or take its orders for someone else's.
func (w *worker) announce() {
	for _, event := range w.core.Events() {
		if !w.state.leading {
			continue
		}
		w.counters.events.WithLabelValues(event.Code).Inc()
		if event.Warning {
			w.log.Warn(event.Message, "event", event.Code)
			go w.tellTarget(event)
		} else {
			w.log.Info(event.Message, "event", event.Code)
		}
	}
}

// keepHouse writes the recordings, the totals and the history when their time has come, or at once.
func (w *worker) keepHouse(atOnce bool) {
	w.recordings.flush(atOnce)
	if atOnce || time.Since(w.totalsSaved) >= w.recordings.every {
		w.totalsSaved = time.Now()
		w.problems.report("totals", w.state.saveTotals(w.core.Totals()))
	}
	// A history can take megabytes, and what a kill loses of it is read again from Prometheus.
	historyEvery := min(60*w.stepLength(), time.Hour)
	if w.config.Monitor.Ganglia != nil {
		historyEvery = min(historyEvery, 10*time.Minute)
	}
	switch {
	// An empty one would replace a good one, as after a new step with the monitor down.
	case w.core.Until().IsZero():
		return
	case atOnce:
		w.process.computing <- struct{}{}
	case time.Since(w.past.saved) < historyEvery || !w.process.computing.tryTake():
		return
	}
	defer w.process.computing.end()
	w.past.saved = time.Now()
	w.problems.report("history", w.state.saveHistory(w.core))
	w.process.madeGarbage()
}
