package core

import "time"

const (
	// undatedGrace is how long an operator gets to show that it has noticed a new size.
	undatedGrace = 2 * time.Minute
	// leastStuckAfter allows for a new machine or an image pull, however quick the policy takes a resize to be.
	leastStuckAfter = 15 * time.Minute
)

// Slack is how far a resize may reach into a row that still counts as at rest. A caller that looks
// within it after each step lets a resize of k steps, and the time to order it, span k rows as in the simulator.
func Slack(step time.Duration) time.Duration { return min(step/4, 10*time.Second) }

// Look follows the cluster, at a step or between two.
func (c *Core) Look(now time.Time, r Reading) {
	m, resize := &c.memory, &c.memory.Resize
	if !m.Seen {
		m.Seen, m.Nodes = true, r.Wanted
	}
	c.forgetFuture(now)
	c.expire(now)
	onTheWay := resize.unseen() && min(resize.From, resize.To) <= r.Wanted && r.Wanted <= max(resize.From, resize.To)
	switch {
	case onTheWay && (r.Wanted == resize.To || resize.Stage == failed && r.Wanted != resize.From):
		// An order that broke off half way is over once that half is done.
		resize.Stage, resize.To, m.Nodes = running, r.Wanted, r.Wanted
	case onTheWay:
	case r.Wanted != m.Nodes:
		c.followOthers(now, r)
	case resize.Stage == atRest && r.Resizing:
		*resize = Resize{Stage: running, From: r.Wanted, To: r.Wanted, Began: now, Lacking: r.Wanted}
	}
	if resize.underWay() {
		c.change = [2]int{resize.From, resize.To}
	}
	if resize.Stage == running && c.finished(now, r) {
		c.say(false, "resize_done", "The resize from %d to %d nodes is done after %v.", resize.From, resize.To, since(now, resize.Began))
		*resize, m.Ended = Resize{}, now
	}
	if c.Stuck(now) && !c.reportedStuck {
		c.say(true, "stuck", "The resize from %d to %d nodes is stuck: after %v, %d are wanted and %d ready.",
			resize.From, resize.To, since(now, resize.Began), r.Wanted, r.Ready)
	}
	if rack := r.Racks; c.policy != nil && rack > 1 && rack != c.reading.Racks && c.policy.Spec.MultipleOf%rack != 0 {
		c.say(true, "racks_differ", "The cluster has %d racks, but the policy was trained with multiple_of %d, and will leave them uneven.", rack, c.policy.Spec.MultipleOf)
	}
	if min(r.Ready, r.Wanted, m.heading()) != c.serving {
		c.serving = 0
	}
	c.reading, c.reportedStuck = r, c.Stuck(now)
}

func since(now, then time.Time) time.Duration { return now.Sub(then).Round(time.Millisecond) }

// forgetFuture keeps a clock that was once far ahead from holding the size until then.
func (c *Core) forgetFuture(now time.Time) {
	m := &c.memory
	for _, t := range []*time.Time{&m.Ended, &m.BusyRow, &m.ByHand, &m.Resize.Began, &m.Resize.Tried} {
		if t.After(now) {
			*t = now
		}
	}
	if latest := now.Add(c.settings.TimeLimit); m.Resize.Doubt.After(latest) {
		m.Resize.Doubt = latest
	}
}

// expire gives up on attempts whose outcome will never be heard.
func (c *Core) expire(now time.Time) {
	resize := &c.memory.Resize
	switch waited := now.Sub(resize.Tried); {
	case resize.Stage == sending && !c.sending && waited >= c.settings.TimeLimit:
		resize.Stage, resize.Doubt = failed, now.Add(c.settings.TimeLimit)
	case resize.Stage == accepted && waited > c.stuckAfter():
		resize.Stage, resize.Tried = failed, now
	case resize.Stage == failed && waited > max(c.stuckAfter(), 2*c.backOff()) && now.After(resize.Doubt):
		*resize = Resize{}
	}
}

// followOthers takes in hand a resize that this controller did not order.
func (c *Core) followOthers(now time.Time, r Reading) {
	m := &c.memory
	resize := c.begin(now, running, r.Wanted)
	if earlier := m.Resize; earlier.Stage == running {
		resize.From, resize.Lacking, resize.Surplus = earlier.From, earlier.Lacking, earlier.Surplus
	}
	// In shadow mode every resize is someone else's, and there is nothing to respect.
	if c.settings.Acting {
		m.ByHand, m.ShrunkByHand = now, r.Wanted < m.Nodes
		c.say(true, "manual", "Someone else changed the size from %d to %d nodes; that is respected for %v.", m.Nodes, r.Wanted, c.settings.RespectManual)
	}
	m.Resize, m.Nodes, c.sending = resize, r.Wanted, false
}

func (c *Core) begin(now time.Time, stage stage, to int) Resize {
	before := c.reading
	return Resize{
		Stage: stage, From: c.memory.Nodes, To: to, Began: now,
		Lacking: max(before.Wanted-before.Ready, 0), Surplus: max(before.Present-before.Wanted, 0),
	}
}

func (c *Core) finished(now time.Time, r Reading) bool {
	resize := &c.memory.Resize
	working := r.Resizing || r.Busy != "" ||
		resize.To >= resize.From && r.Ready < resize.To-resize.Lacking ||
		resize.To <= resize.From && r.Present > resize.To+resize.Surplus
	resize.Stirred = r.Undated && (resize.Stirred || working)
	return !working && !c.sending && (!r.Undated || resize.Stirred || now.Sub(resize.Began) >= undatedGrace)
}

// resizedDuring is the simulator's Resizing: whether nodes were booting or draining in the row that ends at a time.
func (c *Core) resizedDuring(row time.Time) bool {
	if c.memory.Resize.underWay() || c.reading.Resizing {
		return true
	}
	if c.policy == nil {
		return c.memory.Ended.After(c.lastNow)
	}
	// Orders go out a little after a row's end, so rows are taken to start when the step before was made.
	start := row.Add(-c.policy.Spec.Step)
	if c.lastRow.Equal(start) {
		start = c.lastNow
	}
	return c.memory.Ended.After(start.Add(Slack(c.policy.Spec.Step)))
}

// Resizing reports whether a resize is under way.
func (c *Core) Resizing() bool { return c.memory.Resize.underWay() }

// Stuck reports whether a resize has been under way, or has kept failing, for too long.
func (c *Core) Stuck(now time.Time) bool {
	resize := c.memory.Resize
	if resize.Stage == failed {
		now = resize.Tried
	}
	return resize.Stage != atRest && now.Sub(resize.Began) > c.stuckAfter()
}

func (c *Core) stuckAfter() time.Duration {
	if c.settings.StuckAfter > 0 {
		return c.settings.StuckAfter
	}
	if c.policy == nil {
		return leastStuckAfter
	}
	steps := c.policy.world.ResizeSteps(c.memory.Resize.To - c.memory.Resize.From)
	return max(leastStuckAfter, 3*time.Duration(steps)*c.policy.Spec.Step)
}
