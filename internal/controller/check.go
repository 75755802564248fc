package controller

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/job"
)

// Check reads each source once and prints what it gave. It changes nothing, and may run beside a controller.
func Check(ctx context.Context, conf *config.Config, out io.Writer) error {
	c, err := assemble(ctx, conf, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(name, format string, args ...any) { fmt.Fprintf(table, name+"\t"+format+"\n", args...) }
	line("mode", "%s", conf.Mode)
	c.policy, err = c.follower.poll(ctx)
	if c.problems.report("policy", err); err == nil {
		line("policy", "%s, at a step of %v, needs %s", c.policy.Version, c.policy.Spec.Step, strings.Join(c.policy.Columns(), ", "))
		warnings, _ := c.settings.Check(c.policy) // the follower refused any policy that fails
		for _, warning := range warnings {
			line("warning", "%s", warning)
		}
	}
	row := c.latestRow(now())
	// Ganglia has only the present, which lies in a row that is yet to end.
	if conf.Monitor.Ganglia != nil {
		c.config.Monitor.Step, c.policy = job.Duration(time.Minute), nil
		row = now().Add(c.stepLength() / 2)
	}
	in := c.readMonitor(ctx, row)
	for _, column := range c.settings.Columns {
		line(column, "%s", shown(in.Row.Value(column)))
	}
	if in.Late && c.policy.Usable(in.Row) {
		line("warning", "The samples behind the %s stop short of the row's end, so nothing would shrink; raise monitor.delay, or the query's range.", c.policy.Signal)
	}
	if conf.Limits.FloorQuery != "" {
		line("floor_query", "%s", shown(in.Floor))
	}
	if conf.Limits.HoldQuery != "" {
		line("hold_query", "%s", shown(in.Hold))
	}
	// A start makes the state folder, but no other.
	_, err = os.Stat(conf.State)
	paused := (err == nil || filepath.Dir(conf.Limits.PauseFile) != filepath.Clean(conf.State)) && c.readPause() == core.On
	if reading := c.readTarget(ctx, in.Row); reading != nil {
		paused = paused || reading.Paused
		line("target", "%s: %d wanted, %d ready", c.targetName(), reading.Wanted, reading.Ready)
		if reading.Busy != "" {
			line("busy", "%s", reading.Busy)
		}
	}
	if paused {
		line("warning", "The pause switch is on.")
	}
	if c.lease != nil {
		_, err := c.lease.State(ctx)
		c.problems.report("lease", err)
	}
	var failed []string
	problems := c.problems.all()
	for _, source := range slices.Sorted(maps.Keys(problems)) {
		if problems[source] != "" {
			failed = append(failed, source)
			line("failing", "%s: %s", source, problems[source])
		}
	}
	if err := table.Flush(); err != nil || len(failed) == 0 {
		return err
	}
	return errors.New("the check failed for " + strings.Join(failed, ", "))
}

func shown(value float64) string {
	if math.IsNaN(value) {
		return "missing"
	}
	return fmt.Sprintf("%.6g", value)
}
