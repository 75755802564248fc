package guard

import (
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

const (
	// full is the utilisation from which nodes count as having nothing to spare.
	full = 0.98
	// failingShare of the load is more than two rates differ by from scraping alone.
	failingShare = 0.05
	// inFlight is how many requests may be counted as offered, and not yet as served. A quiet step has few more.
	inFlight = 3
	// Two rates within this share of each other are the same.
	sameRate = 0.003
)

// Reading is one step as the guard sees it. A measure that is not known is 0.
type Reading struct {
	Nodes, Serving int
	Unsettled      bool // nobody knows how many nodes served
	AfterGap       bool
	Load           float64 // the policy's signal
	Expected       float64 // the forecast of that, a step ago
	// Factor is what the policy's metrics multiply the capacity by, and MetricsMoved says that one of them jumped.
	Factor       float64
	MetricsMoved bool

	Utilisation, Throughput, LatencyMS float64
}

// Guard is what has been learned of the cluster up to one step. A copy shares nothing but the spec.
type Guard struct {
	spec *spec.Spec
	last Reading

	meter   speedMeter
	probe   probe
	latency usualLatency
	flat    flatLoad
	loads   loadWatch

	overloaded    int // steps in a row
	capped        int // steps in a row on which the load was just the capacity
	slow, failing bool
}

// New returns a guard that has seen nothing.
func New(s *spec.Spec) Guard {
	return Guard{spec: s, meter: speedMeter{speed: 1}, loads: loadWatch{known: s.Peak}}
}

// Observe takes in the next step.
func (g *Guard) Observe(r *Reading) {
	g.last = *r
	r = &g.last
	if g.spec.Served {
		r.Throughput = max(r.Load, 0)
	}
	if r.AfterGap {
		g.overloaded = 0
		g.flat = flatLoad{}
		g.probe.interrupt()
	}
	g.slow = g.latency.isSlow(r.LatencyMS, g.spec.Response.Latency)
	g.failing = r.Throughput > 0 && r.Throughput < (1-failingShare)*r.Load
	if r.Load != spec.UnknownLoad {
		g.flat.add(r)
		g.loads.add(r, g.spec.Resize.BootSteps)
	}
	if r.Nodes == 0 {
		return
	}
	if !r.Unsettled {
		g.measure()
	}
	switch {
	case g.Saturated():
		g.overloaded++
	case !r.Unsettled:
		g.overloaded = 0
	}
}

// measure brings both estimates of the nodes' speed up to the last step.
func (g *Guard) measure() {
	r := &g.last
	capacity := g.trainedCapacity(r.Serving)
	if g.spec.HasCapacity() {
		// Only the work says how fast a node is, and not what it uses when idle.
		work := *r
		work.Utilisation = max(g.spec.Response.Working(r.Utilisation), 0)
		g.meter.add(&work, capacity, g.slow || g.failing || g.probe.sure())
	}
	if r.Throughput == 0 {
		g.probe.age(g.flat.settled())
	} else {
		g.probe.add(probeStep{
			nodes: r.Serving, booting: r.Nodes > r.Serving, days: g.spec.Step.Hours() / 24,
			capacity: capacity, throughput: r.Throughput, factor: r.Factor,
			hidden: g.spec.Served, saturated: g.Saturated(), distressed: g.failing || g.spec.Served && g.slow,
			slightLoss: g.failing && (r.Load-r.Throughput)*g.spec.Step.Seconds() < inFlight,
			// Utilisation shows saturation better than any probe, unless it claims more than training knew of.
			blind: r.Utilisation == 0 || g.meter.estimate() > 1,
		}, &g.flat)
	}
	g.capped++
	if !near(r.Load, g.Capacity(r.Serving), sameRate) {
		g.capped = 0
	}
}

// trainedCapacity is what some nodes served in training. For a policy from logs that knows
// no capacity, it is more than they ever could, and only a probe brings that down.
func (g *Guard) trainedCapacity(nodes int) float64 {
	if g.spec.HasCapacity() {
		return float64(g.spec.Capacity.Of(nodes) * g.last.Factor)
	}
	const plenty = 1e15
	return plenty * float64(nodes)
}

// Speed is what a node serves now, as a share of what it served in training.
func (g *Guard) Speed() float64 {
	speed := g.meter.estimate()
	if g.probe.limit > 0 {
		speed = min(speed, g.probe.limit)
	}
	return speed
}

// Capacity is what some nodes serve now.
func (g *Guard) Capacity(nodes int) float64 { return float64(g.Speed() * g.trainedCapacity(nodes)) }

// Saturated reports whether the serving nodes have all the load that they can serve.
func (g *Guard) Saturated() bool {
	r := &g.last
	// During a resize the utilisation is that of other nodes than the size counts.
	return g.spec.Saturates(r.Load, g.Capacity(r.Serving)) || r.Utilisation >= full && !r.Unsettled
}

// Distressed reports whether anything that is monitored speaks against a shrink.
func (g *Guard) Distressed() bool {
	return g.Saturated() || g.slow || g.failing || g.last.Utilisation >= full
}
