package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/dataset/internal/ingest"
	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/source/promquery"
	"github.com/tideline/tideline/internal/table"
	"github.com/tideline/tideline/internal/table/grid"
)

// query is one column's PromQL, and how often its series are scraped.
type query struct {
	text   string
	scrape time.Duration
}

// read returns a workload's rows, which are those in which it had replicas to show.
// It adds the query of each column to used.
func (r *reader) read(ctx context.Context, w workload, used map[string]string) (*dataset.Metrics, error) {
	queries, err := r.plan(ctx, w)
	if err != nil {
		return nil, err
	}
	step := cmp.Or(r.options.Step, max(queries[table.CPU].scrape.Round(time.Minute), time.Minute))
	metrics := &dataset.Metrics{Columns: map[string][]float64{}}
	for _, name := range slices.Sorted(maps.Keys(queries)) {
		// A rate needs two samples in its window, also when scrapes come a little late.
		window := max(step, queries[name].scrape*5/2).Round(time.Second)
		query := w.fill(queries[name].text)
		if window != step {
			query = promquery.AtStep(query, window)
		}
		times, values, err := r.series(ctx, promquery.AtStep(query, step), step)
		switch {
		case errors.Is(err, promquery.ErrPartial):
			r.account.Warn("some steps of %s's %s are left missing: %.400s", w.service, name, err.Error())
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		metrics.Times = times
		if ingest.Values(values) > 0 {
			metrics.Columns[name], used[name] = values, query
		} else if r.options.Queries[name] != "" {
			r.account.Warn("the query for %s gives nothing for %s", name, w.service)
		}
	}
	if err := check(w, metrics); err != nil {
		return nil, err
	}
	r.account.Note("%s: %s", w.service, strings.Join(slices.Sorted(maps.Keys(metrics.Columns)), ", "))
	return whileRunning(metrics), nil
}

func check(w workload, metrics *dataset.Metrics) error {
	has := func(column string) bool { return metrics.Columns[column] != nil }
	switch {
	case !has(table.Nodes):
		return fault.Input("there is no %s for it", w.kind.ready[0])
	case !has(table.CPU) && !has(table.Load) && !has(table.Throughput):
		return fault.Input("there is no %s for its pods, and no request rate", cpuUsed)
	case w.kind == statefulSet && !has(table.MaxNodes):
		return fault.Input("a StatefulSet without an HPA may have data to move at each resize; " +
			"give it a job of its own")
	}
	return nil
}

// plan returns the queries for a workload, by what the server has of it.
func (r *reader) plan(ctx context.Context, w workload) (map[string]query, error) {
	lastRan, err := r.lastRan(ctx, w)
	if err != nil {
		return nil, err
	}
	scrapeOf := func(selector string) (time.Duration, error) { return r.scrapeInterval(ctx, selector, lastRan) }
	ownerScrape, err := scrapeOf(w.owned())
	if err != nil {
		return nil, err
	}
	pods := w.pods(ownerScrape > 0)
	cpuScrape, err := scrapeOf(w.containers(pods))
	if err != nil {
		return nil, err
	}
	queries := map[string]query{
		table.Nodes:       {text: w.replicas(w.kind.ready...)},
		table.NodesWanted: {text: w.replicas(w.kind.wanted)},
		table.MinNodes:    {text: w.hpaLimit("min")},
		table.MaxNodes:    {text: w.hpaLimit("max")},
		table.CPU:         {w.cpu(pods), cpuScrape},
		table.CPUPerNode:  {text: w.cpuPerPod(pods)},
	}
	for _, source := range w.requestSources(pods) {
		scrape, err := scrapeOf(source.series(source.counter))
		if err != nil {
			return nil, err
		}
		if scrape > 0 {
			// A pod counts only the requests that reach it, so this is not the offered load.
			queries[table.Throughput] = query{source.rate(), scrape}
			queries[table.LatencyP99MS] = query{source.p99(), scrape}
			break
		}
	}
	if r.options.Queries[table.Load] != "" {
		delete(queries, table.Throughput) // it may count other requests than the user's query
	}
	for name, text := range r.options.Queries {
		queries[name] = query{text, cpuScrape}
	}
	return queries, nil
}

// lastRan returns the last whole hour at which a workload had a ready pod.
func (r *reader) lastRan(ctx context.Context, w workload) (time.Time, error) {
	ready := "(" + w.replicas(w.kind.ready...) + ") > 0"
	times, values, err := r.client.Range(ctx, ready, r.options.From.Truncate(time.Hour), r.options.To, time.Hour)
	for row, value := range slices.Backward(values) {
		if !math.IsNaN(value) {
			return times[row], nil
		}
	}
	return r.options.To, err
}

// scrapeInterval returns the time between the samples of some series in the hour up to a time, or 0 if there are none.
func (r *reader) scrapeInterval(ctx context.Context, selector string, at time.Time) (time.Duration, error) {
	samples, err := r.client.At(ctx, "max(count_over_time("+selector+"[1h]))", at)
	if err != nil || math.IsNaN(samples) {
		return 0, err
	}
	// Pods that have only just started must not pass for a slower scrape than Prometheus can look back over.
	const lookback = 5 * time.Minute
	return min(max(time.Duration(float64(time.Hour)/samples).Round(time.Second), time.Second), lookback), nil
}

// series asks for a day at a time: the server holds every pod's points of one request in memory.
func (r *reader) series(ctx context.Context, query string, step time.Duration) ([]time.Time, []float64, error) {
	var times []time.Time
	var values []float64
	var partial error
	page := day / step * step
	from := time.Unix(0, grid.End(r.options.From.UnixNano(), step))
	for ; !from.After(r.options.To); from = from.Add(page) {
		to := from.Add(min(page-step, r.options.To.Sub(from)))
		pageTimes, pageValues, err := r.client.Range(ctx, query, from, to, step)
		if err != nil && !errors.Is(err, promquery.ErrPartial) {
			return nil, nil, err
		}
		partial = cmp.Or(partial, err)
		times = append(times, pageTimes...)
		values = append(values, pageValues...)
	}
	return times, values, partial
}

// whileRunning drops the rows without replicas, as before the workload or the server's retention began.
func whileRunning(all *dataset.Metrics) *dataset.Metrics {
	kept := &dataset.Metrics{Columns: map[string][]float64{}}
	for row, nodes := range all.Columns[table.Nodes] {
		if math.IsNaN(nodes) {
			continue
		}
		kept.Times = append(kept.Times, all.Times[row])
		for name, values := range all.Columns {
			kept.Columns[name] = append(kept.Columns[name], values[row])
		}
	}
	return kept
}
