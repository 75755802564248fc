// Package history keeps a service's observations, one for each step, and the running sums that features need.
package history

import (
	"math"
	"math/bits"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

const (
	// RewindRoom is how many steps a trainer may look ahead and then take back.
	RewindRoom = 256
	// LevelUnit is the fixed-point scale of levels.
	LevelUnit = 1 << 16
	longAgo   = 1 << 30
	// fewestWhole steps are kept whole, so that a restored guard has something to learn the nodes' speed from.
	fewestWhole = 1024
)

// Observation is scaling.Observation, which describes each field.
type Observation struct {
	Time        time.Time          `json:"time"`
	Load        float64            `json:"load"`
	Nodes       int                `json:"nodes"`
	Resizing    bool               `json:"resizing,omitempty"`
	Ready       int                `json:"ready,omitempty"`
	Utilisation float64            `json:"utilisation,omitempty"`
	Throughput  float64            `json:"throughput,omitempty"`
	LatencyMS   float64            `json:"latency_ms,omitempty"`
	Metrics     map[string]float64 `json:"metrics,omitempty"`
}

// Step is a raw observation, and what follows from it and the steps before.
// Sums are whole numbers, so a restored history gives the same features to the bit.
type Step struct {
	Load, Factor float64 // the factor is the metrics' effect on capacity
	// As observed. They are 0 where not known.
	Utilisation, Throughput, LatencyMS float32
	Nodes, Serving                     int16
	// Unsettled says that nobody knows how many nodes served, since one resize at a time was under way.
	Unsettled bool
	Settled   int16 // the size at the last step that was not
	Level     int32
	Run       int32 // steps since a long gap, this one included; 0 inside such a gap
	Rested    int32 // steps since the last resize ended

	// These are the caller's to fill in.
	Expected  float32 // the forecast of the next step's load
	Wanted    int16   // by the rule
	Saturated int16   // steps in a row, passing over those of a resize

	levelSum    int64 // over all steps so far; only differences are used
	movementSum int64 // likewise, of the absolute changes of level

	lastKnown        int16  // size
	growths, shrinks uint16 // so far; only differences are used, so they may wrap around
}

// History has a load for each slot from oldest to head, and a whole Step for the recent ones.
// A slot counts steps from the Unix epoch.
type History struct {
	spec                      *spec.Spec
	steps                     []Step // a ring
	oldest, oldestWhole, head int64
	loads                     loads
	seasons                   seasons
}

// New returns an empty history, with room for all that a policy looks back on.
func New(s *spec.Spec) History {
	whole := powerOfTwo(max(s.WholeSteps()+RewindRoom, fewestWhole))
	return History{
		spec: s, head: -1, steps: make([]Step, whole),
		loads: newLoads(max(s.KeptSteps()+RewindRoom, whole), len(s.Metrics)), seasons: newSeasons(s, whole),
	}
}

func powerOfTwo(least int) int { return 1 << bits.Len(uint(least-1)) }

// Slot numbers the step whose end is nearest to t, so that a timer's jitter does no harm.
func (h *History) Slot(t time.Time) int64 {
	step := int64(h.spec.Step)
	shifted := t.UnixNano() + step/2
	if shifted < 0 {
		shifted -= step - 1
	}
	return shifted / step
}

// Empty reports whether there is no step yet.
func (h *History) Empty() bool { return h.head < h.oldest }

// Head returns the slot of the latest step.
func (h *History) Head() int64 { return h.head }

// Latest returns the latest step.
func (h *History) Latest() *Step { return &h.steps[h.index(h.head)] }

// Back returns the step so many before the latest or, if the history is shorter, its oldest whole one.
func (h *History) Back(steps int) *Step {
	return &h.steps[h.index(max(h.head-int64(steps), h.oldestWhole))]
}

func (h *History) index(slot int64) int { return int(slot & int64(len(h.steps)-1)) }

// Rewind makes the last observation up to a slot the latest.
func (h *History) Rewind(slot int64) {
	h.head = min(h.head, slot)
	for !h.Empty() && h.loads.sources[h.loads.index(h.head)] != observed {
		h.head--
	}
	if !h.Empty() && h.head < h.oldestWhole {
		h.rebuild()
	}
	h.seasons.findClockChange(h.spec, h.head)
}

// rebuild makes the steps again from their loads, after a rewind to before the whole ones.
func (h *History) rebuild() {
	first, last := h.oldest, h.head
	h.head = first - 1
	for slot := first; slot <= last; slot++ {
		if at := h.loads.index(slot); h.loads.sources[at] == observed {
			h.Add(&Observation{Time: h.timeOf(slot), Load: h.loads.values[at]}, h.loads.metricsAt(slot))
		}
	}
}

func (h *History) timeOf(slot int64) time.Time { return time.Unix(0, slot*int64(h.spec.Step)).UTC() }

// Add records an observation with its metrics, in place of any from its step on.
func (h *History) Add(o *Observation, metrics []float64) *Step {
	slot := h.Slot(o.Time)
	h.Rewind(slot - 1)
	if h.Empty() || slot-h.head >= int64(len(h.loads.values)) {
		h.oldest = slot
		h.oldestWhole = slot
		h.head = slot - 1
		*h.Latest() = Step{Rested: longAgo}
	}
	bridged := h.spec.Bridges(int(slot - h.head - 1))
	for h.head < slot-1 {
		before, gap := h.advance()
		gap.Wanted = before.Wanted
		source := repeated
		if !bridged {
			gap.Run = 0
			gap.Saturated = 0
			source = lost
		}
		h.loads.set(h.head, gap.Load, source)
		h.accumulate(before, gap)
	}
	before, step := h.advance()
	h.loads.set(slot, o.Load, observed)
	step.Load = o.Load
	step.Factor = spec.CapacityFactor(h.spec.Metrics, metrics)
	step.Utilisation = known(min(o.Utilisation, 1))
	step.Throughput = known(o.Throughput)
	step.LatencyMS = known(o.LatencyMS)
	h.noteSize(before, step, o)
	if h.spec.Forecast != nil {
		step.Level = int32(float64(h.spec.Forecast.Level(o.Load) * LevelUnit))
	}
	h.accumulate(before, step)
	copy(h.Metrics(0), metrics)
	return step
}

// known returns 0 for an optional measure that is missing or cannot be true.
func known(value float64) float32 {
	if value > 0 && value < math.MaxFloat32 {
		return float32(value)
	}
	return 0
}

func (h *History) noteSize(before, step *Step, o *Observation) {
	overlap := h.spec.Resize.Overlap
	step.Nodes = int16(min(o.Nodes, math.MaxInt16))
	step.countResize()
	step.Serving = step.Nodes
	step.Unsettled = o.Resizing && !overlap
	if !step.Unsettled {
		step.Settled = step.Nodes
	}
	switch {
	case step.Unsettled:
		step.Rested = 0
	case before.Unsettled || step.Nodes != before.Nodes && min(step.Nodes, before.Nodes) > 0:
		step.Rested = 1
	}
	switch {
	case overlap && o.Ready > o.Nodes && o.Nodes > 0:
		// The surplus, as in a rollout, is about to go. Left out, its share of the work would make the rest look fast.
		step.Utilisation = known(min(float64(step.Utilisation)*float64(o.Ready)/float64(o.Nodes), 1))
	case overlap && o.Ready > 0:
		step.Serving = int16(min(o.Ready, int(step.Nodes)))
	case overlap:
		// A node serves once it has been wanted for all of its boot.
		for back := 1; back <= h.spec.Resize.BootSteps && back < int(step.Run); back++ {
			if earlier := h.Back(back); earlier.Nodes > 0 {
				step.Serving = min(step.Serving, earlier.Nodes)
			}
		}
	}
}

func (s *Step) countResize() {
	switch {
	case s.Nodes == 0:
		return
	case s.lastKnown > 0 && s.Nodes > s.lastKnown:
		s.growths++
	case s.Nodes < s.lastKnown:
		s.shrinks++
	}
	s.lastKnown = s.Nodes
}

// Resizes counts the changes of size that the last steps have shown, whoever made them.
func (h *History) Resizes(steps int) (growths, shrinks int) {
	latest, before := h.Latest(), h.Back(steps)
	return int(latest.growths - before.growths), int(latest.shrinks - before.shrinks)
}

// advance moves the head on, to a step that repeats the one before.
func (h *History) advance() (before, step *Step) {
	before = h.Latest()
	h.head++
	h.oldest = max(h.oldest, h.head-int64(len(h.loads.values))+1)
	h.oldestWhole = max(h.oldestWhole, h.head-int64(len(h.steps))+1)
	step = h.Latest()
	*step = *before
	step.Expected = 0
	step.Wanted = 0
	step.Run = min(before.Run+1, longAgo)
	if !step.Unsettled {
		step.Rested = min(before.Rested+1, longAgo)
	}
	return before, step
}

func (h *History) accumulate(before, step *Step) {
	change := int32(noChange)
	if step.Run > 1 {
		change = step.Level - before.Level
		step.movementSum += int64(max(change, -change))
	}
	step.levelSum += int64(step.Level)
	h.addToSeasons(change)
}

// since returns the step up to so many before the latest, within the present run, and how far back it is.
func (h *History) since(steps int) (*Step, int64) {
	back := min(int64(steps), int64(h.Latest().Run)-1, h.head-h.oldestWhole)
	return &h.steps[h.index(h.head-back)], back
}

// LevelBefore returns the level of some steps ago, less the latest.
func (h *History) LevelBefore(steps int) float64 {
	earlier, _ := h.since(steps)
	return float64(earlier.Level-h.Latest().Level) / LevelUnit
}

// MeanLevel returns the mean level of the last steps, less the latest.
func (h *History) MeanLevel(steps int) float64 {
	first, back := h.since(steps - 1)
	latest := h.Latest()
	sum := latest.levelSum - first.levelSum + int64(first.Level)
	return float64(sum-(back+1)*int64(latest.Level)) / float64((back+1)*LevelUnit)
}

// Movement returns the mean absolute change of level over the last steps.
func (h *History) Movement(steps int) float64 {
	first, back := h.since(steps)
	return float64(h.Latest().movementSum-first.movementSum) / float64(max(back, 1)*LevelUnit)
}
