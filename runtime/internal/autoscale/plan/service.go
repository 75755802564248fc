package plan

import (
	"math"
	"slices"

	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

const mostBends = 8

// bend is a utilisation from which the cost of bad service climbs faster, or slower.
type bend struct {
	utilisation float64
	// The change of slope: for each unit of capacity, as with unserved load, and for the whole cluster, as
	// with latency.
	perCapacity, whole float64
}

// service is what the cluster model charges for a load on some capacity, apart from the nodes.
// It is that model as a broken line, whose expected cost follows from a risk's excess at each bend.
type service struct {
	bends []bend
	// calm is the utilisation under which more nodes gain next to nothing.
	calm float64
	// steepest is the one at which latency or the chance of a slow step costs most for each further load, or 0.
	steepest float64
}

// sample is the model's cost at one utilisation.
type sample struct{ utilisation, perCapacity, whole float64 }

func newService(s *spec.Spec) service {
	samples := sampleModel(s)
	typical := s.Capacity.Of(s.InitialNodes)
	kept := simplify(samples, typical, s.Prices.Node)
	v := service{calm: 1}
	var before bend
	var steepestSlope float64
	for i, from := range kept[:len(kept)-1] {
		to := kept[i+1]
		width := to.utilisation - from.utilisation
		slope := bend{from.utilisation, (to.perCapacity - from.perCapacity) / width, (to.whole - from.whole) / width}
		if slope.perCapacity != before.perCapacity || slope.whole != before.whole {
			v.bends = append(v.bends, bend{
				from.utilisation, s.Planner.Caution * (slope.perCapacity - before.perCapacity),
				s.Planner.Caution * (slope.whole - before.whole),
			})
			v.calm = min(v.calm, max(from.utilisation, 0.25))
		}
		if slope.whole > steepestSlope {
			steepestSlope = slope.whole
			v.steepest = from.utilisation + float64(width/2)
		}
		before = slope
	}
	return v
}

// sampleModel asks the model at every hundredth of utilisation, and then far into overload.
func sampleModel(s *spec.Spec) (samples []sample) {
	add := func(utilisation float64) {
		outcome := s.Answer(utilisation, 1)
		unserved := s.Prices.Unserved * (outcome.Load - outcome.Throughput)
		outcome.Throughput = outcome.Load
		samples = append(samples, sample{utilisation, unserved, s.Prices.Of(outcome, 0).Cost})
	}
	for hundredths := range 201 {
		add(float64(hundredths) / 100)
	}
	add(4)
	add(8)
	return samples
}

// simplify keeps the few samples that give the line its shape. It adds the one that is furthest off, again and again.
// An error counts for less where the cost is high anyway, since no plan aims there.
func simplify(samples []sample, capacity, nodePrice float64) (kept []sample) {
	const closeEnough = 0.01
	cost := func(s sample) float64 { return float64(capacity*s.perCapacity) + s.whole }
	places := []int{0, len(samples) - 1}
	for len(places) <= mostBends {
		furthest, worst := -1, closeEnough
		for i, place := range places[1:] {
			from, to := samples[places[i]], samples[place]
			for at := places[i] + 1; at < place; at++ {
				share := (samples[at].utilisation - from.utilisation) / (to.utilisation - from.utilisation)
				line := cost(from) + float64(share*(cost(to)-cost(from)))
				off := math.Abs(line-cost(samples[at])) / (nodePrice + math.Abs(cost(samples[at])-cost(samples[0])))
				if off > worst {
					furthest, worst = at, off
				}
			}
		}
		if furthest < 0 {
			break
		}
		places = append(places, furthest)
		slices.Sort(places)
	}
	for _, place := range places {
		kept = append(kept, samples[place])
	}
	return kept
}

// cost returns what a step is expected to cost on some capacity.
func (v *service) cost(r *risk, capacity float64) float64 {
	var perCapacity, whole, excess float64
	next := 0
	for _, b := range v.bends {
		load := float64(b.utilisation * capacity)
		if !(load < r.top()) {
			break
		}
		excess, next = r.excess(load, next)
		perCapacity += float64(excess * b.perCapacity)
		whole += float64(excess * b.whole)
	}
	return perCapacity + whole/capacity
}
