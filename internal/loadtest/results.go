package loadtest

import (
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/scaling/cluster"
)

const (
	recordingsFile = "recordings.parquet"
	// A cluster that serves this share of what it could is as good as at rest, or as not saturated.
	nearlyAll = 0.95
)

// warm leaves out a run's first row, in which the load tool is still starting.
func warm(rows *dataset.Metrics) *dataset.Metrics {
	if len(rows.Times) < 2 {
		return rows
	}
	later := &dataset.Metrics{Times: rows.Times[1:], Columns: map[string][]float64{}}
	for name, values := range rows.Columns {
		later.Columns[name] = values[1:]
	}
	return later
}

func meanThroughput(rows *dataset.Metrics) float64 {
	return stat.Mean(rows.Columns[dataset.Throughput], nil)
}

// extend adds rows to a table. A column that only one of them has is missing in the other's rows.
func extend(table, rows *dataset.Metrics) {
	missing := func(count int) []float64 { return slices.Repeat([]float64{math.NaN()}, count) }
	for name, values := range rows.Columns {
		if table.Columns[name] == nil {
			table.Columns[name] = missing(len(table.Times))
		}
		table.Columns[name] = append(table.Columns[name], values...)
	}
	table.Times = append(table.Times, rows.Times...)
	for name, values := range table.Columns {
		table.Columns[name] = append(values, missing(len(table.Times)-len(values))...)
	}
}

func (t *test) writeResults(ctx context.Context) (string, error) {
	recordings := &dataset.Metrics{Columns: map[string][]float64{}}
	most := map[int]float64{} // that each size served
	for i, job := range t.progress.Plan {
		if job.Resize {
			continue
		}
		rows, err := t.rowsOf(ctx, i)
		if err != nil {
			return "", err
		}
		extend(recordings, rows)
		most[job.Nodes] = max(most[job.Nodes], meanThroughput(rows))
	}
	var measured []cluster.Resize
	for i, job := range t.progress.Plan {
		times := t.progress.Done[i]
		if !job.Resize || len(times.Runs) == 0 || most[times.From] == 0 || most[job.Nodes] == 0 {
			continue
		}
		rows, err := t.rowsOf(ctx, i)
		if err != nil {
			return "", err
		}
		measured = append(measured, measure(times, job.Nodes, rows, most))
	}
	table := output.File{Name: recordingsFile, Write: func(w io.Writer) error {
		return dataset.WriteMetrics(w, recordings)
	}}
	resizes := output.JSON(cluster.ResizesFile, cluster.NewResizes(measured, t.settings.Target.IsRing()))
	return t.summary(most, measured), output.Folder{Path: t.out}.Write(table, resizes)
}

// rowsOf returns those of all of a task's runs.
func (t *test) rowsOf(ctx context.Context, index int) (*dataset.Metrics, error) {
	all := &dataset.Metrics{Columns: map[string][]float64{}}
	runs := t.progress.Done[index].Runs
	for i, r := range runs {
		rows, err := t.rows(ctx, t.progress.Plan[index], r)
		// The end of a resize may have stopped its last run before the first report.
		if err != nil && i > 0 && i == len(runs)-1 {
			break
		}
		if err != nil {
			return nil, err
		}
		extend(all, warm(rows))
	}
	return all, nil
}

// measure sets the throughput during a resize against the most that was served at rest.
func measure(times done, to int, rows *dataset.Metrics, most map[int]float64) cluster.Resize {
	throughput := rows.Columns[dataset.Throughput]
	drag := func(from, until time.Time, nodes int) float64 {
		var served []float64
		for i, at := range rows.Times {
			if at.After(from) && !at.After(until) {
				served = append(served, throughput[i])
			}
		}
		if len(served) == 0 {
			return 0
		}
		return 1 - stat.Mean(served, nil)/most[nodes]
	}
	m := cluster.Resize{
		From: times.From, To: to, Seconds: times.Moved.Sub(times.Ordered).Seconds(),
		Drag: drag(times.Ordered, times.Moved, min(times.From, to)),
	}
	if to < times.From {
		return m
	}
	settled := times.Rested
	for i, at := range rows.Times {
		if !at.After(times.Rested) {
			continue
		}
		if throughput[i] >= nearlyAll*most[to] {
			break
		}
		settled = at
	}
	m.SettleSeconds, m.SettleDrag = settled.Sub(times.Moved).Seconds(), drag(times.Moved, settled, to)
	return m
}

func (t *test) summary(most map[int]float64, measured []cluster.Resize) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "nodes\tserved at most\tfor each node")
	for _, nodes := range t.settings.Sizes {
		perNode := most[nodes] / float64(nodes)
		fmt.Fprintf(columns, "%d\t%.0f\t%.0f\n", nodes, most[nodes], perNode)
		if perNode >= nearlyAll*slices.Max(t.settings.Load.RatesPerNode) {
			t.log.Warn("%d nodes served the highest rate, so their capacity and a resize's drag are unknown; "+
				"run it again with higher load.rates_per_node", nodes)
		}
	}
	seconds := func(count float64) time.Duration { return time.Duration(math.Round(count)) * time.Second }
	fmt.Fprintln(columns, "\nresize\ttook\tcapacity lost\tsettled for\tlost then")
	for _, m := range measured {
		fmt.Fprintf(columns, "%d to %d\t%v\t%.0f%%", m.From, m.To, seconds(m.Seconds), 100*max(m.Drag, 0))
		if m.To > m.From {
			fmt.Fprintf(columns, "\t%v\t%.0f%%", seconds(m.SettleSeconds), 100*max(m.SettleDrag, 0))
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush() // a builder cannot fail
	fmt.Fprintf(&text, "\nTo write a job with these: tideline init DEMAND --recordings %s\n",
		filepath.Join(t.out, recordingsFile))
	return text.String()
}
