package config

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tideline/tideline/internal/controller/record"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/table"
	"github.com/tideline/tideline/runtime/trainer"
)

const (
	second = job.Duration(time.Second)
	day    = 24 * 60 * 60 * second
)

var (
	columnName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	// quoted text and comments are left out before a query's names are read.
	quoted    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|#.*`)
	counter   = regexp.MustCompile(`(?:^|[^\w:])(\w+_total)(?:$|[^\w:])`)
	makesRate = regexp.MustCompile(`\b(?:rate|irate|increase|delta|idelta|deriv)\s*\(|\boffset\b`)
	// isRate also knows a recording rule by its usual name, such as job:requests:rate5m.
	isRate = regexp.MustCompile(`\b(?:rate|irate|increase|delta|idelta|deriv)\s*\(|:(?:\w+_)?i?rate\w*`)
	// orZero matches only at the end: within brackets it may rightly stand for one term,
	// such as rejections that never happened.
	orZero = regexp.MustCompile(`(?i)\bor\s*(?:on\s*\(\s*\)\s*)?vector\s*\(\s*0(?:\.0*)?\s*\)\s*$`)
)

func (c *Config) check() error {
	switch {
	case c.Service == "":
		return errors.New("service is missing; it is the name of the job that trains the policy")
	case c.Mode != "shadow" && c.Mode != "act":
		return fmt.Errorf("mode is %q, not shadow or act", c.Mode)
	case (c.Policy.Store == "") == (c.Policy.File == ""):
		return errors.New("give policy.store or policy.file, and not both")
	case c.Policy.Poll < second/10:
		return errors.New("policy.poll must be at least 100ms")
	case strings.Contains(c.Recordings.Path, "://") || strings.Contains(c.State, "://"):
		return errors.New("state and recordings.path must be folders")
	case c.Recordings.Flush < 0 || c.Recordings.Keep < day:
		return errors.New("recordings.flush cannot be negative, and recordings.keep must be at least 1d")
	case c.Policy.MaxAge < 0:
		return errors.New("policy.max_age cannot be negative")
	}
	return nil
}

func (m *Monitor) check() error {
	var columns map[string]string
	if m.Prometheus != nil {
		columns = m.Prometheus.Queries
	}
	switch {
	case m.Step < second || m.Step > day || m.Step%second != 0:
		return errors.New("monitor.step must be whole seconds, from 1s to 1d")
	case m.Delay < 0:
		return errors.New("monitor.delay cannot be negative")
	case (len(columns) == 0) == (m.Ganglia == nil):
		return errors.New("give monitor.prometheus.queries or monitor.ganglia, and not both")
	}
	if g := m.Ganglia; g != nil {
		if _, _, err := net.SplitHostPort(g.Address); err != nil {
			return fmt.Errorf("monitor.ganglia.address is %q, not an address such as db-1:8649", g.Address)
		}
		if _, err := path.Match(g.Hosts, ""); err != nil {
			return fmt.Errorf("monitor.ganglia.hosts: %w", err)
		}
		columns = map[string]string{}
		maps.Copy(columns, g.Totals)
		maps.Copy(columns, g.Means)
		if _, named := columns[table.Nodes]; named || len(columns) != len(g.Totals)+len(g.Means) {
			return errors.New("monitor.ganglia.totals and means must name each column once, and not nodes")
		}
	}
	for _, column := range slices.Sorted(maps.Keys(columns)) {
		switch {
		case !columnName.MatchString(column) || record.Reserved(column):
			return fmt.Errorf("monitor: %q cannot be a column; use letters, digits and _, "+
				"and no name that the recordings have already", column)
		case column == table.Requests:
			return errors.New("monitor: give load, a rate, in place of the count requests")
		case strings.TrimSpace(columns[column]) == "":
			return fmt.Errorf("monitor: the column %s is empty", column)
		case m.Ganglia == nil && (column == table.Load || column == table.Throughput):
			if err := checkRate(quoted.ReplaceAllString(columns[column], "")); err != nil {
				return fmt.Errorf("monitor.prometheus.queries.%s %w", column, err)
			}
		}
	}
	return nil
}

// checkRate refuses the two mistakes in a load's query that show in its text.
func checkRate(query string) error {
	if name := counter.FindStringSubmatch(query); name != nil && !makesRate.MatchString(query) {
		return fmt.Errorf("takes the counter %s for a rate; write sum(rate(%[1]s[$__interval]))", name[1])
	}
	if found := orZero.FindString(query); found != "" {
		return fmt.Errorf("ends in %q, which turns missing data into no load, and would shrink the service; "+
			"leave that out", strings.TrimSpace(found))
	}
	return nil
}

func (c *Config) checkTarget() error {
	prometheus := c.Monitor.Prometheus
	seesSize := c.Monitor.Ganglia != nil || prometheus == nil || prometheus.Queries[table.Nodes] != ""
	if c.Target.kinds() == 0 && !c.Acting() && !seesSize {
		return errors.New("the cluster's size is unknown; give a target, or monitor.prometheus.queries.nodes")
	}
	return c.Target.Check(c.Acting())
}

func (c *Config) checkLimits() error {
	l := c.Limits
	switch {
	case c.Acting() && (l.Floor == 0 || l.Ceiling == 0):
		return errors.New("mode act needs limits.floor and limits.ceiling, which hold whatever policy comes; " +
			"a workload can give them as " + floorAnnotation + " and " + ceilingAnnotation)
	case l.Floor < 0, l.Ceiling < 0, max(l.Floor, l.Ceiling) > trainer.MostNodes, l.Ceiling > 0 && l.Floor > l.Ceiling:
		return fmt.Errorf("the limits must be 1 ≤ floor ≤ ceiling ≤ %d", trainer.MostNodes)
	case l.FloorQuery+l.HoldQuery != "" && c.Monitor.Prometheus == nil:
		return errors.New("limits.floor_query and limits.hold_query need monitor.prometheus.url")
	case l.RespectManual < 0 || l.StuckAfter < 0:
		return errors.New("limits.respect_manual and limits.stuck_after cannot be negative")
	}
	return nil
}
