package quantile

import (
	"math/bits"
	"sort"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/history"
	"github.com/tideline/tideline/runtime/internal/autoscale/portable"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

const (
	// blockSteps is how many steps one summary covers. A long window reads every 16th summary, and no single step.
	blockSteps = 16
	// summaryRing holds the recent steps of every forecast that calibration looks back on, also after a rewind.
	summaryRing = 4096
	// Levels are capped, so that no wild load can overflow a sum.
	maxLevel = 30
)

// summary describes the block of steps that ends with one.
type summary struct {
	mean, peak, low float32
	movement, rise  float32 // the mean absolute change from step to step, and the largest upward one
	jump            float32 // the largest upward change as a load, in floors
	ownJump         float32 // that of its last step alone
	run             int32   // steps since a long gap, this one included
}

// Series is a load's past as the forecaster reads it: a level for each slot from oldest to head.
// A load's level is ln(1 + load/floor).
type Series struct {
	spec         *spec.Spec
	levels       []float32
	unusual      []bool // a gap or an event, which says nothing of other days
	summaries    []summary
	oldest, head int64
}

// NewSeries returns an empty one, for a spec with a planner.
func NewSeries(s *spec.Spec) *Series {
	length := 1 << bits.Len(uint(s.KeptSteps()+history.RewindRoom-1))
	return &Series{
		spec: s, head: -1,
		levels: make([]float32, length), unusual: make([]bool, length), summaries: make([]summary, summaryRing),
	}
}

func (s *Series) index(slot int64) int        { return int(slot) & (len(s.levels) - 1) }
func (s *Series) level(slot int64) float32    { return s.levels[s.index(slot)] }
func (s *Series) summary(slot int64) *summary { return &s.summaries[int(slot)&(summaryRing-1)] }
func (s *Series) load(level float32) float64  { return s.spec.Planner.Floor * (growth(level) - 1) }
func growth(level float32) float64            { return portable.Exp(float64(min(max(level, 0), maxLevel))) }

// LevelOf returns a load's level.
func (s *Series) LevelOf(load float64) float32 {
	return min(float32(portable.Log(1+min(load/s.spec.Planner.Floor, 1e30))), maxLevel)
}

// Rewind forgets the steps after a slot.
func (s *Series) Rewind(slot int64) { s.head = min(s.head, slot) }

// Add records the load of a slot after the head. A gap before it repeats the last load.
func (s *Series) Add(slot int64, load float64) {
	if s.head < s.oldest || slot-s.head >= int64(len(s.levels)) {
		s.oldest = slot
		s.head = slot - 1
		s.summary(s.head).run = 0
	}
	bridged := s.spec.Bridges(int(slot - s.head - 1))
	for s.head < slot-1 {
		s.push(s.level(s.head))
		if !bridged {
			s.summary(s.head).run = 0
			s.unusual[s.index(s.head)] = true
		}
	}
	s.push(s.LevelOf(load))
}

// MarkUnusual says whether a slot belongs to an event. One that the series does not hold is passed over.
func (s *Series) MarkUnusual(slot int64, unusual bool) {
	if slot >= s.oldest && slot <= s.head {
		s.unusual[s.index(slot)] = unusual
	}
}

func (s *Series) push(level float32) {
	run := min(s.summary(s.head).run+1, spec.RecentSteps)
	s.head++
	s.oldest = max(s.oldest, s.head-int64(len(s.levels))+1)
	s.levels[s.index(s.head)] = level
	s.unusual[s.index(s.head)] = false
	block := s.summarise(s.head, int(min(run, blockSteps)))
	block.run = run
	if run > 1 {
		block.ownJump = float32(growth(level) - growth(s.level(s.head-1)))
	}
	block.jump = higher(block.ownJump, 0)
	for back := range int64(min(run, blockSteps) - 1) {
		block.jump = higher(block.jump, s.summary(s.head-1-back).ownJump)
	}
	*s.summary(s.head) = block
}

// summarise describes some steps up to a slot.
func (s *Series) summarise(slot int64, steps int) summary {
	later := s.level(slot)
	block := summary{mean: later, peak: later, low: later}
	for back := int64(1); back < int64(steps); back++ {
		level := s.level(slot - back)
		block.mean += level
		block.movement += abs(later - level)
		block.peak = higher(block.peak, level)
		block.low = -higher(-block.low, -level)
		block.rise = higher(block.rise, later-level)
		later = level
	}
	block.mean /= float32(steps)
	block.movement /= float32(max(steps-1, 1))
	return block
}

// clockShift returns by how many steps the local clock has been put forward between two slots.
func (s *Series) clockShift(then, now int64) int64 {
	zone, step := s.spec.Zone, int64(s.spec.Step/time.Second)
	if len(zone) < 2 || step == 0 {
		return 0
	}
	offset := func(slot int64) int64 {
		next := sort.Search(len(zone), func(i int) bool { return zone[i].From > slot*step })
		return int64(zone[max(next-1, 0)].Seconds)
	}
	return (offset(now) - offset(then)) / step
}
