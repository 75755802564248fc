package controller

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/tideline/tideline/internal/controller/core"
)

const (
	// lookEvery keeps the status fresh through a long step.
	lookEvery = 15 * time.Second
	// grace is how long a start waits for the store, and a stop for an order's outcome.
	grace = 5 * time.Second
)

type outcome struct {
	order core.Order
	core.Outcome
	err error
}

func now() time.Time { return time.Now().UTC() }

// loop is the only goroutine that changes anything. It gets a policy, or nil, after each look at the store.
func (c *controller) loop(ctx context.Context, policies <-chan *core.Policy) {
	select {
	case <-ctx.Done():
	case <-time.After(grace):
	case p := <-policies:
		c.use(p)
	}
	var nextLook time.Time
	for ctx.Err() == nil {
		switch row := c.latestRow(now()); {
		// The second test is for a clock that has been set back.
		case row.After(c.lastRow) || c.lastRow.Sub(row) > c.stepLength():
			c.step(ctx, row)
			if c.lastRow, nextLook = row, time.Now().Add(lookEvery); c.core.Resizing() {
				nextLook = time.Now().Add(core.Slack(c.stepLength()) / 2)
			}
		case !time.Now().Before(nextLook):
			c.look(ctx)
			nextLook = time.Now().Add(lookEvery)
		}
		c.publish()
		c.keepHouse(false)
		nextStep := c.latestRow(c.lastRow.Add(c.delay())).Add(c.stepLength() + c.delay())
		select {
		case <-ctx.Done():
		case <-time.After(min(time.Until(nextStep), time.Until(nextLook))):
		case p := <-policies:
			c.use(p)
		case o := <-c.outcomes:
			c.take(ctx, o)
			nextLook = time.Time{}
		}
	}
}

func (c *controller) stepLength() time.Duration {
	if c.policy == nil {
		return time.Duration(c.config.Monitor.Step)
	}
	return c.policy.Spec.Step
}

// delay is at most a step, since the runtime refuses a row that is two steps old.
func (c *controller) delay() time.Duration {
	step := c.stepLength()
	return min(cmp.Or(time.Duration(c.config.Monitor.Delay), min(step/4, 15*time.Second)), step)
}

// patience bounds one request.
func (c *controller) patience() time.Duration {
	return min(max(c.stepLength(), 2*time.Second), 30*time.Second)
}

// latestRow returns the end of the last step that can be read at a time, on a grid counted from the Unix epoch.
func (c *controller) latestRow(at time.Time) time.Time {
	nanoseconds := at.Add(-c.delay()).UnixNano()
	return time.Unix(0, nanoseconds-nanoseconds%int64(c.stepLength())).UTC()
}

// use puts a policy in service, unless it is nil.
func (c *controller) use(p *core.Policy) {
	if p == nil {
		return
	}
	history, err := c.core.History()
	if c.policy == nil {
		history, err = c.loadHistory()
		c.lastRow = time.Time{}
		if c.contend != nil {
			c.contend()
		}
	}
	c.carriedSince = time.Time{}
	switch {
	case history == nil || c.config.Monitor.Ganglia != nil:
	case history.Step != p.Spec.Step:
		history = nil // rows of another length are better read anew, where they can be
	default:
		c.carriedSince = history.Since()
	}
	// The first step may read weeks of rows. Saving right after it keeps them, and gives back the memory.
	c.historySaved = time.Time{}
	if err = cmp.Or(err, c.core.Use(p, history)); err != nil {
		c.log.Warn(fmt.Sprintf("The saved history is of no use, so it starts afresh: %v.", err), "event", "history_lost")
	}
	c.policy, c.status.Policy = p, &policyStatus{p.Version, p.Spec.Step.String(), p.DataUntil}
	c.log.Info("The policy "+p.Version+" is in service.", "event", "policy", "policy", p.Version, "step", p.Spec.Step.String())
	warnings, _ := c.settings.Check(p) // the follower refused any policy that fails
	for _, warning := range warnings {
		c.log.Warn(warning, "event", "limits_differ")
	}
}

// look follows the target between steps.
func (c *controller) look(ctx context.Context) {
	if c.target == nil {
		return
	}
	c.followLease()
	if reading := c.readTarget(ctx, core.Row{}); reading != nil {
		c.core.Look(now(), *reading)
	}
	c.announce()
	_ = c.saveMemory(ctx) // reported, and tried again at the next look
}

// send makes an attempt beside the loop, which goes on recording. Stopping the controller does not break it off.
func (c *controller) send(ctx context.Context, order core.Order) {
	c.attempts++
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.settings.TimeLimit)
		defer cancel()
		result, err := c.target.Resize(ctx, order)
		c.outcomes <- outcome{order, result, err}
	}()
}

func (c *controller) take(ctx context.Context, o outcome) {
	c.attempts--
	c.core.Sent(now(), o.order.Key, o.Outcome)
	direction := "grow"
	if o.order.To < o.order.From {
		direction = "shrink"
	}
	c.counters.orders.WithLabelValues(direction, string(o.Outcome)).Inc()
	log := c.log.With("event", "order", "key", o.order.Key, "from", o.order.From, "to", o.order.To, "outcome", o.Outcome)
	if o.err != nil {
		log.Error(fmt.Sprintf("The order for %d nodes did not go through: %v.", o.order.To, o.err))
	} else {
		log.Info(fmt.Sprintf("The order for %d nodes was %s.", o.order.To, o.Outcome))
	}
	_ = c.saveMemory(ctx) // reported, and tried again at the next look
}

// announce logs the core's events. A standby's would only repeat the leader's, or take its orders for someone else's.
func (c *controller) announce() {
	for _, event := range c.core.Events() {
		if !c.status.Leading {
			continue
		}
		c.counters.events.WithLabelValues(event.Code).Inc()
		if event.Warning {
			c.log.Warn(event.Message, "event", event.Code)
		} else {
			c.log.Info(event.Message, "event", event.Code)
		}
	}
}

// keepHouse writes the recordings and the history when their time has come, or at once.
func (c *controller) keepHouse(atOnce bool) {
	// A history can take megabytes, and what a kill loses of it is read again from Prometheus.
	historyEvery := min(60*c.stepLength(), 10*time.Minute)
	if atOnce || time.Since(c.flushed) >= time.Duration(c.config.Recordings.Flush) {
		c.flushed = time.Now()
		c.problems.report("recordings", c.recorder.Flush(now()))
	}
	// An empty one would replace a good one, as after a new step with the monitor down.
	if !c.core.Until().IsZero() && (atOnce || time.Since(c.historySaved) >= historyEvery) {
		c.historySaved = time.Now()
		c.problems.report("history", c.saveHistory())
		// It takes two collections, since the encoder's buffers outlast the first in their pool.
		runtime.GC()
		debug.FreeOSMemory()
	}
}

func (c *controller) finish(ctx context.Context) {
	c.keepHouse(true)
	for deadline := time.After(grace); c.attempts > 0; {
		select {
		case o := <-c.outcomes:
			c.take(ctx, o)
		case <-deadline:
			c.log.Warn("An order is still under way; the next start takes it up.", "event", "order_left")
			return
		}
	}
}
