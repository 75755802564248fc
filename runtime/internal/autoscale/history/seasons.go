package history

import (
	"math"
	"sort"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

const noChange = math.MinInt32

// seasons keeps how the load usually changes at each point of the day and of the week.
// Its rings stand beside the steps, since a forecast reads many of their values at once.
type seasons struct {
	cycles  [spec.CycleKinds]spec.Cycle
	changes []int32 // of level at each step, or noChange
	usual   [spec.CycleKinds][]int32
	seen    [spec.CycleKinds][]uint8 // the days, or the weeks, behind each usual change

	// The slot at which the clocks last changed, and by how many steps.
	clockChanged, clockShift int64
	clockSteady              [2]int64 // the heads, from and before, for which those two hold
}

// newSeasons leaves room for a rewind by some steps.
func newSeasons(s *spec.Spec, room int) seasons {
	all := seasons{cycles: s.Cycles()}
	// A change of the clocks makes a cycle longer.
	room += int(2 * time.Hour / s.Step)
	reach := 0
	for kind, c := range all.cycles {
		if c.Count == 0 {
			continue
		}
		length := powerOfTwo(int(c.Period) + spec.ProfileBack + room)
		all.usual[kind], all.seen[kind] = make([]int32, length), make([]uint8, length)
		reach = max(reach, (c.Count-1)*int(c.Period)+room)
	}
	all.changes = make([]int32, reach)
	return all
}

// addToSeasons takes in the latest step's change of level.
func (h *History) addToSeasons(change int32) {
	s := &h.seasons
	if len(s.changes) == 0 {
		return
	}
	now := wrap(h.head, len(s.changes))
	s.changes[now] = change
	s.findClockChange(h.spec, h.head)
	for kind, c := range s.cycles {
		if c.Count == 0 {
			continue
		}
		var sum, seen int64
		for steps, end := int64(0), int64(c.Count)*c.Period; steps < end; steps += c.Period {
			slot := h.sameTimeAgo(steps)
			if slot < h.oldest || h.head-slot >= int64(len(s.changes)) {
				break
			}
			then := now - int(h.head-slot)
			if then < 0 {
				then += len(s.changes)
			}
			if earlier := s.changes[then]; earlier != noChange {
				sum += int64(earlier)
				seen++
			}
		}
		at := int(h.head) & (len(s.usual[kind]) - 1)
		s.usual[kind][at] = int32(sum / max(seen, 1))
		s.seen[kind][at] = uint8(seen)
	}
}

// Season is the usual change of level around the present point of one cycle.
type Season struct {
	Seen  int // how many cycles it is the mean of; 0 where the history does not reach
	usual []int32
	at    int
}

// Change returns the usual change at so many steps from now, in LevelUnit.
func (s *Season) Change(offset int) int64 { return int64(s.usual[(s.at+offset)&(len(s.usual)-1)]) }

// Season returns the daily one (0) or the weekly one (1), if the history covers it as far as some steps ahead.
func (h *History) Season(kind, ahead int) Season {
	c := h.seasons.cycles[kind]
	then := h.sameTimeAgo(c.Period)
	if c.Count == 0 || then-spec.ProfileBack < h.oldest || then+int64(ahead) > h.head {
		return Season{}
	}
	seen := h.seasons.seen[kind]
	return Season{int(seen[int(then)&(len(seen)-1)]), h.seasons.usual[kind], int(then)}
}

// sameTimeAgo returns the slot at which the local clock read as it does now, a number of days' steps ago.
func (h *History) sameTimeAgo(steps int64) int64 {
	slot := h.head - steps
	if slot < h.seasons.clockChanged {
		return min(slot+h.seasons.clockShift, h.head)
	}
	return slot
}

// findClockChange notes the time zone's last change of offset before a slot.
func (s *seasons) findClockChange(policy *spec.Spec, head int64) {
	if head >= s.clockSteady[0] && head < s.clockSteady[1] {
		return
	}
	zone, step := policy.Zone, max(int64(policy.Step/time.Second), 1)
	next := sort.Search(len(zone), func(i int) bool { return zone[i].From > head*step })
	s.clockChanged = math.MinInt64
	s.clockSteady = [2]int64{head, math.MaxInt64}
	if next < len(zone) {
		s.clockSteady[1] = zone[next].From/step - 1
	}
	if last := next - 1; last > 0 {
		s.clockChanged = zone[last].From / step
		s.clockShift = int64(zone[last].Seconds-zone[last-1].Seconds) / step
	}
}
