package controller

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tideline/tideline/internal/controller/core"
)

// fullRows is the longest gap of which every column is read. Of weeks, only what the policy needs is worth the memory.
const fullRows = 256

// past is how far a worker has come in reading and saving its history.
type past struct {
	asked    time.Time // the step at which rows were last recalled
	saved    time.Time
	unread   unread
	failures int // of long reads, under this policy
}

// unread is a long stretch that the history lacks, and that is read when the worker gets a turn.
type unread struct {
	after, before time.Time
	// unrecorded is when the recordings began to lack it too, or zero.
	unrecorded time.Time
	due        bool // the monitor has been seen to work
}

func (u *unread) add(after, before time.Time) {
	if u.before.IsZero() || after.Before(u.after) {
		u.after = after
	}
	if before.After(u.before) {
		u.before = before
	}
}

// tryAgain leaves a stretch for after the next step, unless the server seems never to give it.
func (p *past) tryAgain(after, before time.Time) {
	const mostFailures = 3
	p.failures++
	if p.failures < mostFailures {
		p.unread.add(after, before)
	}
}

// recall reads the rows that were missed or late before a step's, adds them to the history, and returns them.
func (w *worker) recall(ctx context.Context, n need, in core.Input) []core.Row {
	row, until, most := in.Row.Time, w.recordings.until, int64(fullRows)
	if w.policy != nil {
		until, most = w.core.Until(), int64(w.policy.Spec.HistorySteps())
	}
	count := min(most, int64(row.Sub(until)/n.step)-1)
	if len(n.lacking(in.Row)) > 0 || count <= 0 || w.policy == nil && until.IsZero() {
		return nil
	}
	// While samples stay late, the weeks before are not read again at each step.
	if in.Row.Late && row.Sub(w.past.asked) == n.step {
		count = min(count, core.LateRows)
	}
	w.past.asked = row
	switch {
	case count <= fullRows:
	case w.process.reading.tryTake():
		defer w.process.reading.end()
	default:
		count = fullRows
		w.past.unread.add(until, row.Add(-fullRows*n.step))
		w.past.unread.unrecorded = cmp.Or(w.past.unread.unrecorded, w.recordings.until)
	}
	rows := w.readPast(ctx, n, row, count)
	if len(rows) == 0 || w.policy == nil {
		return rows
	}
	// Recalled rows are taken to have the present size.
	if !w.core.Memory().Seen {
		reading := w.readTarget(ctx, in.Row)
		if reading != nil {
			w.core.Look(now(), *reading)
		}
	}
	w.core.Recall(rows)
	w.log.Info("Filled the history from the monitor.", "event", "history_filled", "rows", len(rows))
	return rows
}

// deepen reads the unread stretch, as far back as the policy looks.
func (w *worker) deepen(ctx context.Context) {
	n, stretch := w.need(), w.past.unread
	w.past.unread = unread{}
	count := int64(w.policy.Spec.HistorySteps()) - int64(w.lastRow.Sub(stretch.before)/n.step)
	rows := w.readPast(ctx, n, stretch.before, min(count, int64(stretch.before.Sub(stretch.after)/n.step)-1))
	if len(rows) == 0 {
		return
	}
	w.core.Deepen(rows)
	w.recordings.fillSince(stretch.unrecorded, rows)
	w.past.saved = time.Time{}
	w.log.Info("Filled the history further back from the monitor.", "event", "history_filled", "rows", len(rows))
}

// readPast returns the whole and timely rows among so many before one.
func (w *worker) readPast(ctx context.Context, n need, before time.Time, count int64) []core.Row {
	// A server that cannot give weeks in time may still give the last hours.
	const attempts, shortenBy = 3, 16
	for attempt := 1; attempt <= attempts && count > 0 && ctx.Err() == nil; attempt++ {
		columns := slices.DeleteFunc(slices.Clone(w.settings.Columns), func(column string) bool {
			return count > fullRows && !slices.Contains(n.columns, column) && !core.IsLatency(column)
		})
		from, to := before.Add(-time.Duration(count)*n.step), before.Add(-n.step)
		rows, err := w.sources.readRows(ctx, n, columns, from, to, max(patience(n.step), 20*time.Second))
		rows = slices.DeleteFunc(rows, func(row core.Row) bool { return !n.metBy(row) })
		if err != nil {
			w.log.Warn("The history could not be filled whole: "+err.Error()+".",
				"event", "history_unfilled", "rows", count)
		}
		if err != nil && attempt == 1 && count > fullRows {
			w.past.tryAgain(from.Add(-n.step), before)
		}
		if err == nil || len(rows) > 0 {
			return rows
		}
		count /= shortenBy
	}
	return nil
}
