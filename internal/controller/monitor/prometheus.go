package monitor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/source/promquery"
	"github.com/tideline/tideline/internal/table"
)

// Prometheus gives each column by a query.
type Prometheus struct {
	client  *promquery.Client
	queries map[string]string
}

// NewPrometheus takes a query for each column.
func NewPrometheus(client *promquery.Client, queries map[string]string) *Prometheus {
	return &Prometheus{client, queries}
}

// Columns implements Monitor.
func (p *Prometheus) Columns() []string { return slices.Sorted(maps.Keys(p.queries)) }

// Rows implements Monitor. Row T holds each query's value at T.
func (p *Prometheus) Rows(
	ctx context.Context, columns []string, from, to time.Time, step time.Duration,
) ([]core.Row, error) {
	values, failures := make([][]float64, len(columns)), make([]error, len(columns))
	var queries sync.WaitGroup
	for i, column := range columns {
		queries.Go(func() {
			_, values[i], failures[i] = p.client.Range(ctx, promquery.AtStep(p.queries[column], step), from, to, step)
		})
	}
	queries.Wait()
	rows := blankRows(columns, from, to, step)
	for i, column := range columns {
		for row, value := range values[i] {
			rows[row].Values[column] = value
		}
	}
	return rows, byColumn(columns, failures)
}

// byColumn names the columns that failed, unless several did and all alike, as when the server is down.
func byColumn(columns []string, failures []error) (err error) {
	differs := func(e error) bool { return fmt.Sprint(e) != fmt.Sprint(failures[0]) }
	if len(failures) > 1 && !slices.ContainsFunc(failures, differs) {
		return failures[0]
	}
	for i, failure := range failures {
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", columns[i], failure))
		}
	}
	return err
}

// Number returns a query's value. Anything but one finite number is NaN, with an error. It is safe beside Rows.
func (p *Prometheus) Number(ctx context.Context, query string, at time.Time, step time.Duration) (float64, error) {
	value, err := p.client.At(ctx, promquery.AtStep(query, step), at)
	if err == nil && math.IsNaN(value) {
		err = errors.New("the result is empty or NaN, where it must always be a number")
	}
	return value, err
}

var queryRange = regexp.MustCompile(`\[\s*(\w+)\s*[\]:]`)

// Lookback returns the longest fixed range in the queries of the load and the throughput.
func (p *Prometheus) Lookback() (longest time.Duration) {
	for _, match := range queryRange.FindAllStringSubmatch(p.queries[table.Load]+p.queries[table.Throughput], -1) {
		if length, err := model.ParseDuration(match[1]); err == nil {
			longest = max(longest, time.Duration(length))
		}
	}
	return longest
}
