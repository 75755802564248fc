package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tideline/tideline/internal/gate"
	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/testkit/rig"
)

const (
	agreement = 0.10
	maxMemory = 50e6
	// A shrink must rest on a reading of this share of the true load, and leave room for as much.
	// It is below 1 since a policy may shrink ahead of a falling load.
	leastCover = 0.8
)

// results is what the demo saw.
type results struct {
	recordedFrom time.Time
	night        gate.Verdict

	// The comparison, which has no faults.
	from, to           time.Time
	policy, hpa        tally
	memory, peakMemory int
	predicted          struct {
		Policy   struct{ Kind string }
		Policies map[string]scorecard.Score
	}

	blindFrom, blindTo    time.Time // Prometheus was dead
	killed                time.Time // the controller was
	rowsAtKill, rowsAtEnd map[int64]bool
	decided               []decision
	orders                []order
	seconds               map[int64]tally
}

type check struct {
	passed       bool
	name, detail string
}

func (c check) String() string {
	return fmt.Sprintf("%-6s %-22s %s", map[bool]string{true: "ok", false: "FAILED"}[c.passed], c.name, c.detail)
}

func (r *results) costs() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\nThe policy is a %s. Over %v, a worker-second costs 1 and an unserved request %g:\n\n",
		r.predicted.Policy.Kind, r.to.Sub(r.from), unservedPrice)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\t\tcost\tworker-seconds\tunserved\t")
	live := func(name string, t tally) {
		unserved := 1 - float64(t.served)/float64(t.offered)
		fmt.Fprintf(table, "%s\tlive\t%.0f\t%.0f\t%.2f%%\t\n", name, t.cost(), t.workerSeconds, 100*unserved)
	}
	simulated := func(name, row string) {
		s := r.predicted.Policies[row]
		fmt.Fprintf(table, "%s\tsimulated\t%.0f\t%.0f\t%.2f%%\t\n",
			name, s.Cost, s.NodeHours*time.Hour.Seconds(), 100*s.UnservedShare)
	}
	live("policy", r.policy)
	simulated("", scorecard.Learned)
	live(scorecard.HPA, r.hpa)
	simulated("", scorecard.HPA)
	simulated(scorecard.HPATuned, scorecard.HPATuned)
	simulated(scorecard.Optimum, scorecard.Optimum)
	_ = table.Flush() // a builder cannot fail
	return text.String() +
		"\nHPA's five-minute window outlasts this demo, so it never shrinks; hpa-tuned is the fairer rival.\n\n"
}

func (r *results) checks() []check {
	return []check{
		agrees("the policy's cost", r.policy, r.predicted.Policies[scorecard.Learned]),
		agrees("HPA's cost", r.hpa, r.predicted.Policies[scorecard.HPA]),
		r.noWrongShrink(), r.noDoubledResize(), r.noRecordingLost(),
		r.idleMemory(),
	}
}

func (r *results) idleMemory() check {
	detail := fmt.Sprintf("%.1f MB resident between steps (at most %.1f MB); the limit is %.0f MB",
		float64(r.memory)/1e6, float64(r.peakMemory)/1e6, maxMemory/1e6)
	return check{r.memory < maxMemory, "idle memory", detail}
}

func agrees(name string, live tally, predicted scorecard.Score) check {
	off := live.cost()/predicted.Cost - 1
	detail := fmt.Sprintf("live is %+.1f%% from the simulator's; the limit is %.0f%%", 100*off, 100*agreement)
	return check{math.Abs(off) <= agreement, name, detail}
}

// noWrongShrink holds each shrink to the load that the service itself counted.
func (r *results) noWrongShrink() check {
	c, shrinks := check{name: "no wrong shrink"}, 0
	for _, o := range r.orders {
		if o.To >= o.size {
			continue
		}
		shrinks++
		i := slices.IndexFunc(r.decided, func(d decision) bool { return d.Key == o.Key && d.Load != nil })
		// An order within a step of the kill may still rest on a sound row.
		if i < 0 || o.at.After(r.blindFrom.Add(step)) && o.at.Before(r.blindTo) {
			c.detail = o.Key + " came without a load to go by"
			continue
		}
		read, load := *r.decided[i].Load, r.seconds[r.decided[i].Row.Unix()].offered
		if min(read, float64(o.To*workerRate)) < leastCover*float64(load) {
			c.detail = fmt.Sprintf("at %d requests a second, %s rested on a reading of %.0f and left room for %d",
				load, o.Key, read, o.To*workerRate)
		}
	}
	c.passed = c.detail == "" && shrinks > 0
	if c.detail == "" {
		c.detail = fmt.Sprintf("each of %d shrinks rested on a reading of, and left room for, "+
			"at least %.0f%% of the true load", shrinks, 100*leastCover)
	}
	return c
}

func (r *results) noDoubledResize() check {
	c := check{name: "no doubled resize"}
	for i, o := range r.orders {
		repeated := slices.ContainsFunc(r.orders[:i], func(earlier order) bool { return earlier.Key == o.Key })
		switch {
		case repeated && o.To == o.size:
			// A repeat of an order that was carried out changes nothing.
		case o.resizing:
			c.detail = fmt.Sprintf("%s came during another resize", o.Key)
		case o.From != o.size:
			c.detail = fmt.Sprintf("%s came to a service of %d workers", o.Key, o.size)
		}
	}
	c.passed = c.detail == ""
	if c.passed {
		c.detail = fmt.Sprintf("each of %d orders found the service at rest, and at the size that it named",
			len(r.orders))
	}
	return c
}

// noRecordingLost holds the recordings to the rows that the controller logged a load for.
func (r *results) noRecordingLost() check {
	c, rows, unflushed, lost := check{name: "no recording lost"}, 0, 0, 0
	for _, d := range r.decided {
		if d.Load == nil {
			continue
		}
		rows++
		row, beforeKill := d.Row.Unix(), d.Time.Before(r.killed)
		switch {
		case beforeKill && !r.rowsAtKill[row] && r.killed.Sub(d.Time) <= flush+step:
			unflushed++
			if !r.rowsAtEnd[row] {
				lost++
			}
		case beforeKill && !r.rowsAtKill[row], !r.rowsAtEnd[row]:
			c.detail = fmt.Sprintf("the row %s is missing, though a flush was due after it", rig.Stamp(d.Row))
		}
	}
	c.passed = c.detail == "" && rows > 0
	if c.detail == "" {
		c.detail = fmt.Sprintf("of %d rows, the kill took the %d since the last flush, "+
			"and the restart read %d of those again", rows, unflushed, unflushed-lost)
	}
	return c
}
