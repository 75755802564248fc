package core

import (
	"cmp"
	"time"
)

const (
	// undatedGrace is how long an operator gets to show that it has noticed a new size.
	undatedGrace = 2 * time.Minute
	// leastStuckAfter allows for a new machine or an image pull, however quick the policy takes a resize to be.
	leastStuckAfter = 15 * time.Minute
)

// Look follows the cluster, at a step or between two.
func (c *Core) Look(now time.Time, r Reading) {
	m, resize := &c.memory, &c.memory.Resize
	if !m.Seen {
		m.Seen, m.Nodes = true, r.Wanted
	}
	c.forgetFuture(now)
	c.expire(now)
	c.followWanted(now, r)
	if resize.underWay() {
		c.resizedFrom = resize.From
	}
	if resize.Stage == running && c.finished(now, r) {
		c.say(false, "resize_done", "The resize from %d to %d nodes is done after %v.",
			resize.From, resize.To, since(now, resize.Began))
		resize.move(finished)
		m.Ended = now
	}
	c.warn(now, r)
	c.watchRow(now, r)
	c.reading = r
}

// followWanted finds out whose doing the wanted size is.
func (c *Core) followWanted(now time.Time, r Reading) {
	m, resize := &c.memory, &c.memory.Resize
	onTheWay := resize.unseen() && min(resize.From, resize.To) <= r.Wanted && r.Wanted <= max(resize.From, resize.To)
	// An order that broke off half way is over once that half is done.
	brokeOff := resize.Stage == failed && r.Wanted != resize.From
	switch {
	case onTheWay && (r.Wanted == resize.To || brokeOff):
		resize.move(shown)
		resize.To, m.Nodes = r.Wanted, r.Wanted
	case onTheWay:
	case r.Wanted != m.Nodes:
		c.followOthers(now, r)
	case resize.Stage == atRest && r.Resizing:
		c.begin(now, byOthers, r.Wanted)
		resize.Lacking, resize.Surplus = r.Wanted, 0
	}
}

func (c *Core) warn(now time.Time, r Reading) {
	resize, stuck := c.memory.Resize, c.Stuck(now)
	if stuck && !c.reportedStuck {
		c.say(true, "stuck", "The resize from %d to %d nodes is stuck: after %v, %d are wanted and %d ready.",
			resize.From, resize.To, since(now, resize.Began), r.Wanted, r.Ready)
	}
	c.reportedStuck = stuck
	if c.policy != nil && r.Racks > 1 && r.Racks != c.reading.Racks && c.policy.Spec.MultipleOf%r.Racks != 0 {
		c.say(true, "racks_differ",
			"The cluster has %d racks, but the policy was trained with multiple_of %d, and will leave them uneven.",
			r.Racks, c.policy.Spec.MultipleOf)
	}
}

func since(now, then time.Time) time.Duration { return now.Sub(then).Round(time.Millisecond) }

// forgetFuture keeps a clock that was once far ahead from holding the size until then.
func (c *Core) forgetFuture(now time.Time) {
	m := &c.memory
	times := []*time.Time{&m.Ended, &m.BusyRow, &m.ByHand, &m.Withdrawn, &m.Broken, &m.Resize.Began, &m.Resize.Tried}
	for _, t := range times {
		if t.After(now) {
			*t = now
		}
	}
	latest := now.Add(c.settings.TimeLimit)
	if m.Resize.Doubt.After(latest) {
		m.Resize.Doubt = latest
	}
}

// expire gives up on attempts whose outcome will never be heard.
func (c *Core) expire(now time.Time) {
	resize := &c.memory.Resize
	waited := now.Sub(resize.Tried)
	switch {
	case resize.Stage == sending && !c.sending && waited >= c.settings.TimeLimit:
		resize.move(timedOut)
		resize.Doubt = now.Add(c.settings.TimeLimit)
	case resize.Stage == accepted && waited > c.stuckAfter():
		resize.move(timedOut)
		resize.Tried = now
	case resize.Stage == failed && waited > max(c.stuckAfter(), 2*c.backOff()) && now.After(resize.Doubt):
		resize.move(timedOut)
	}
}

// followOthers takes in hand a resize that this controller did not order.
func (c *Core) followOthers(now time.Time, r Reading) {
	m, earlier := &c.memory, c.memory.Resize
	c.begin(now, byOthers, r.Wanted)
	if earlier.Stage == running {
		m.Resize.From, m.Resize.Lacking, m.Resize.Surplus = earlier.From, earlier.Lacking, earlier.Surplus
	}
	// In shadow mode every resize is someone else's, and there is nothing to respect. Nor is an HPA a person.
	if c.settings.Acting && (r.HPA.Name == "" || r.HPA.Adopted) {
		m.ByHand, m.ShrunkByHand = now, r.Wanted < m.Nodes
		c.say(true, "manual", "Someone else changed the size from %d to %d nodes; that is respected for %v.",
			m.Nodes, r.Wanted, c.settings.RespectManual)
	}
	m.Nodes, c.sending = r.Wanted, false
}

// begin puts a new resize in place of the one in hand.
func (c *Core) begin(now time.Time, cause trigger, to int) {
	earlier, before := c.memory.Resize, c.reading
	resize := Resize{
		Stage: earlier.Stage, From: c.memory.Nodes, To: to, Began: now,
		Lacking: max(before.Wanted-before.Ready, 0), Surplus: max(before.Present-before.Wanted, 0),
	}
	if c.overlaps() && earlier.Stage == running {
		resize.takeOver(earlier, before.Ready)
	}
	resize.move(cause)
	c.memory.Resize = resize
}

// takeOver goes on waiting for the nodes of an earlier resize. While those are not ready it keeps that one's
// beginning too, or an order at every step would keep pods that stay Pending from ever counting as stuck.
func (r *Resize) takeOver(earlier Resize, ready int) {
	r.Lacking = earlier.Lacking
	r.Surplus = earlier.Surplus
	if !earlier.grows() {
		return
	}
	r.Awaited = min(cmp.Or(earlier.Awaited, earlier.To), r.To)
	if ready < r.Awaited-r.Lacking {
		r.Began = earlier.Began
	} else {
		r.Awaited = r.To
	}
}

// grows reports whether the resize waits for nodes to be ready.
func (r Resize) grows() bool { return r.To >= r.From || r.Awaited > 0 }

func (c *Core) finished(now time.Time, r Reading) bool {
	resize := &c.memory.Resize
	working := r.Resizing || r.Busy != "" ||
		resize.grows() && r.Ready < resize.To-resize.Lacking ||
		resize.To <= resize.From && r.Present > resize.To+resize.Surplus
	resize.Stirred = r.Undated && (resize.Stirred || working)
	return !working && !c.sending && (!r.Undated || resize.Stirred || now.Sub(resize.Began) >= undatedGrace)
}

// Resizing reports whether a resize is under way.
func (c *Core) Resizing() bool { return c.memory.Resize.underWay() }

func (c *Core) overlaps() bool { return c.policy != nil && c.policy.Spec.Resize.Overlap }

// takesOverlappingOrder reports whether the target shows the last order, and could start on another.
func (c *Core) takesOverlappingOrder() bool {
	if !c.memory.Resize.underWay() {
		return !c.reading.Resizing
	}
	return c.memory.Resize.Stage == running && !c.sending && !c.handingOver()
}

// overdue reports whether the resize in hand has outlasted its job's boot or drain time, and a growth could be
// ordered over it. That is so with a pod that stays Pending.
func (c *Core) overdue(now time.Time) bool {
	if c.policy == nil || c.sending || c.reading.Busy != "" || c.handingOver() {
		return false
	}
	resize := c.memory.Resize
	late := now.Sub(resize.Began) > c.expected()+c.policy.Spec.Step/2
	return late && (resize.Stage == running || resize.Stage == accepted && resize.To > resize.From)
}

// handingOver reports whether a node that has data may be leaving, which no order must disturb.
func (c *Core) handingOver() bool {
	resize, r := c.memory.Resize, c.reading
	switch {
	case r.Stateless:
		return false
	case resize.To <= resize.From:
		return r.Resizing || r.Undated || r.Present > r.Wanted
	}
	// A target's word that it is resizing may just mean the nodes that have yet to join.
	onlyJoining := r.Ready < r.Wanted && r.Present <= r.Wanted
	return r.Resizing && !onlyJoining
}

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
	return max(leastStuckAfter, 3*c.expected())
}

// expected returns how long the policy's job says that the resize in hand takes.
func (c *Core) expected() time.Duration {
	resize, spec := c.memory.Resize, &c.policy.Spec
	change := resize.To - resize.From
	steps := spec.Resize.Steps(resize.From, change) + spec.Resize.Settles(change)
	if resize.Awaited > 0 {
		steps = max(spec.Resize.BootSteps, spec.Resize.DrainSteps)
	}
	return time.Duration(steps) * spec.Step
}
