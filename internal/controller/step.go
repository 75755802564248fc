package controller

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/controller/record"
)

// step reads a row, decides on it, saves the intent, and only then acts.
func (c *controller) step(ctx context.Context, row time.Time) {
	in := c.readMonitor(ctx, row)
	c.followLease()
	var recalled []core.Row
	if c.policy != nil && c.policy.Usable(in.Row) && row.Sub(c.core.Until()) > c.stepLength() {
		// Recalled rows are taken to have the present size.
		if !c.core.Memory().Seen {
			if reading := c.readTarget(ctx, in.Row); reading != nil {
				c.core.Look(now(), *reading)
			}
		}
		recalled = c.recall(ctx, row)
	}
	in.Target, in.Pause = c.readTarget(ctx, in.Row), c.readPause()
	if ctx.Err() != nil {
		return
	}
	in.Now, in.Leading = now(), c.status.Leading
	result := c.core.Step(in)
	c.announce()
	if err := c.saveMemory(ctx); result.Order != nil && err != nil {
		c.core.Sent(now(), result.Order.Key, core.Failed)
		result.Done = core.Verdict{Nodes: result.Order.From, Reason: "unsaved", Message: "Holding: the intent to resize could not be saved, and a restart might then repeat it."}
		result.Order = nil
	}
	c.report(in, result)
	if result.Order != nil {
		c.publish()
		c.send(ctx, *result.Order)
	}
	// Only gaps in the recordings are filled. What came before them is the importer's to fetch.
	for _, r := range recalled {
		if !c.recorded.IsZero() && r.Time.After(c.recorded) && !result.Counter {
			c.addRow(r.Time, r.Values)
		}
	}
	c.record(in, result)
	if !c.carriedSince.IsZero() && c.policy.Usable(in.Row) {
		c.deepen(ctx, row)
	}
}

// readMonitor returns the row, and the limits' queries as they are now.
func (c *controller) readMonitor(ctx context.Context, row time.Time) (in core.Input) {
	request, cancel := context.WithTimeout(ctx, c.patience())
	defer cancel()
	var queries sync.WaitGroup
	ask := func(source, query string, into *float64) {
		if query == "" {
			return
		}
		queries.Go(func() {
			var err error
			*into, err = c.prometheus.Number(request, query, now(), c.stepLength())
			c.problems.reportUnlessStopping(ctx, source, err)
		})
	}
	ask("floor_query", c.config.Limits.FloorQuery, &in.Floor)
	ask("hold_query", c.config.Limits.HoldQuery, &in.Hold)
	if c.policy != nil && c.prometheus != nil {
		queries.Go(func() { in.Late = c.prometheus.Late(request, c.policy.Signal, row, c.stepLength()) })
	}
	rows, err := c.monitor.Rows(request, c.settings.Columns, row, row, c.stepLength())
	queries.Wait()
	in.Row = rows[0]
	c.problems.reportUnlessStopping(ctx, "monitor", cmp.Or(err, c.lacking(in.Row)))
	return in
}

// lacking names the columns without a value that the policy, or else the next training, needs.
func (c *controller) lacking(row core.Row) error {
	needed := []string{dataset.Load, dataset.Throughput}
	if c.policy != nil {
		needed = c.policy.Columns()
	}
	needed = slices.DeleteFunc(needed, func(column string) bool {
		return !slices.Contains(c.settings.Columns, column) || !math.IsNaN(row.Value(column))
	})
	if len(needed) == 0 {
		return nil
	}
	return errors.New("the result is empty or NaN for " + strings.Join(needed, ", "))
}

// readTarget returns nil if the size cannot be had.
func (c *controller) readTarget(ctx context.Context, row core.Row) *core.Reading {
	var reading core.Reading
	var err error
	if c.target != nil {
		request, cancel := context.WithTimeout(ctx, c.patience())
		defer cancel()
		reading, err = c.target.Read(request)
	} else if nodes := math.Round(row.Value(dataset.Nodes)); nodes >= 0 && nodes < math.MaxInt16 {
		reading = core.Reading{Wanted: int(nodes), Ready: int(nodes), Present: int(nodes)}
	} else {
		err = errors.New("the monitor's column nodes has no size")
	}
	c.problems.reportUnlessStopping(ctx, "target", err)
	if c.status.Cluster = nil; err != nil {
		return nil
	}
	c.status.Cluster = &clusterStatus{reading.Wanted, reading.Ready, reading.Busy, reading.Paused}
	return &reading
}

func (c *controller) readPause() core.Switch {
	position, err := pauseSwitch(c.config.Limits.PauseFile)
	c.problems.report("pause_file", err)
	return position
}

// pauseSwitch is on while a file exists. Without its folder, which may be a volume that is gone, nobody can tell.
func pauseSwitch(path string) (core.Switch, error) {
	_, err := os.Lstat(path)
	if err == nil {
		return core.On, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		if _, err = os.Stat(filepath.Dir(path)); err == nil {
			return core.Off, nil
		}
	}
	return core.Unreadable, err
}

func (c *controller) record(in core.Input, result core.Result) {
	// A restart within a step reads its row again.
	if behind := c.recorded.Sub(in.Row.Time); behind >= 0 && behind < c.stepLength() {
		return
	}
	values := map[string]float64{}
	for _, column := range c.settings.Columns {
		values[column] = in.Row.Value(column)
	}
	if result.Counter {
		values[c.policy.Signal] = math.NaN()
	}
	if monitored, given := values[dataset.Nodes]; given {
		values[record.Monitored] = monitored
	}
	// A row that two sizes served describes neither, and must not shape the cluster's model.
	if values[dataset.Nodes] = float64(result.Serving); result.Serving == 0 {
		values[dataset.Nodes] = math.NaN()
	}
	if in.Target != nil {
		maps.Copy(values, map[string]float64{record.Wanted: float64(result.Seen.Nodes), record.Ready: float64(in.Target.Ready), record.Resizing: number(result.Seen.Resizing)})
	}
	if result.Informed {
		values[record.Recommended] = float64(result.Recommended.Nodes)
	}
	if result.Shadow != nil {
		values[record.Shadow] = float64(result.Shadow.Policy.Nodes)
	}
	c.addRow(in.Row.Time, values)
	if c.policy == nil || c.policy.Usable(in.Row) {
		c.recorded = in.Row.Time
	}
}

func (c *controller) addRow(at time.Time, values map[string]float64) {
	if err := c.recorder.Add(at, values); err != nil {
		c.problems.report("recordings", err)
	}
}

func number(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
