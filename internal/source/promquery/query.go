package promquery

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/table/grid"
)

const (
	// pagePoints is under the 11,000 points to which Prometheus limits a series.
	pagePoints  = 10_000
	seriesShown = 5
	// At a step under a minute, VictoriaMetrics blanks or repeats the points that are newer than its latency
	// offset. That is 30 s by default, and the clocks may differ.
	latencyOffset = 35 * time.Second
)

// Range evaluates a query at from, from + step and so on, up to and including to.
// A value is NaN where the series is absent, stale, NaN or infinite. Several series are an input error.
// The steps of a partial reply are NaN too, and the values then come with an error that wraps ErrPartial.
func (c *Client) Range(
	ctx context.Context, query string, from, to time.Time, step time.Duration,
) (times []time.Time, values []float64, err error) {
	if step < time.Millisecond || step%time.Millisecond != 0 || to.Before(from) {
		return nil, nil, fault.Input(
			"a range needs a step of whole milliseconds, and a start that is not after its end")
	}
	from = from.Truncate(time.Millisecond).UTC()
	if to.Sub(from)/step >= grid.MaxSteps {
		return nil, nil, fault.Input("the range spans more than %d steps of %v; choose a longer step",
			grid.MaxSteps, step)
	}
	for at := from; !at.After(to); at = at.Add(step) {
		times, values = append(times, at), append(values, math.NaN())
	}
	var seen []model.Metric
	var partial error
	for rest, most := times, pagePoints; len(rest) > 0; {
		page := nextPage(rest, most, step)
		reply, warnings, err := c.readPage(ctx, query, page, step)
		if len(page) > 1 && asksTooMuch(err) {
			most = len(page) / 2
			continue
		}
		rest = rest[len(page):]
		if errors.Is(err, ErrPartial) {
			partial = c.explain(err)
			continue
		}
		if err != nil {
			return nil, nil, c.explain(err)
		}
		c.warn(warnings)
		matrix, ok := reply.(model.Matrix)
		if !ok {
			return nil, nil, fmt.Errorf("%s did not answer a range query with a matrix", c.server)
		}
		for _, series := range matrix {
			if len(series.Histograms) > 0 {
				return nil, nil, notNumber(query)
			}
			if len(seen) == 0 || !seen[0].Equal(series.Metric) {
				seen = append(seen, series.Metric)
			}
			for _, point := range series.Values {
				// Query front ends move points onto their own grid, so each goes to the step that holds it.
				offset := point.Timestamp.Time().Sub(from)
				row := int(math.Ceil(float64(offset.Milliseconds()) / float64(step.Milliseconds())))
				if row >= 0 && row < len(values) {
					values[row] = finite(point.Value)
				}
			}
		}
		if len(seen) > 1 {
			return nil, nil, c.hide(SeveralSeries(query, seen))
		}
	}
	return times, values, partial
}

func isFresh(at time.Time, step time.Duration) bool {
	return step < time.Minute && time.Since(at).Abs() < latencyOffset
}

// nextPage returns the first of some times. A fresh one is a page by itself.
func nextPage(times []time.Time, most int, step time.Duration) []time.Time {
	page := times[:min(len(times), most)]
	if first := slices.IndexFunc(page, func(at time.Time) bool { return isFresh(at, step) }); first >= 0 {
		return page[:max(first, 1)]
	}
	return page
}

// readPage asks again for a fresh point that is missing, in the one way that VictoriaMetrics answers as asked.
func (c *Client) readPage(
	ctx context.Context, query string, page []time.Time, step time.Duration,
) (model.Value, v1.Warnings, error) {
	span := v1.Range{Start: page[0], End: page[len(page)-1], Step: step}
	reply, warnings, _, err := c.api.QueryRange(ctx, query, span)
	matrix, isMatrix := reply.(model.Matrix)
	hasPoints := func(series *model.SampleStream) bool { return len(series.Values)+len(series.Histograms) > 0 }
	if err != nil || !isMatrix || !isFresh(page[0], step) || slices.ContainsFunc(matrix, hasPoints) {
		return reply, warnings, err
	}
	instant, _, _, _ := c.uncached.Query(ctx, query, page[0]) // after an error, the point stays missing
	vector, _ := instant.(model.Vector)
	matrix = model.Matrix{}
	for _, sample := range vector {
		point := model.SamplePair{Timestamp: sample.Timestamp, Value: sample.Value}
		matrix = append(matrix, &model.SampleStream{Metric: sample.Metric, Values: []model.SamplePair{point}})
	}
	return matrix, warnings, nil
}

// At evaluates a query at one time. The value is NaN if the result is empty, NaN or infinite.
// A partial reply gives NaN and an error that wraps ErrPartial.
func (c *Client) At(ctx context.Context, query string, at time.Time) (float64, error) {
	reply, warnings, _, err := c.api.Query(ctx, query, at)
	if err != nil {
		return math.NaN(), c.explain(err)
	}
	c.warn(warnings)
	if scalar, ok := reply.(*model.Scalar); ok {
		return finite(scalar.Value), nil
	}
	vector, ok := reply.(model.Vector)
	switch {
	case !ok || len(vector) == 1 && vector[0].Histogram != nil:
		return math.NaN(), notNumber(query)
	case len(vector) == 0:
		return math.NaN(), nil
	case len(vector) == 1:
		return finite(vector[0].Value), nil
	}
	labels := make([]model.Metric, len(vector))
	for i, sample := range vector {
		labels[i] = sample.Metric
	}
	return math.NaN(), c.hide(SeveralSeries(query, labels))
}

func (c *Client) warn(warnings v1.Warnings) {
	for _, warning := range warnings {
		if c.config.Warn != nil {
			c.config.Warn(c.withoutSecrets(warning))
		}
	}
}

func finite(value model.SampleValue) float64 {
	if math.IsInf(float64(value), 0) {
		return math.NaN()
	}
	return float64(value)
}

func notNumber(query string) error {
	return fault.Input("%s gives a histogram or a range, not one number at each time", query)
}

// SeveralSeries is the error for a query or a saved reply that should have given one series.
func SeveralSeries(what string, labels []model.Metric) error {
	var shown []string
	for _, series := range labels[:min(len(labels), seriesShown)] {
		shown = append(shown, series.String())
	}
	if len(labels) > seriesShown {
		shown = append(shown, "…")
	}
	return fault.Input("%s gives %d series where one is needed: %s; "+
		"select one by its labels, or combine them with sum(…)", what, len(labels), strings.Join(shown, ", "))
}
