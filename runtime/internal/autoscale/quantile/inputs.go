package quantile

import (
	"github.com/tideline/tideline/runtime/internal/autoscale/portable"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

// leastScale is a movement of the level too small to matter: a fifth of a percent.
const leastScale = 0.002

var (
	lags         = [...]int64{1, 2, 3, 4, 6, 8, 12}
	blockWindows = [...]int{64, 256, spec.RecentSteps}
	spikeWindows = [...]int64{512, spec.RecentSteps}
	// spikeRanks are shares of the steps, in thousandths: the spikes that come this often are the ones to size for.
	spikeRanks = [...]int{4, 10}
)

const (
	recentInputs  = len(lags) + 2*4 + 8*len(blockWindows) + 2*len(spikeWindows)*len(spikeRanks)
	stretchInputs = 3
	plainInputs   = 5
	// Inputs is the length of the network's input. A new formula needs a new format version.
	Inputs = recentInputs + stretchInputs + cycleKinds*cycleInputs + plainInputs
)

// Stretch is the steps ahead from From to To, both included.
type Stretch struct{ From, To int }

// view is a series as it looked at one slot, with what all the stretches' inputs share.
type view struct {
	series        *Series
	now, oldest   int64
	run           int64 // the steps since a long gap, within the view
	level, recent float32
	past          [recentInputs]float32 // differences of levels
	cycles        [cycleKinds]cycle
	hourly        [20]float32 // the change over each of the last hours, of which
	hours         int         // so many are known
}

// look sets the view to a slot, with up to some steps before it.
func (v *view) look(s *Series, slot int64, reach int) {
	v.series = s
	v.now = slot
	v.oldest = max(s.oldest, slot-int64(reach))
	v.run = max(min(int64(s.summary(slot).run), slot-v.oldest+1), 1)
	v.level = s.level(slot)
	v.recent = v.recentMean(slot)
	past := v.past[:0]
	for _, lag := range lags {
		past = append(past, v.before(lag)-v.level)
	}
	for _, steps := range [...]int64{4, blockSteps} {
		block := s.summarise(slot, int(min(steps, v.run)))
		past = append(past, block.mean-v.level, block.peak-v.level, block.low-v.level, block.movement)
	}
	for _, steps := range blockWindows {
		past = v.appendWindow(past, int64(steps))
	}
	v.appendSpikes(past)
	v.findCycles()
}

// before returns the level of some steps ago, or the oldest since a long gap.
func (v *view) before(steps int64) float32 { return v.series.level(v.now - min(steps, v.run-1)) }

// appendWindow describes a long window by its blocks. Their peaks and rises tell how often spikes come, and how high.
func (v *view) appendWindow(inputs []float32, steps int64) []float32 {
	all := v.series.summarise(v.now, int(min(blockSteps, v.run)))
	blocks, peaks, rises, squaredRises := float32(1), all.peak, all.rise, all.rise*all.rise
	for back := int64(blockSteps); back+blockSteps <= min(steps, v.run); back += blockSteps {
		block := v.series.summary(v.now - back)
		blocks++
		all.mean += block.mean
		all.movement += block.movement
		all.peak = higher(all.peak, block.peak)
		all.low = -higher(-all.low, -block.low)
		all.rise = higher(all.rise, block.rise)
		peaks += block.peak
		rises += block.rise
		squaredRises = float32(squaredRises) + float32(block.rise*block.rise)
	}
	return append(inputs, all.mean/blocks-v.level, all.peak-v.level, all.low-v.level, all.movement/blocks,
		all.rise, peaks/blocks-v.level, rises/blocks, root(squaredRises/blocks))
}

// appendSpikes says where the load would be after the jump that comes on one step in a hundred, and in 250,
// and likewise which peaks it reaches that often. A mean cannot tell one huge spike from many.
func (v *view) appendSpikes(inputs []float32) {
	var jumps, peaks ranking
	now, back := growth(v.level), int64(0)
	for _, steps := range spikeWindows {
		for ; back == 0 || back+blockSteps <= min(steps, v.run); back += blockSteps {
			block := v.series.summary(v.now - back)
			jumps.add(block.jump)
			peaks.add(block.peak)
		}
		for _, thousandths := range spikeRanks {
			rank := int(back) * thousandths / 1000
			inputs = append(inputs, logarithm(1+jumps[rank]/float32(now)), peaks[rank]-v.level)
		}
	}
}

// movement returns the mean absolute change over some steps, sampled at a stride.
func (v *view) movement(over, stride int64) float32 {
	const samples = 24
	over = min(over, v.run-1)
	var sum, count float32
	for back := int64(0); back < samples*stride && back+over < v.run; back += stride {
		sum += abs(v.series.level(v.now-back) - v.series.level(v.now-back-over))
		count++
	}
	return sum / count
}

// describe fills in the network's inputs for a stretch. Levels go in as their difference from the present one,
// over a scale, so that one network serves every load. It returns that scale: the usual movement over such a time.
func (v *view) describe(ahead Stretch, inputs *[Inputs]float32) (scale float32) {
	middle := int64(ahead.From+ahead.To+1) / 2
	lately, longer := v.movement(middle, 1+middle/8), v.movement(middle, 11+middle)
	// The first few steps say little of how the load moves.
	const unknown = 0.1
	scale = (lately+longer)/2 + leastScale + unknown/float32(v.run*v.run)

	filled := inputs[:0]
	filled = append(filled, v.past[:]...)
	filled = append(filled, v.before(middle)-v.level, v.before(2*middle)-v.level, lately)
	var seen [cycleKinds]float32
	for kind := range v.cycles {
		var described [cycleInputs]float32
		v.describeCycle(&v.cycles[kind], ahead, &described)
		filled = append(filled, described[:cycleInputs-1]...)
		seen[kind] = described[cycleInputs-1]
	}
	// All so far are differences of level.
	inverse := 1 / scale
	for i, difference := range filled {
		filled[i] = soften(difference * inverse)
	}
	filled = append(filled, seen[:]...)
	_ = append(filled, logarithm(scale/leastScale)/2-1, logarithm(float32(middle))-1,
		float32(ahead.To-ahead.From)/float32(ahead.To), min(v.level, 6)/2-1, logarithm(float32(v.run))/2-3)
	return scale
}

func logarithm(x float32) float32 { return float32(portable.Log(float64(higher(x, 1)))) }

// Examiner turns a series into rows to train the network on.
type Examiner struct{ view view }

// Look turns to the newest step of a series, as if its history were no longer than some steps.
func (e *Examiner) Look(s *Series, reach int) { e.view.look(s, s.head, min(reach, reachOf(s.spec))) }

// Example fills in the inputs for a stretch, and returns what the network should have said of a load that came in it.
func (e *Examiner) Example(ahead Stretch, load float64, inputs *[Inputs]float32) (target, scale float32) {
	scale = e.view.describe(ahead, inputs)
	return soften((e.view.series.LevelOf(load) - e.view.level) / scale), scale
}

// reachOf leaves room for calibration, so that a restored history gives the same forecast to the bit.
func reachOf(s *spec.Spec) int { return s.KeptSteps() - spec.CalibrationSteps - 1 }
