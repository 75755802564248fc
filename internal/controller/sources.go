package controller

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/controller/monitor"
	"github.com/tideline/tideline/internal/controller/target"
	"github.com/tideline/tideline/internal/table"
)

// sources reads one service's monitor, target and pause switch, and reports those that fail.
type sources struct {
	config     *config.Config
	problems   *problems
	monitor    monitor.Monitor
	prometheus *monitor.Prometheus // nil without one
	target     target.Target       // nil where the monitor gives the size
}

func (p *process) newSources(conf *config.Config, problems *problems) (s *sources, err error) {
	s = &sources{config: conf, problems: problems}
	if conf.Monitor.Prometheus != nil {
		client, err := p.clients.queries(conf.Monitor.Prometheus, p.log)
		if err != nil {
			return nil, err
		}
		s.prometheus = monitor.NewPrometheus(client, conf.Monitor.Prometheus.Queries)
		s.monitor = s.prometheus
	}
	if conf.Monitor.Ganglia != nil {
		s.monitor = monitor.NewGanglia(conf.Monitor.Ganglia)
	}
	s.target, err = target.New(conf.Target)
	target.ReadFrom(s.target, p.watch)
	return s, err
}

func (s *sources) targetName() string {
	if s.target == nil {
		return "monitor"
	}
	return s.target.String()
}

// patience bounds one request.
func patience(step time.Duration) time.Duration { return min(max(step, 2*time.Second), 30*time.Second) }

// need is what is asked of the monitor: by the policy or, without one, by the next training.
type need struct {
	step    time.Duration
	signal  string // "" if there is none
	columns []string
}

// lacking returns the columns for which a row has no value.
func (n need) lacking(row core.Row) []string {
	given := func(column string) bool { return !math.IsNaN(row.Value(column)) }
	return slices.DeleteFunc(slices.Clone(n.columns), given)
}

// metBy reports whether a row will do for good, so that it need not be read again.
func (n need) metBy(row core.Row) bool { return !row.Late && len(n.lacking(row)) == 0 }

// readRows returns some columns of the rows from one time to another, with the late ones marked.
func (s *sources) readRows(
	ctx context.Context, n need, columns []string, from, to time.Time, limit time.Duration,
) ([]core.Row, error) {
	// Lateness is asked first: samples that came between the two would otherwise vouch for a rate that lacked them.
	late, failures := map[string][]int{}, map[string]error{}
	asking, cancel := context.WithTimeout(ctx, limit/2)
	defer cancel()
	for _, column := range columns {
		isLoad := column == n.signal || column == table.Load || column == table.Throughput
		if isLoad && s.prometheus != nil {
			late[column], failures[column] = s.prometheus.Late(asking, column, from, to, n.step)
		}
	}
	reading, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	rows, err := s.monitor.Rows(reading, columns, from, to, n.step)
	for _, column := range columns {
		for _, row := range late[column] {
			// A column without a value is missing, and not late.
			if !math.IsNaN(rows[row].Value(column)) {
				rows[row].Late = true
				err = cmp.Or(err, failures[column])
			}
		}
	}
	return rows, err
}

// readMonitor returns the row, and the limits' queries as they are now.
func (s *sources) readMonitor(ctx context.Context, n need, row time.Time) (in core.Input) {
	request, cancel := context.WithTimeout(ctx, patience(n.step))
	defer cancel()
	var queries sync.WaitGroup
	ask := func(source, query string, into *float64) {
		if query == "" {
			return
		}
		queries.Go(func() {
			var err error
			*into, err = s.prometheus.Number(request, query, now(), n.step)
			s.problems.reportUnlessStopping(ctx, source, err)
		})
	}
	ask("floor_query", s.config.Limits.FloorQuery, &in.Floor)
	ask("hold_query", s.config.Limits.HoldQuery, &in.Hold)
	var scrapesErr error
	if s.prometheus != nil {
		queries.Go(func() { in.Unscraped, scrapesErr = s.prometheus.Unscraped(request, n.signal, row, n.step) })
	}
	rows, err := s.readRows(ctx, n, s.monitor.Columns(), row, row, patience(n.step))
	queries.Wait()
	err = cmp.Or(err, scrapesErr)
	in.Row, in.MonitorFailed = rows[0], err != nil
	lacking := n.lacking(in.Row)
	if err == nil && len(lacking) > 0 {
		err = errors.New("the result is empty or NaN for " + strings.Join(lacking, ", "))
	}
	s.problems.reportUnlessStopping(ctx, "monitor", err)
	return in
}

// readTarget returns nil if the size cannot be had.
func (s *sources) readTarget(ctx context.Context, row core.Row, step time.Duration) *core.Reading {
	var reading core.Reading
	var err error
	nodes := math.Round(row.Value(table.Nodes))
	switch {
	case s.target != nil:
		request, cancel := context.WithTimeout(ctx, patience(step))
		defer cancel()
		reading, err = s.target.Read(request)
	case nodes >= 0 && nodes < math.MaxInt16:
		reading = core.Reading{Wanted: int(nodes), Ready: int(nodes), Present: int(nodes)}
	default:
		err = errors.New("the monitor's column nodes has no size")
	}
	s.problems.reportUnlessStopping(ctx, "target", err)
	if err != nil {
		return nil
	}
	if s.config.Acting() && s.config.Target.Kubernetes != nil {
		s.problems.report("hpa", errorOf(reading.HPA.Conflict()))
	}
	return &reading
}

// errorOf returns nil for no complaint.
func errorOf(complaint string) error {
	if complaint == "" {
		return nil
	}
	return errors.New(complaint)
}
