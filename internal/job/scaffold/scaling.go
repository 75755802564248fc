package scaffold

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/table"
	"github.com/tideline/tideline/internal/table/survey"
)

const (
	// A job needs fewestRows, and learns no better from more than mostRows.
	fewestRows, mostRows = 64, 100_000
	mostStateColumns     = 32
	nodeHour             = 0.5 // a placeholder for its price
	understated          = "has throughput but no offered load, " +
		"so rows on which the cluster was saturated understate the demand"
)

var usualSteps = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 24 * time.Hour,
}

// service is what a metrics table shows.
type service struct {
	*trace
	timing  *survey.Timing
	signal  string  // the column that gives the load
	peak    float64 // of that, per second
	step    time.Duration
	history history
	// resizeTakes is how long a growth was measured to take, and 0 unless the cluster is a ring.
	resizeTakes time.Duration
}

func (t *trace) scaling() (err error) {
	s := &service{trace: t}
	if err := s.findColumns(); err != nil {
		return err
	}
	s.history, err = s.readHistory()
	if err != nil {
		return err
	}
	if s.FromLogs && (len(s.history.changes) == 0 || len(s.Recordings) > 0) {
		return fault.Input("--logs needs a trace whose column nodes changes, and no --recordings")
	}
	s.step = cmp.Or(s.Step, s.chooseStep())
	if rows := s.rows(s.step); rows < fewestRows {
		return fault.Input("%s is too short: it has %d steps of %v, and a job needs %d",
			s.Trace, rows, job.Duration(s.step), fewestRows)
	}
	c, err := s.findCapacity()
	if err != nil {
		return err
	}
	s.begin("scaling")
	if err := s.writeTable(); err != nil {
		return err
	}
	s.open("cluster")
	c.write()
	if err := s.writeResizes(s.writeSizes(c), c.perNode); err != nil {
		return err
	}
	if s.FromLogs {
		s.writePrices(c.perNode)
	} else {
		s.writeObjective()
	}
	return nil
}

// findColumns settles the time and the signal. A table's only time, or only number, needs no telling.
func (s *service) findColumns() (err error) {
	if !s.has(table.Time) {
		times := s.others("time")
		if len(times) != 1 {
			return fault.Input("%s: say which column is the time, with --column time=NAME; it has %s",
				s.Trace, s.names())
		}
		s.source.Rename[table.Time] = times[0]
	}

	signals := []string{table.Load, table.Requests, table.Throughput}
	if !s.FromLogs && len(s.Recordings) == 0 && s.has(table.Nodes) {
		signals = append(signals, table.CPU)
	}
	found, numbers := slices.IndexFunc(signals, s.has), s.others("number")
	switch {
	case found >= 0:
		s.signal = signals[found]
	case len(numbers) == 1:
		s.signal = table.Load
		s.source.Rename[table.Load] = numbers[0]
	default:
		return fault.Input("%s: say which column is the load, with --column load=NAME "+
			"(or throughput=, or requests= for counts); it has %s", s.Trace, s.names())
	}
	// A job would read an empty column of that name as the load.
	if empty, _ := s.source.Has(table.Load); empty && s.signal == table.Throughput && !s.FromLogs {
		s.source.Rename[table.Load] = s.column(s.signal).Name
	}
	if err := s.source.CheckOneSeries(s.signal); err != nil {
		return err
	}
	s.timing, err = survey.Times(s.source)
	if err != nil {
		return err
	}
	if s.timing == nil || s.timing.Step == 0 {
		return fault.Input("%s is too short: it needs rows at %d different times", s.Trace, fewestRows)
	}
	s.peak = s.column(s.signal).Max * s.perSecond()
	if !(s.peak > 0) {
		return fault.Input("%s: the column %q has no number above 0", s.Trace, s.column(s.signal).Name)
	}
	return nil
}

// perSecond turns the signal into a rate.
func (s *service) perSecond() float64 {
	if s.signal == table.Requests {
		return 1 / s.timing.Step.Seconds()
	}
	return 1
}

// rows returns about how many steps the table fills.
func (s *service) rows(step time.Duration) int {
	span := s.timing.To.Sub(s.timing.From)
	for _, gap := range s.timing.Gaps {
		span -= max(gap.To.Sub(gap.From)-step, 0)
	}
	filled := float64(s.column(s.signal).Values) * s.timing.Step.Seconds() / step.Seconds()
	return min(int(span/step), int(filled)) + 1
}

// chooseStep takes the table's own step, less its jitter, unless there is cause for a longer one.
func (s *service) chooseStep() time.Duration {
	own := min(max(s.timing.Step.Round(time.Second), time.Second), 24*time.Hour)
	for _, usual := range usualSteps {
		if math.Abs(own.Seconds()/usual.Seconds()-1) < 0.05 {
			own = usual
		}
	}
	// In a log, the effect of a resize is lost among many rows of holding.
	const resizeSteps, roomyRows = 6, 300
	for _, longer := range usualSteps {
		blurred := s.FromLogs && s.history.boot.time > resizeSteps*own && s.rows(longer) >= roomyRows
		if longer > own && (s.rows(own) > mostRows || blurred) {
			own = longer
		}
	}
	return own
}

func (s *service) writeTable() error {
	section := "demand"
	if s.FromLogs {
		section = "logs"
	}
	s.open(section)
	if err := s.describeTable(); err != nil {
		return err
	}
	const minute = "2006-01-02 15:04"
	apart := job.Duration(s.timing.Step.Round(time.Millisecond))
	s.key("step", job.Duration(s.step), fmt.Sprintf("between decisions; the rows are %v apart", apart))
	s.comment("Of %s to %s UTC, the last fifth is held out for the test; test_from moves that.",
		s.timing.From.Format(minute), s.timing.To.Format(minute))
	if s.signal == table.Throughput {
		s.Log.Warn("%s %s", s.Trace, understated)
		s.comment("The trace %s.", understated)
	}
	if s.FromLogs {
		return s.writeState()
	}
	switch s.signal {
	case table.CPU:
		s.comment("Nothing counts requests, so the CPU in use stands for the load.")
	case table.Throughput:
		s.confirm("signal", "served", "offered, if production can measure the requests that arrive")
	default:
		s.confirm("signal", "offered", "served, if production can measure only the requests that were answered")
	}
	s.confirm("timezone", "UTC", "of the daily cycle, and of times that name no zone, such as Europe/Athens")
	more := slices.DeleteFunc(s.moreColumns(), job.DependsOnSize)
	dependent, err := survey.FollowSize(s.source, s.step, s.signal, more)
	if err != nil {
		return err
	}
	more = slices.DeleteFunc(more, func(name string) bool { return slices.Contains(dependent, name) })
	if len(more) > 0 {
		s.comment("features: [] # the policy can also see those of %s that do not depend on the size", list(more))
	}
	return nil
}

// moreColumns returns those that vary and have values in most rows, besides signal, size and latency.
func (s *service) moreColumns() []string {
	return slices.DeleteFunc(append([]string{table.ReadShare}, s.others("number")...), func(name string) bool {
		ofSize := strings.HasPrefix(strings.ToLower(name), "nodes_") || strings.EqualFold(name, "resizing")
		return ofSize || !s.informative(name)
	})
}

func (s *service) informative(name string) bool {
	c := s.column(name)
	return c != nil && c.Min < c.Max && 10*c.Values >= 9*s.column(s.signal).Values
}

func (s *service) writeState() error {
	if !s.has(table.Throughput) && !s.has(table.LatencyMS) {
		return fault.Input("--logs needs a column throughput or latency_ms, which shows the harm of too few nodes; "+
			"%s has %s", s.Trace, s.names())
	}
	state := []string{table.Load, table.Throughput, table.LatencyMS}
	state = slices.DeleteFunc(state, func(name string) bool { return !s.informative(name) })
	for _, name := range s.moreColumns() {
		name = strings.ToLower(strings.TrimSpace(name))
		if !slices.Contains(state, name) && len(state) < mostStateColumns {
			state = append(state, name)
		}
	}
	s.confirm("state", list(state), "all that the logged controller acted on; production must supply each")
	s.confirm("size_is", "serving",
		"ordered, if nodes changes when a resize begins; settled, if only when it has ended")
	return nil
}

// writeObjective leaves the objective a comment, since the default needs no figure to be invented.
func (s *service) writeObjective() {
	s.section = ""
	s.line("")
	if len(s.history.points) > 0 {
		s.comment("The policy uses the fewest nodes that serve as well as the trace did. To set the level yourself:")
	} else {
		s.comment("The policy uses the fewest nodes that serve 99.9%% of the load. To set the level yourself:")
	}
	s.comment("objective: {unserved_share: 0.0005, max_utilisation: 0.8}")
	if s.resizeTakes == 0 {
		s.comment("prices: {node_hour: 0.5} # to see money too")
		return
	}
	s.open("prices")
	s.confirm("node_hour", nodeHour, "a placeholder; what one node costs you for an hour")
	s.confirm("resize", round(nodeHour*s.resizeTakes.Hours()),
		"a resize's traffic and risk; at this, as much again as the node that waits to join")
}

// writePrices is for a job from logs, which has no simulator to find the price of an objective in.
func (s *service) writePrices(perNode float64) {
	const shortageFactor = 10
	s.open("prices")
	s.confirm("node_hour", nodeHour, "a placeholder; what one node costs you for an hour")
	s.confirm("million_unserved", round(shortageFactor*nodeHour/(perNode*time.Hour.Seconds()/1e6)),
		"what a million unserved requests cost you; at this, lacking a node costs ten times as much as running it")
	if latency := s.column(table.LatencyMS); s.FromLogs && !s.has(table.Throughput) && latency.Mean > 0 {
		s.confirm("latency_ms_hour", round(nodeHour*float64(s.history.median())/latency.Mean),
			"at this, doubling the usual latency costs as much as doubling the cluster")
	}
}
