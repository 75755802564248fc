package scaffold

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/scaling/cluster"
	"github.com/tideline/tideline/internal/table"
	"github.com/tideline/tideline/internal/table/survey"
)

const (
	// manySizes is more than a short list of actions can move among.
	manySizes = 60
	// mostMiss is the mean share by which a list of actions may miss the size that the load needs.
	mostMiss = 0.05
	// dailyResizes lets a ring go up and down by four actions a day.
	dailyResizes = 8
)

// writeResizes writes the actions, and how long they take. A short list is kept only where the trace's
// own resizes suggest one and it can follow the load. A job that learns from logs always needs one.
func (s *service) writeResizes(sizes limits, perNode float64) error {
	if written, err := s.writeMeasured(sizes); written || err != nil {
		return err
	}
	boot, drain := s.usable(s.history.boot), s.usable(s.history.drain)
	actions := s.history.usualActions(sizes)
	// One resize at a time, the list moves by at most this many nodes a second.
	growth := float64(slices.Max(actions)) / (boot.time + s.step).Seconds()
	shrink := float64(-slices.Min(actions)) / (drain.time + s.step).Seconds()
	miss, err := s.missAtSpeed(growth, shrink, sizes, perNode)
	if err != nil {
		return err
	}
	const anySize = "a resize may go to any size, since %s; or list the changes to choose from, as in [-1, 0, 1, 2]"
	overlap := false
	switch {
	case !s.FromLogs && (sizes.most-sizes.least)/sizes.rack > manySizes:
		s.confirm("actions", "any", fmt.Sprintf(anySize, "the load needs many nodes"))
		overlap = true
	case !s.FromLogs && s.has(table.CPUPerNode) && len(s.Recordings) == 0 && sizes.rack == 1:
		s.confirm("actions", "any", fmt.Sprintf(anySize, "the trace looks like a Deployment's"))
		overlap = true
	case !s.FromLogs && miss > mostMiss:
		s.confirm("actions", "any", fmt.Sprintf(anySize, "the load moves faster than small changes can follow"))
		overlap = true
	case len(s.history.changes) == 0:
		s.confirm("actions", "any", fmt.Sprintf(anySize, "the trace shows none to go by"))
	default:
		s.confirm("actions", strings.ReplaceAll(fmt.Sprint(actions), " ", ", "),
			"the changes to choose from: the smallest, and the trace's commonest")
	}
	s.confirm("boot", job.Duration(boot.time), "from ordering a node until it serves; "+boot.evidence)
	s.confirm("drain", job.Duration(drain.time), "from releasing a node until it is no longer billed; "+drain.evidence)
	if overlap {
		s.confirm("resize", "overlap", "a resize need not wait for the one before, as in a Deployment; "+
			"parallel if it must, and serial if nodes join one at a time, as in Cassandra")
		return nil
	}
	s.comment("resize: serial # if nodes join and leave one at a time, as in Cassandra")
	if !s.FromLogs {
		s.comment("resize_drag: 0.08 # the share of capacity that a resize takes, where it moves data")
	}
	s.comment("max_resizes_per_day: %d # for a ring, as is prices.resize", dailyResizes)
	return nil
}

// writeMeasured writes the resizes that tideline record measured, if it made the recordings.
func (s *service) writeMeasured(sizes limits) (written bool, err error) {
	if len(s.Recordings) == 0 {
		return false, nil
	}
	measured, err := cluster.ReadResizes(s.Recordings[0])
	if err != nil {
		return false, fault.Input("--recordings: %w", err)
	}
	if measured == nil {
		return false, nil
	}
	timing, whole := measured.Fit()
	if !whole {
		return false, nil
	}
	s.confirm("actions", fmt.Sprintf("[%d, 0, %d]", -sizes.rack, sizes.rack), "the changes to choose from")
	s.comment("From %d measured resizes. With more data, streaming takes longer.", len(measured.Measured))
	s.key("boot", job.Duration(timing.Boot), "")
	s.key("drain", job.Duration(timing.Drain), "")
	s.key("resize_drag", timing.Drag, "")
	s.key("settle", job.Duration(timing.Settle), "")
	s.key("settle_drag", timing.SettleDrag, "")
	if measured.Serial {
		s.key("streaming", job.Duration(timing.Streaming), "")
		s.key("resize", "serial", "")
		s.confirm("max_resizes_per_day", dailyResizes, "the most in any 24 hours")
		s.resizeTakes = timing.Boot + timing.Settle + timing.Streaming/time.Duration(sizes.least+1)
	}
	return true, nil
}

// usable guesses a time that is unknown, and cuts one that is too long: training needs several resizes' worth of rows.
func (s *service) usable(l lag) lag {
	if l.evidence == "" {
		l = lag{2 * time.Minute, "a guess"}
	}
	longest := s.step * time.Duration(min(s.rows(s.step)/10, 1000))
	if l.time > longest {
		l.evidence = fmt.Sprintf("all that so short a trace allows, in place of %v: %s",
			job.Duration(l.time), l.evidence)
		l.time = longest
	}
	l.time = l.time.Round(time.Second)
	return l
}

// usualActions returns the commonest changes in the history and always the smallest, ascending.
func (h *history) usualActions(sizes limits) []int {
	const moreEachWay, fewest = 3, 2
	counts := map[int]int{}
	for _, c := range h.changes {
		counts[c.by]++
	}
	commonest := slices.Sorted(maps.Keys(counts))
	slices.SortStableFunc(commonest, func(a, b int) int { return counts[b] - counts[a] })
	actions := []int{-sizes.rack, 0, sizes.rack}
	kept := map[bool]int{} // by whether they grow
	for _, by := range commonest {
		nodes := max(by, -by)
		if counts[by] >= fewest && nodes > sizes.rack && nodes <= sizes.most-sizes.least && kept[by > 0] < moreEachWay {
			actions = append(actions, by)
			kept[by > 0]++
		}
	}
	slices.Sort(actions)
	return actions
}

// missAtSpeed follows the size that the load needs, by at most so many nodes a second up and down.
// It returns the mean distance from that size, as a share of it.
func (s *service) missAtSpeed(growth, shrink float64, sizes limits, perNode float64) (float64, error) {
	metrics, err := survey.Sample(s.source, mostRows, time.Time{}, s.signal)
	if err != nil {
		return 0, err
	}
	var nodes, missed, rows float64
	var last time.Time
	for row, signal := range metrics.Columns[s.signal] {
		if !(signal >= 0) {
			continue
		}
		needed := min(max(signal*s.perSecond()/perNode, float64(sizes.least)), float64(sizes.most))
		// The first row comes so long after the zero time that any size is within reach.
		elapsed := metrics.Times[row].Sub(last).Seconds()
		nodes = min(max(needed, nodes-shrink*elapsed), nodes+growth*elapsed)
		missed += math.Abs(nodes-needed) / needed
		rows++
		last = metrics.Times[row]
	}
	return missed / max(rows, 1), nil
}
