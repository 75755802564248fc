package controller

import (
	"context"
	"slices"
	"time"

	"github.com/tideline/tideline/internal/controller/core"
)

// recall fills the history, at start or after an outage, with the rows before one, and returns them.
func (c *controller) recall(ctx context.Context, row time.Time) []core.Row {
	rows := c.readPast(ctx, row, min(int64(c.policy.HistorySteps()), int64(row.Sub(c.core.Until())/c.stepLength())-1))
	if len(rows) > 0 {
		c.core.Recall(rows)
		c.log.Info("Filled the history from the monitor.", "event", "history_filled", "rows", len(rows))
	}
	return rows
}

// deepen reads what a policy looks back on beyond the history that it was handed. A rule keeps only
// hours, and a seasonal policy that followed it would otherwise run for weeks unlike how it was scored.
func (c *controller) deepen(ctx context.Context, row time.Time) {
	since := c.carriedSince
	c.carriedSince = time.Time{}
	rows := c.readPast(ctx, since, int64(c.policy.HistorySteps())-int64(row.Sub(since)/c.stepLength()))
	if len(rows) == 0 {
		return
	}
	if err := c.core.Deepen(rows); err != nil {
		c.log.Warn("The history could not be filled: "+err.Error()+".", "event", "history_unfilled", "rows", len(rows))
		return
	}
	c.historySaved = time.Time{}
	c.log.Info("Filled the history further back from the monitor.", "event", "history_filled", "rows", len(rows))
}

// readPast returns the usable rows among so many before one.
func (c *controller) readPast(ctx context.Context, before time.Time, count int64) []core.Row {
	// A server that cannot give weeks in time may still give the last hours.
	const attempts, shortenBy = 3, 16
	step := c.stepLength()
	for attempt := 1; attempt <= attempts && count > 0 && ctx.Err() == nil; attempt, count = attempt+1, count/shortenBy {
		request, cancel := context.WithTimeout(ctx, max(c.patience(), 20*time.Second))
		rows, err := c.monitor.Rows(request, c.policy.Columns(), before.Add(-time.Duration(count)*step), before.Add(-step), step)
		cancel()
		if err == nil {
			return slices.DeleteFunc(rows, func(r core.Row) bool { return !c.policy.Usable(r) })
		}
		c.log.Warn("The history could not be filled: "+err.Error()+".", "event", "history_unfilled", "rows", count)
	}
	return nil
}
