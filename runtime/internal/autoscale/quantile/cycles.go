package quantile

import (
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

const (
	cycleKinds  = 3 // the day, the week and the hour
	mostMatches = 14
	// matchBack is how many steps before a match are compared with the recent past.
	matchBack = 36
	// mostSamples bounds the reads within a long stretch.
	mostSamples = 12
)

// matchLags are those steps.
var matchLags = [...]int64{0, 1, 2, 3, 4, 6, 9, 13, 18, 25, matchBack}

// match is the present point of a cycle, one or more periods ago.
type match struct {
	slot   int64
	level  float32
	recent float32 // the mean level of the few steps up to it
	weight float32 // high if the load came to it as it has come to the present
	misfit float32
	nearby float32 // the peak from half an hour before it to an hour and a half after
}

// cycle is the matches of one period, the newest first.
type cycle struct {
	matches [mostMatches]match
	count   int
}

// findCycles looks up the present point in the earlier days, weeks and hours, back to the oldest slot in view.
func (v *view) findCycles() {
	s := v.series.spec
	hours := 0
	if s.Forecast.Days > 0 {
		hours = 12
	}
	hour, day := stepsIn(time.Hour, s), stepsIn(spec.Day, s)
	v.sampleHours(hour)
	for kind, c := range [cycleKinds]struct {
		period int64
		count  int
	}{{day, s.Forecast.Days}, {7 * day, s.Forecast.Weeks}, {hour, hours}} {
		found := &v.cycles[kind]
		found.count = 0
		for ago := int64(1); ago <= int64(min(c.count, mostMatches)) && c.period > 1; ago++ {
			slot := v.now - ago*c.period
			if slot < v.oldest {
				break
			}
			if c.period >= day {
				slot = v.realign(slot+v.series.clockShift(slot, v.now), hour)
			}
			if slot < v.oldest || slot >= v.now || v.series.unusual[v.series.index(slot)] {
				continue
			}
			found.matches[found.count] = v.matchAt(slot, hour, c.period >= day)
			found.count++
		}
	}
}

// stepsIn returns 0 for a period that the step does not divide.
func stepsIn(period time.Duration, s *spec.Spec) int64 {
	if period%s.Step != 0 {
		return 0
	}
	return int64(period / s.Step)
}

// sampleHours notes the change of level over each of the last hours, back to any change of the clocks that is known.
func (v *view) sampleHours(hour int64) {
	s := v.series
	v.hours = 0
	for at := v.now; hour > 0 && v.hours < len(v.hourly) && at-hour >= v.oldest; at -= hour {
		if s.clockShift(at-hour, v.now) != 0 {
			return
		}
		v.hourly[v.hours] = s.level(at) - s.level(at-hour)
		v.hours++
	}
}

// realign moves a slot by an hour if the last hours fit clearly better there. So a change of the clocks
// that the job's time zone does not know of, or one that the load takes no part in, is found within hours.
func (v *view) realign(slot, hour int64) int64 {
	const fewestHours, clearly = 7, 0.6
	s := v.series
	if v.hours < fewestHours || slot-int64(v.hours+2)*hour < v.oldest {
		return slot
	}
	hourly := func(at int64) float32 { return s.level(at) - s.level(at-hour) }
	var earlier, same, later float32
	after, then := hourly(slot+hour), hourly(slot)
	for back, own := range v.hourly[:v.hours] {
		before := hourly(slot - int64(back+1)*hour)
		earlier += abs(own - before)
		same += abs(own - then)
		later += abs(own - after)
		after, then = then, before
	}
	switch {
	case earlier < clearly*same && earlier < later:
		return slot - hour
	case later < clearly*same:
		return slot + hour
	}
	return slot
}

func (v *view) matchAt(slot, hour int64, wide bool) match {
	s := v.series
	m := match{slot: slot, level: s.level(slot), recent: v.recentMean(slot)}
	var differences [len(matchLags)]float32
	var offset float32
	for i, lag := range matchLags {
		differences[i] = s.level(max(v.now-lag, v.oldest)) - s.level(max(slot-lag, v.oldest))
		offset += differences[i]
	}
	offset /= float32(len(matchLags))
	for _, difference := range differences {
		m.misfit += abs(difference - offset)
	}
	m.misfit /= float32(len(matchLags))
	// The shape counts for more than the height, and nothing fits perfectly.
	distance := m.misfit + float32(0.15*abs(offset)) + leastScale
	m.weight = 1 / (distance * distance * distance)

	m.nearby = m.level
	if wide {
		stride := max(hour/mostSamples, 1)
		for at := max(slot-hour/2, v.oldest); at <= min(slot+3*hour/2, v.now); at += stride {
			if !s.unusual[s.index(at)] {
				m.nearby = higher(m.nearby, s.level(at))
			}
		}
	}
	return m
}

func (v *view) recentMean(slot int64) (mean float32) {
	const steps = 6
	for back := range int64(steps) {
		mean += v.series.level(max(slot-back, v.oldest))
	}
	return mean / steps
}

// followed returns the mean and the peak level of a stretch after a match, if those are known and ordinary.
func (v *view) followed(m *match, ahead Stretch) (mean, peak float32, known bool) {
	s := v.series
	first, last := m.slot+int64(ahead.From), m.slot+int64(ahead.To)
	if last > v.now || s.unusual[s.index(first)] || s.unusual[s.index(last)] {
		return 0, 0, false
	}
	var samples float32
	for at, stride := first, 1+(last-first)/mostSamples; at <= last; at += stride {
		level := s.level(at)
		mean += level
		peak = higher(peak, level)
		samples++
	}
	return mean / samples, peak, true
}

// cycleInputs is the length of what describeCycle fills in. All but the last are differences of levels.
const cycleInputs = 14

// describeCycle says what followed this point in the earlier cycles of one kind. It leaves zeros if none is known.
func (v *view) describeCycle(c *cycle, ahead Stretch, into *[cycleInputs]float32) {
	var count, weights, newest, changes, squares, likeChanges, likeSmooth, likeLevels float32
	var levels, peaks, nearby, misfits float32
	var topRise, topPeak, topNearby float32 = -maxLevel, 0, 0
	for i := range c.count {
		m := &c.matches[i]
		mean, peak, known := v.followed(m, ahead)
		if !known {
			continue
		}
		change := mean - m.level
		if count == 0 {
			newest = change
		}
		count++
		changes += change
		squares += float32(change * change)
		levels += mean
		peaks += peak
		nearby += m.nearby
		weights += m.weight
		likeChanges += float32(m.weight * change)
		likeSmooth += float32(m.weight * (mean - m.recent))
		likeLevels += float32(m.weight * mean)
		misfits += float32(m.weight * m.misfit)
		topRise = higher(topRise, peak-m.level)
		topPeak = higher(topPeak, peak)
		topNearby = higher(topNearby, m.nearby)
	}
	if count == 0 {
		*into = [cycleInputs]float32{}
		return
	}
	now, usual := v.level, changes/count
	*into = [cycleInputs]float32{
		usual, newest, likeChanges / weights, likeSmooth/weights + v.recent - now,
		root(higher(squares/count-float32(usual*usual), 0)), topRise, misfits / weights,
		levels/count - now, likeLevels/weights - now, peaks/count - now, topPeak - now,
		nearby/count - now, topNearby - now,
		root(count) / 2,
	}
}
