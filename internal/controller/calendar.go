package controller

import (
	"fmt"
	"slices"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/runtime/trainer"
)

// calendar is what was last read of the operator's file.
type calendar struct {
	events []trainer.Event
	read   bool
}

// readCalendar looks at the file before each step. While it cannot be read, the events stay as they were.
func (w *worker) readCalendar() {
	if w.config.Calendar == "" {
		return
	}
	events, err := job.ReadCalendar(w.config.Calendar, w.config.Service)
	w.problems.report("calendar", err)
	if err != nil || w.calendar.read && slices.Equal(events, w.calendar.events) {
		return
	}
	w.calendar = calendar{events, true}
	w.core.SetCalendar(events)
	w.log.Info("The calendar is read: "+describeEvents(events)+".", "event", "calendar")
}

func describeEvents(events []trainer.Event) string {
	coming := slices.DeleteFunc(slices.Clone(events), func(e trainer.Event) bool { return e.Until.Before(now()) })
	if len(coming) == 0 {
		return "no event is to come"
	}
	next := slices.MinFunc(coming, func(a, b trainer.Event) int { return a.From.Compare(b.From) })
	return fmt.Sprintf("%d to come, the next from %s UTC", len(coming), next.From.Format("2006-01-02 15:04"))
}
