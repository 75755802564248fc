package guard

import (
	"math"

	"github.com/tideline/tideline/runtime/internal/autoscale/reason"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

const (
	// These are the settings of the HPA that the guard never does much worse than.
	hpaTarget, hpaTolerance = 0.7, 0.1
	// Nodes that are this many times faster or slower than in training are no longer the ones that the policy knows.
	offTraining = 1.12
	// patience is the overloaded step on which the cluster must grow. Fewer may be a spike that passes.
	patience = 3
	// surge is the multiple of the capacity at which it must grow at once.
	surge = 2
	// Under this multiple, a forecast that an overload will pass is believed.
	mildOverload = 1.3
)

var (
	neverShrunk = reason.Saturated.Because("Holding: a saturated cluster is never shrunk.")
	loadHidden  = reason.Saturated.Because("Growing: the cluster stays saturated, which hides the true load.")
	mustServe   = reason.Saturated.Because(
		"Growing: the load is above the capacity, and these nodes pay for themselves.")
	inDistress = reason.Distress.Because("Holding: a cluster that is slow or failing requests is never shrunk.")
	probing    = reason.Probe.Because(
		"Growing: the nodes may be slower than in training; more throughput will show it.")
	otherNodes = reason.Headroom.Because("The nodes' speed is not as in training, so the size is at least HPA's.")
	otherLoad  = reason.Headroom.Because("The load is far above what was expected, so the size is at least HPA's.")
	suddenDrop = reason.SuddenDrop.Because("Holding: the load has all but vanished, and may come back at once.")
	steady     = reason.Steady.Because("The load is flat, so the size changes only as far as it is clearly wrong.")
)

// Bounds are the changes of size that the guard accepts at one step, each end with its cause.
type Bounds struct {
	least, most       int
	whyLeast, whyMost *reason.Cause
	mayHold           bool // 0 is accepted too, though least is above it
}

// Unbounded returns bounds that accept any change.
func Unbounded() Bounds { return Bounds{least: -spec.MostNodes, most: spec.MostNodes} }

// Accepts reports whether a change is within the bounds.
func (b *Bounds) Accepts(change int) bool {
	return change >= b.least && change <= b.most || change == 0 && b.mayHold
}

// Apply returns the accepted change that is nearest to one, and a cause if that differs.
func (b *Bounds) Apply(change int) (int, *reason.Cause) {
	switch {
	case b.Accepts(change):
		return change, nil
	case change > b.most:
		return b.most, b.whyMost
	case change < 0 && b.mayHold:
		return 0, neverShrunk
	}
	return b.least, b.whyLeast
}

// Raise lifts the least change above whatever else the bounds say.
func (b *Bounds) Raise(change int, why *reason.Cause) {
	b.require(change, why)
	b.mayHold = b.mayHold && change <= 0
	b.most = max(b.most, b.least)
}

// require raises the least change.
func (b *Bounds) require(change int, why *reason.Cause) {
	if change > b.least {
		b.least = change
		b.whyLeast = why
	}
}

// AgainstShrinking returns what speaks against any shrink, or nil.
func (g *Guard) AgainstShrinking() *reason.Cause {
	switch {
	case g.Saturated():
		return neverShrunk
	case g.Distressed():
		return inDistress
	}
	return nil
}

// Foresight is what the policy expects. The guard asks only on a flat load, and under an overload.
type Foresight interface {
	// ComingPeak is the highest load that it prepares for, or 0 if it looks only at the present.
	ComingPeak() float64
	// PlannedNodes is the size that its planner needs, or 0 if it has none.
	PlannedNodes() int
	// LoadOnceGrown is the load that it expects just after nodes that are ordered now begin to serve.
	// It is infinite for a policy that cannot tell.
	LoadOnceGrown() float64
}

// Bounds returns what may follow the last step, at which the cluster was free to resize from an allowed size.
func (g *Guard) Bounds(policy Foresight) Bounds {
	b := Unbounded()
	distress := g.AgainstShrinking()
	switch {
	case distress != nil:
		b.require(0, distress)
	case g.loads.outageSteps > 0:
		b.require(0, suddenDrop)
	case !g.isFlat(policy):
	case g.spec.Planner != nil && !g.flat.isStill() && !g.flatForADay():
		// A planner runs close to its limit, and a load that looks flat may be creeping up. So it may still grow.
		if float64(g.last.Nodes) <= (1+hpaTolerance)*float64(policy.PlannedNodes()+1) {
			b.require(0, steady)
		}
	default:
		g.holdFlat(&b)
	}
	g.keepHeadroom(&b)
	if g.Saturated() {
		g.relieve(&b, policy)
	}
	b.most = max(b.most, b.least)
	return b
}

// relieve makes an overloaded cluster grow, as far as the nodes that are booting will not do.
func (g *Guard) relieve(b *Bounds, policy Foresight) {
	r, capacity := &g.last, g.Capacity(g.last.Serving)
	// A load that stops at the capacity is throughput, whatever the job calls it.
	loadKnown := !g.spec.Served && r.Load >= capacity && g.capped < 2
	switch {
	case g.probe.wanted > 0:
		b.require(g.spec.Reaching(r.Nodes, g.probe.wanted), probing)
	case loadKnown:
		urgent := g.overloaded >= patience || r.Load >= surge*capacity
		// A lesser growth is never allowed, since the right one would have to wait for it.
		b.mayHold = !urgent && b.least == 0
		load := r.Load
		// Nodes that come after the evening's peak only have to leave again.
		if r.Load < mildOverload*capacity {
			load = min(load, policy.LoadOnceGrown())
		}
		b.require(g.cheapestGrowth(load), mustServe)
	case g.overloaded >= patience && g.pays(r.Nodes):
		// Any amount of load may be hidden. HPA grows by as much at full utilisation.
		b.require(g.spec.Reaching(r.Nodes, int(math.Ceil(float64(r.Serving)/hpaTarget))), loadHidden)
	case g.overloaded >= patience-1:
		b.require(g.spec.Reaching(r.Nodes, r.Serving+1), loadHidden)
	}
}

// cheapestGrowth returns the action after which a load costs least, at the job's prices.
func (g *Guard) cheapestGrowth(load float64) int {
	r, prices := &g.last, g.spec.Prices
	if prices.Unserved == 0 {
		prices = spec.Prices{Unserved: 1} // a file that gives no prices gets all its load served
	}
	// The cap keeps a wild load from rounding the differences away.
	load = min(load, 2*g.Capacity(g.spec.MaxNodes))
	cost := func(nodes int) float64 {
		return float64(prices.Unserved*max(load-g.Capacity(nodes), 0)) + float64(prices.Node*float64(nodes))
	}
	best := g.spec.Least(func(nodes int) bool { return cost(nodes+1) >= cost(nodes) })
	short, past := max(g.spec.Toward(r.Nodes, best), 0), g.spec.Reaching(r.Nodes, best)
	if cost(r.Nodes+past) < cost(r.Nodes+short) {
		return past
	}
	return short
}

// pays reports whether one more busy node would earn its price.
func (g *Guard) pays(nodes int) bool {
	return g.spec.Prices.Unserved*(g.Capacity(nodes+1)-g.Capacity(nodes)) >= g.spec.Prices.Node
}

// keepHeadroom sets HPA as a floor under a policy whose nodes, or whose load, are not those that it was scored with.
func (g *Guard) keepHeadroom(b *Bounds) {
	r, speed := &g.last, g.meter.estimate()
	floor := spec.Rule{Target: hpaTarget, Tolerance: hpaTolerance}
	utilisation, why := r.Utilisation, otherNodes
	switch {
	case (g.loads.surging(g.flat.settled()) || g.outrun()) && g.pays(r.Nodes):
		utilisation, why = r.Load/g.Capacity(r.Serving), otherLoad
	case utilisation == 0 || speed < offTraining && speed > 1/offTraining:
		return
	case speed > 1:
		// Faster nodes need never be more than the trained capacity asks for.
		floor.Target = max(hpaTarget, 1/speed)
	}
	b.require(g.spec.Toward(r.Nodes, floor.Wants(g.spec, r.Serving, utilisation)), why)
}

// outrun reports whether the load has overtaken the nodes that are booting to relieve an overload.
// It is then still rising, and orders for the present load alone would trail it all the way up.
func (g *Guard) outrun() bool {
	r := &g.last
	return g.overloaded >= 2 && r.Nodes > r.Serving && r.Load > g.Capacity(r.Nodes)
}

// isFlat believes a forecast of a large rise, until that has been proved wrong or has had a day.
func (g *Guard) isFlat(policy Foresight) bool {
	const largeRise = 1.25
	return g.flat.settled() && (g.flatForADay() || g.flat.forecastFailed ||
		policy.ComingPeak() <= largeRise*g.last.Load)
}

func (g *Guard) flatForADay() bool { return g.flat.load.steps >= int(spec.Day/g.spec.Step) }

// holdFlat lets the size change only where the policy's rule finds it clearly wrong, and not past the right one.
func (g *Guard) holdFlat(b *Bounds) {
	if !g.spec.HasCapacity() {
		if g.flat.grew {
			b.require(0, steady)
		}
		return
	}
	r := &g.last
	utilisation := g.flat.load.mean * r.Factor / g.Capacity(r.Nodes)
	rule := spec.Rule{Target: min(g.spec.Rule.Target, crowded*g.spec.Saturation), Tolerance: hpaTolerance}
	change := g.spec.Toward(r.Nodes, rule.Wants(g.spec, r.Nodes, utilisation))
	b.require(min(change, 0), steady)
	b.most = max(change, 0)
	b.whyMost = steady
	// A policy that follows the time of day might make that change hours later, so it is made now.
	if g.spec.Forecast != nil {
		b.require(change, steady)
		b.most = change
	}
}
