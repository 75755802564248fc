package spec

import (
	"errors"
	"fmt"
	"time"
)

// The limits of a calendar.
const (
	MostEvents = 1000
	mostFactor = 1000
)

// Event is something that people know ahead. It has a factor, a least size, or both.
type Event struct {
	Name  string    `json:"name,omitempty"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	// Factor is the load that it brings, as a multiple of the usual load at that time.
	Factor float64 `json:"factor,omitempty"`
	// MinNodes must be serving throughout.
	MinNodes int `json:"min_nodes,omitempty"`
}

// ValidateCalendar names the first event that makes no sense, counting from 1.
func ValidateCalendar(events []Event) error {
	if len(events) > MostEvents {
		return fmt.Errorf("it has %d events, and the limit is %d", len(events), MostEvents)
	}
	for i := range events {
		if err := events[i].validate(); err != nil {
			return fmt.Errorf("event %d: %w", i+1, err)
		}
	}
	return nil
}

func (e *Event) validate() error {
	switch {
	case e.From.IsZero() || e.Until.IsZero():
		return errors.New("give both from and until")
	case e.From.Year() < 1970 || e.Until.Year() > 2200:
		return errors.New("its times must lie from 1970 to 2200")
	case !e.Until.After(e.From):
		return errors.New("until must come after from")
	case e.Factor == 0 && e.MinNodes == 0:
		return errors.New("give a factor, or min_nodes")
	case e.Factor != 0 && !(e.Factor >= 1 && e.Factor <= mostFactor):
		return fmt.Errorf("the factor must be from 1 to %d, since an event only ever adds nodes", mostFactor)
	case e.MinNodes < 0 || e.MinNodes > MostNodes:
		return fmt.Errorf("min_nodes must be from 1 to %d", MostNodes)
	}
	return nil
}
