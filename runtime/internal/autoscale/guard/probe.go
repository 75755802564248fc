package guard

import (
	"math"

	"github.com/tideline/tideline/runtime/internal/autoscale/portable"
)

const (
	// convincing is the log likelihood ratio at which throughput counts as following the size.
	convincing = 4.5
	// A limit is believed for so many steps, and then rises by a hundredth a step until it is found again.
	// The short time is for one that was found only once, since noise does that now and then.
	shortBelief, longBelief = 12, 1000
	// A plateau below this share of the trained capacity is taken for a quiet service.
	leastPlateau = 0.3
	// A throughput that changes by more than this from step to step is moved by its load.
	measurementNoise = 0.035
	// peakFading is the rate, for each day, at which a past peak is forgotten.
	peakFading = 0.7
	// doubt counts false alarms up to mostDoubt, and forgets one in about a thousand steps.
	mostDoubt, doubtFading = 3, 0.001
)

// probe finds from throughput alone that nodes serve less than they did in training.
//
// Such a cluster looks as if it had room: its throughput stands at, say, 65% of the trained capacity,
// whatever the size. When that is suspected, the 65% becomes the limit of what a node is taken to serve,
// so the cluster counts as saturated and grows. If throughput then follows the size, the limit stays.
type probe struct {
	limit    float64 // a share of the trained capacity, or 0
	believed int     // steps left until the limit starts to rise
	found    float64 // the last limit that a growth bore out
	doubt    float64 // recent false alarms, each of which makes the next need more evidence

	// While a growth tests a new limit: the size that it must reach, and what to go back to if it fails.
	wanted      int
	limitBefore float64
	dismissed   bool // this spell of distress was tested, and more nodes did not help

	// wholeLoad is a level throughput that a change of size did not move, so that it hides no load.
	wholeLoad float64
	// recentPeak is the highest throughput, fading by about half in a day.
	recentPeak float64

	level  plateau   // of throughput at the present size, with the effect of the metrics taken out
	before probeStep // the last step
	// Over the steps in which throughput has stood at one share of the capacity:
	// the largest size, and the sums of squared changes of that share and of throughput itself.
	share                       plateau
	largest                     int
	shareMoves, throughputMoves float64
}

// probeStep is a step at rest whose throughput is known.
type probeStep struct {
	nodes                int     // that served
	days                 float64 // the step's length
	booting              bool    // more are on their way
	capacity, throughput float64 // the capacity is the trained one
	factor               float64 // of that capacity, from the metrics
	hidden               bool    // the offered load is not known
	blind                bool    // utilisation cannot be relied on to show saturation
	saturated            bool    // by what was believed before this step
	distressed           bool
	slightLoss           bool // so few requests failed that, in one step, it may be noise
}

func (s *probeStep) share() float64 { return s.throughput / s.capacity }

// interrupt is for a gap, across which no two steps can be compared.
func (p *probe) interrupt() {
	p.before = probeStep{}
	p.share = plateau{}
	p.level = plateau{}
	p.wanted = 0
}

func (p *probe) add(step probeStep, flat *flatLoad) {
	samePlateau := p.extendPlateau(&step)
	if flat.load.steps == 1 {
		p.wholeLoad = 0
	}
	if p.before.nodes > 0 && step.nodes != p.before.nodes {
		p.judgeResize(&step, samePlateau)
		p.level = plateau{}
	}
	p.level.add(step.throughput / step.factor)
	p.recentPeak = max(float64(p.recentPeak*(1-float64(peakFading*step.days))), step.throughput/step.factor)
	mayBeNoise := step.slightLoss && !p.before.distressed
	p.before = step
	p.dismissed = p.dismissed && step.distressed
	p.doubt = max(p.doubt-doubtFading, 0)
	p.age(flat.settled() || step.saturated)
	if p.limit > 0 {
		// What nodes were seen to serve, they can.
		p.limit = max(p.limit, 0.95*step.share())
	}
	if p.wanted > 0 && !step.saturated {
		p.wanted = 0 // the load fell before the growth came
		p.limit = p.limitBefore
	}
	if step.saturated {
		return
	}
	unseen := step.hidden && step.blind
	switch {
	case step.distressed && !p.dismissed && !mayBeNoise:
		p.suspect(&step, step.share(), step.nodes+step.nodes/4)
	case unseen && p.largest > step.nodes && p.followsSize():
		p.suspect(&step, p.share.mean, p.largest)
	case unseen && step.share() >= leastPlateau && p.standsStill():
		// The growth must be large enough for its answer to stand out from the noise.
		growth := max(0.05, 4*p.level.noise)
		p.suspect(&step, p.share.mean, step.nodes+int(growth*float64(step.nodes)))
	}
}

// extendPlateau reports whether throughput stands at the share of the capacity at which it stood.
func (p *probe) extendPlateau(step *probeStep) bool {
	if !p.share.add(step.share()) {
		p.largest = step.nodes
		p.shareMoves = 0
		p.throughputMoves = 0
		return false
	}
	p.largest = max(p.largest, step.nodes)
	p.shareMoves += squaredChange(p.before.share(), step.share())
	p.throughputMoves += squaredChange(p.before.throughput, step.throughput)
	return true
}

// squaredChange never gives 0, since no measure is that exact.
func squaredChange(from, to float64) float64 {
	const leastNoise = 0.003
	change := 2 * (to - from) / (to + from)
	return float64(change*change) + leastNoise*leastNoise
}

// followsSize weighs two stories of the plateau: the load moved by itself, or throughput was tied to the size.
// The one that leaves less movement to chance wins.
func (p *probe) followsSize() bool {
	if p.throughputMoves <= p.shareMoves || p.share.noise > measurementNoise {
		return false
	}
	changes := float64(p.share.steps - 1)
	return changes/2*portable.Log(p.throughputMoves/p.shareMoves) > convincing+p.doubt
}

// standsStill reports whether throughput is more level than a real load is likely to be.
// A level that was tested is tested again only while the load has lately been much higher.
func (p *probe) standsStill() bool {
	const stillSteps, levelSteps = 4, 24
	long := float64(p.level.steps) >= levelSteps*(1+p.doubt) && p.level.noise < measurementNoise
	if near(p.level.mean, p.wholeLoad, max(sameRate, p.level.noise)) {
		// A cluster that shrank to just carry the night's load would never see the morning's.
		const muchHigher = 1.25
		return long && p.recentPeak > muchHigher*p.level.mean
	}
	return p.level.still >= stillSteps || long
}

// sure reports whether there is a limit that more than chance speaks for.
func (p *probe) sure() bool { return p.limit > 0 && p.believed > shortBelief }

// suspect takes a share for the limit, until a growth to more than some nodes has tested it.
func (p *probe) suspect(step *probeStep, share float64, beyond int) {
	const margin = 0.97 // keeps a noisy throughput at the limit
	p.limitBefore = p.limit
	p.limit = margin * min(share, step.share())
	p.believed = shortBelief
	p.wanted = beyond + 1
}

// judgeResize learns from how throughput answered a change of size.
func (p *probe) judgeResize(step *probeStep, samePlateau bool) {
	resized := step.capacity/p.before.capacity - 1
	answered := step.throughput/p.before.throughput - 1
	// A cluster that was only just overloaded follows a little of the way, but by more than its noise.
	const leastAnswer, largeAnswer = 0.01, 0.15
	beyondNoise := math.Abs(answered) > max(3*p.level.noise, leastAnswer)
	followed := answered/resized > 1.0/3 || answered/resized > 0 && beyondNoise
	if !followed {
		p.wholeLoad = p.level.mean
	}
	// Where resizes overlap, the nodes of an earlier and smaller growth may come first, and prove nothing.
	awaited := step.booting && step.nodes < p.wanted
	if p.wanted == 0 || resized < 0 || awaited {
		return
	}
	p.wanted = 0
	if !followed {
		p.limit = p.limitBefore
		p.dismissed = step.distressed
		p.share = plateau{}
		p.doubt = min(p.doubt+1, mostDoubt)
		return
	}
	const alike = 0.05
	foundAgain := near(p.limit, p.found, alike)
	if answered > largeAnswer || samePlateau && p.followsSize() || p.before.distressed || foundAgain {
		p.believed = longBelief
	}
	p.found = p.limit
}

// age lets an old limit rise, since only trying shows whether the nodes have recovered.
func (p *probe) age(paused bool) {
	const rise = 1.01
	switch {
	case p.limit == 0 || paused:
	case p.believed > 0:
		p.believed--
	case p.limit*rise < 1:
		p.limit *= rise
	default:
		p.limit = 0
	}
}
