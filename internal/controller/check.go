package controller

import (
	"bytes"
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

	"golang.org/x/sync/errgroup"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
)

// Check reads each service's sources once and prints what they gave.
// It changes nothing, and may run beside a controller.
func Check(ctx context.Context, file *config.File, out io.Writer) error {
	p, err := newProcess(file, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	listed, err := p.newWorkers(ctx)
	if err != nil {
		return err
	}
	if file.Alone {
		return listed[0].check(ctx, out)
	}
	members, err := p.findMembers(ctx)
	if err != nil {
		return err
	}
	return p.checkFleet(ctx, members, out)
}

func (p *process) checkFleet(ctx context.Context, members []*member, out io.Writer) error {
	const atOnce = 8
	reports := make([]bytes.Buffer, len(members))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, m := range members {
		group.Go(func() error {
			if m.failure == nil {
				m.worker, m.failure = p.newWorker(ctx, m.config)
			}
			if m.failure != nil {
				fmt.Fprintln(&reports[i], "failing  start:", m.failure)
			} else {
				m.failure = m.worker.check(ctx, &reports[i])
			}
			return nil
		})
	}
	_ = group.Wait() // each member has its own failure
	var failed []string
	for i, m := range members {
		fmt.Fprintf(out, "== %s\n%s\n", m.name, &reports[i])
		if m.failure != nil {
			failed = append(failed, m.name)
		}
	}
	fmt.Fprintf(out, "%d services, of which %d failed\n", len(members), len(failed))
	if len(failed) > 0 {
		return errors.New("the check failed for " + strings.Join(failed, ", "))
	}
	return nil
}

func (w *worker) check(ctx context.Context, out io.Writer) error {
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(name, format string, args ...any) { fmt.Fprintf(columns, name+"\t"+format+"\n", args...) }
	line("mode", "%s", w.status.Mode)
	w.checkPolicy(ctx, line)
	w.readCalendar()
	if w.calendar.read {
		line("calendar", "%s", describeEvents(w.calendar.events))
	}
	row := w.checkMonitor(ctx, line)
	w.checkTarget(ctx, row, line)
	if w.state.lease != nil {
		_, err := w.state.lease.States(ctx)
		w.problems.report("lease", err)
	}
	failing := w.problems.failing()
	failed := slices.Sorted(maps.Keys(failing))
	for _, source := range failed {
		line("failing", "%s: %s", source, failing[source])
	}
	if err := columns.Flush(); err != nil || len(failed) == 0 {
		return err
	}
	return errors.New("the check failed for " + strings.Join(failed, ", "))
}

// printer adds a line to the check's table.
type printer func(name, format string, args ...any)

func (w *worker) checkPolicy(ctx context.Context, line printer) {
	p, err := w.follower.poll(ctx)
	w.problems.report("policy", err)
	if err != nil {
		return
	}
	w.policy = p
	line("policy", "%s, at a step of %v, needs %s", p.Version, p.Spec.Step, strings.Join(p.Columns(), ", "))
	warnings, _ := w.settings.Check(p) // the follower refused any policy that fails
	if age := time.Since(p.DataUntil); w.settings.MaxAge > 0 && age > w.settings.MaxAge {
		line("warning", "The policy's data is %.0f days old, past policy.max_age, so the cautious rule takes over.",
			age.Hours()/24)
	}
	for _, warning := range warnings {
		line("warning", "%s", warning)
	}
}

func (w *worker) checkMonitor(ctx context.Context, line printer) core.Row {
	n, row := w.need(), w.latestRow(now())
	// Ganglia has only the present, which lies in a row that is yet to end.
	if w.config.Monitor.Ganglia != nil {
		n.step = time.Minute
		row = now().Add(n.step / 2)
	}
	in := w.sources.readMonitor(ctx, n, row)
	for _, column := range w.settings.Columns {
		if column != core.UtilisationColumn {
			line(column, "%s", shown(in.Row.Value(column)))
		}
	}
	if in.Row.Late && !in.MonitorFailed {
		line("warning", "The samples stop short of the row's end, so nothing would shrink; "+
			"raise monitor.delay, or the query's range.")
	}
	if in.Unscraped && len(n.lacking(in.Row)) == 0 {
		line("warning", "The scrape of a host that has a part in the %s fails, so nothing would shrink.", n.signal)
	}
	if w.config.Limits.FloorQuery != "" {
		line("floor_query", "%s", shown(in.Floor))
	}
	if w.config.Limits.HoldQuery != "" {
		line("hold_query", "%s", shown(in.Hold))
	}
	return in.Row
}

func (w *worker) checkTarget(ctx context.Context, row core.Row, line printer) {
	// A start makes the state folder, but no other.
	unmade := func(path string) bool {
		folder := filepath.Dir(path)
		_, err := os.Stat(folder)
		isState := folder == filepath.Clean(w.config.State) || folder == filepath.Clean(w.process.file.State)
		return err != nil && isState
	}
	position, err := pauseSwitch(slices.DeleteFunc(w.config.PauseFiles(), unmade))
	w.problems.report("pause_file", err)
	paused := position == core.On
	reading, ready := w.readTarget(ctx, row), 0
	if reading != nil {
		paused, ready = paused || reading.Paused, reading.Ready
		line("target", "%s: %d wanted, %d ready", w.sources.targetName(), reading.Wanted, reading.Ready)
		if reading.HPA.Unknown {
			line("warning", "%s", hpaUnknown)
		}
		if reading.Busy != "" {
			line("busy", "%s", reading.Busy)
		}
		if reading.Fewest > 0 {
			line("fewest", "%d nodes: %s", reading.Fewest, reading.WhyNoFewer)
		}
	}
	utilisation, err := row.Utilisation(ready)
	w.problems.report("utilisation", err)
	if utilisation > 0 {
		line("utilisation", "%.3g", utilisation)
	} else {
		line("utilisation", "unknown")
	}
	if paused {
		line("warning", "The pause switch is on.")
	}
}

func shown(value float64) string {
	if math.IsNaN(value) {
		return "missing"
	}
	return fmt.Sprintf("%.6g", value)
}
