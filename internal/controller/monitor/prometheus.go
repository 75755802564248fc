package monitor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/promquery"
)

// Prometheus gives each column by a query.
type Prometheus struct {
	client  *promquery.Client
	queries map[string]string
	warn    func(string)
}

// NewPrometheus does not contact the server. warn may be called from any goroutine.
func NewPrometheus(c *config.Prometheus, warn func(string)) (*Prometheus, error) {
	client, err := promquery.New(promquery.Config{URL: c.URL, TokenFile: c.TokenFile, CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile, Warn: warn})
	return &Prometheus{client, c.Queries, warn}, err
}

// Columns implements Monitor.
func (p *Prometheus) Columns() []string { return slices.Sorted(maps.Keys(p.queries)) }

// Rows implements Monitor. Row T holds each query's value at T.
func (p *Prometheus) Rows(ctx context.Context, columns []string, from, to time.Time, step time.Duration) ([]core.Row, error) {
	values, failures := make([][]float64, len(columns)), make([]error, len(columns))
	var queries sync.WaitGroup
	for i, column := range columns {
		queries.Go(func() {
			_, values[i], failures[i] = p.client.Range(ctx, promquery.AtStep(p.queries[column], step), from, to, step)
		})
	}
	queries.Wait()
	const enoughToTell = 100
	rows := blankRows(from, to, step)
	for i, column := range columns {
		for row, value := range values[i] {
			rows[row].Values[column] = value
		}
		if known := slices.DeleteFunc(values[i], math.IsNaN); len(known) >= enoughToTell && column != dataset.Nodes && promquery.OnlyRises(known) {
			p.warn(fmt.Sprintf("the column %s only ever rises, as a counter does", column))
		}
	}
	return rows, byColumn(columns, failures)
}

// byColumn names the columns that failed, unless several did and all alike, as when the server is down.
func byColumn(columns []string, failures []error) (err error) {
	if len(failures) > 1 && !slices.ContainsFunc(failures, func(e error) bool { return fmt.Sprint(e) != fmt.Sprint(failures[0]) }) {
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
	for _, match := range queryRange.FindAllStringSubmatch(p.queries[dataset.Load]+p.queries[dataset.Throughput], -1) {
		if length, err := model.ParseDuration(match[1]); err == nil {
			longest = max(longest, time.Duration(length))
		}
	}
	return longest
}

var rangeSelector = regexp.MustCompile(`((?:[A-Za-z_:][\w:]*)?\{(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^}"'])*\}|[A-Za-z_:][\w:]*)\s*\[\s*(\w+)\s*\]`)

// Late reports whether the samples behind a column stop short of a row's end, as when scrapes fail or remote writes
// lag. A rate then sinks step by step, and looks like a falling load long before it goes missing. It is safe beside Rows.
func (p *Prometheus) Late(ctx context.Context, column string, at time.Time, step time.Duration) bool {
	query := promquery.AtStep(p.queries[column], step)
	var timely []string
	for _, match := range rangeSelector.FindAllStringSubmatch(query, -1) {
		if length, err := model.ParseDuration(match[2]); err == nil {
			// rate() reaches the end of its range from a sample that is up to 1.1 scrape intervals old,
			// and an interval is at most (range − age) / (samples − 1).
			timely = append(timely, fmt.Sprintf("((time() - max(timestamp(%s))) * (max(count_over_time(%[1]s[%s])) + 0.1) <= %f)",
				match[1], match[2], 1.1*time.Duration(length).Seconds()))
		}
	}
	// Of a query without ranges, or one that looks into the past, nothing can be told.
	if len(timely) == 0 || strings.Contains(query, " offset ") {
		return false
	}
	_, err := p.Number(ctx, strings.Join(timely, " or "), at, step)
	return err != nil
}
