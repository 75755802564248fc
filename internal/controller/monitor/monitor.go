// Package monitor turns Prometheus' and Ganglia's metrics into rows, as the importers do.
package monitor

import (
	"context"
	"time"

	"github.com/tideline/tideline/internal/controller/core"
)

// Monitor is for one goroutine at a time.
type Monitor interface {
	// Columns returns the names that its rows can have.
	Columns() []string
	// Rows returns a row for each step from one time to another, both included. With an error, the columns that
	// could be read still have their values.
	Rows(ctx context.Context, columns []string, from, to time.Time, step time.Duration) ([]core.Row, error)
}

func blankRows(from, to time.Time, step time.Duration) (rows []core.Row) {
	for at := from; !at.After(to); at = at.Add(step) {
		rows = append(rows, core.Row{Time: at, Values: map[string]float64{}})
	}
	return rows
}
