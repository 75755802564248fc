package core

import (
	"time"

	"github.com/tideline/tideline/runtime/trainer"
)

// Slack is how far a resize may reach into a row that still counts as at rest. A caller that looks
// within it after each step lets a resize of k steps, and the time to order it, span k rows as in the simulator.
func Slack(step time.Duration) time.Duration { return min(step/4, 10*time.Second) }

// rowStart is the cluster as the row in progress found it.
type rowStart struct {
	lastRow time.Time
	// at is when the last step was made. Orders go out a little after a row's end, so the next row counts from then.
	at    time.Time
	ready int
	// unchanged is the number of nodes that have served ever since, or 0 once that has changed.
	unchanged int
}

func (c *Core) openRow(in Input) {
	c.rowStart = rowStart{lastRow: in.Row.Time, at: in.Now, ready: c.rowStart.ready}
	if in.Target != nil {
		c.rowStart.ready = in.Target.Ready
		c.rowStart.unchanged = c.serving(*in.Target)
	}
}

// watchRow takes in a reading from within the row.
func (c *Core) watchRow(now time.Time, r Reading) {
	if c.policy != nil && now.Sub(c.rowStart.at) <= Slack(c.policy.Spec.Step) {
		c.rowStart.ready = r.Ready
	}
	if c.serving(r) != c.rowStart.unchanged {
		c.rowStart.unchanged = 0
	}
}

// serving leaves out a rollout's surge, and nodes that were told to leave.
func (c *Core) serving(r Reading) int {
	return min(r.Ready, min(r.Wanted, c.memory.heading())+r.HPA.Added)
}

// closeRow sums up the cluster during the row that has ended.
func (c *Core) closeRow(in Input) *situation {
	size := trainer.Size{Nodes: c.memory.heading(), Resizing: c.resizedDuring(in.Row.Time)}
	if in.Target != nil {
		size.Serving = in.Target.Ready
		// Nodes that came during the row did little of its work.
		if size.Resizing && c.rowStart.ready > 0 {
			size.Serving = min(size.Serving, c.rowStart.ready)
		}
	}
	s := &situation{core: c, policy: c.policy, in: in, size: size, due: size.Nodes, blocked: size.Resizing}
	if c.policy != nil && c.memory.Seen {
		c.onTime.advance(c.policy, in.Row.Time, size.Nodes)
	}
	if c.overlaps() {
		// Among hundreds of pods a few are always being replaced, and must not keep the rest from shrinking.
		const oneIn = 50
		s.due = c.onTime.cluster.Ready - c.onTime.cluster.Ready/oneIn
		s.blocked = !c.takesOverlappingOrder()
	} else if size.Resizing {
		c.memory.BusyRow = in.Row.Time
	}
	s.overdue = s.blocked && in.Target != nil && c.overdue(in.Now)
	return s
}

// resizedDuring is the simulator's Resizing: whether nodes were booting or draining in the row that ends at a time.
func (c *Core) resizedDuring(row time.Time) bool {
	if c.memory.Resize.underWay() || c.reading.Resizing {
		return true
	}
	if c.policy == nil {
		return c.memory.Ended.After(c.rowStart.at)
	}
	start := row.Add(-c.policy.Spec.Step)
	if c.rowStart.lastRow.Equal(start) {
		start = c.rowStart.at
	}
	return c.memory.Ended.After(start.Add(Slack(c.policy.Spec.Step)))
}
