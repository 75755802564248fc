// Package plan works out what each resize is worth, from a forecast of the load's quantiles and the cluster model.
//
// Where one resize waits for another it plans over sizes and time by dynamic programming: see table.go.
// Where any size can be ordered at any step, each node is a small plan of its own: see margin.go.
package plan

import (
	"github.com/tideline/tideline/runtime/internal/autoscale/quantile"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

// mostStages bounds a plan's length. A longer look ahead takes several steps as one stage.
const mostStages = 40

// method is one of the two ways to plan.
type method interface {
	// solve returns the best change of size. It is only used where any size can be ordered.
	solve(nodes int) (change int)
	// cost is that of a change and all that should follow it. Only its differences mean anything.
	cost(change int) float64
}

// Planner is one scaler's buffers. Its answers are about the last call of Expect.
type Planner struct {
	spec    *spec.Spec
	service service
	method  method

	stageSteps int
	stretchOf  []int // each stage
	lead       int   // the stretch in which a growth first serves

	risks  [spec.MostStretches]risk
	cliffs [spec.MostStretches]cliff
	speed  float64 // multiplies the spec's capacity
}

// New returns a planner for a spec that has one.
func New(s *spec.Spec) *Planner {
	settings := s.Planner
	steps := settings.Ends[len(settings.Ends)-1]
	p := &Planner{
		spec: s, service: newService(s), lead: settings.StretchAt(s.Lead()),
		stageSteps: (steps + mostStages - 1) / mostStages,
	}
	for middle := (p.stageSteps + 1) / 2; middle <= steps; middle += p.stageSteps {
		p.stretchOf = append(p.stretchOf, settings.StretchAt(middle))
	}
	if s.Resize.Overlap && s.AnySize() {
		p.method = &margin{Planner: p}
	} else {
		p.method = newTable(p)
	}
	return p
}

// Expect takes in a forecast, for nodes that serve some multiple of the spec's capacity.
func (p *Planner) Expect(bands *quantile.Bands, speed float64) {
	p.speed = speed
	near := &bands[p.lead]
	floor := p.spec.Planner.Floor
	for stretch := range p.spec.Planner.Ends {
		band, r := &bands[stretch], &p.risks[stretch]
		// What the band would be with the lead's spread, around its own median.
		scale := (float64(band[quantile.Median]) + floor) / (float64(near[quantile.Median]) + floor)
		for q := range band {
			r.loads[q] = float64(band[q])
			narrow := float64((float64(near[q])+floor)*scale) - floor
			if stretch > p.lead && q > quantile.Median && narrow < r.loads[q] {
				r.loads[q] = narrow + float64(p.spec.Planner.FarSpread*(r.loads[q]-narrow))
			}
			if q > 0 {
				r.loads[q] = max(r.loads[q], r.loads[q-1])
			}
		}
		p.complete(stretch)
	}
}

// Solve plans from an allowed size. Where any size can be ordered, it returns the best change.
func (p *Planner) Solve(nodes int) int { return p.method.solve(nodes) }

// Cost is that of a change from the size of the last Solve. Only its differences mean anything.
func (p *Planner) Cost(change int) float64 { return p.method.cost(change) }

// Needed returns the size that would cost least under the lead's band, if it could be had for nothing.
// It takes the place of the last Expect.
func (p *Planner) Needed(lead *quantile.Band, speed float64) int {
	p.speed = speed
	for q, load := range lead {
		p.risks[p.lead].loads[q] = float64(load)
	}
	p.complete(p.lead)
	price := float64(p.spec.Prices.Node * float64(p.spec.MultipleOf))
	return p.lastThatPays(func(nodes int) bool { return p.gain(p.lead, nodes) > price })
}

// lastThatPays returns the largest allowed size whose last rack pays, or else the least.
func (p *Planner) lastThatPays(pays func(nodes int) bool) int {
	return p.spec.Least(func(nodes int) bool { return nodes >= 1 && !pays(nodes+p.spec.MultipleOf) })
}

func (p *Planner) capacity(nodes int) float64 { return float64(p.speed * p.spec.Capacity.Of(nodes)) }

func (p *Planner) sizeFor(load float64) int {
	return p.spec.Least(func(nodes int) bool { return p.capacity(nodes) >= load })
}

// complete finishes a stretch's risk, once its loads are in place.
func (p *Planner) complete(stretch int) {
	r := &p.risks[stretch]
	r.complete()
	p.cliffs[stretch] = cliff{}
	if p.service.steepest > 0 {
		nodes := p.sizeFor(r.loads[quantile.Median] / p.service.steepest)
		p.cliffs[stretch] = cliff{nodes, p.gain(stretch, nodes)}
	}
}

// cliff is the size at which the cluster stops being slow, with the gain of its last rack.
type cliff struct {
	nodes int
	gain  float64
}

// gain is what the last rack of some nodes saves in bad service, on a step of a stretch.
// Between a full cluster and one that is no longer slow, a node saves nothing by itself. It is needed
// to get there, so it gains as much as the one that does. Gains then only fall with the size.
func (p *Planner) gain(stretch, nodes int) float64 {
	r := &p.risks[stretch]
	own := p.service.cost(r, p.capacity(max(nodes-p.spec.MultipleOf, 1))) - p.service.cost(r, p.capacity(nodes))
	if c := &p.cliffs[stretch]; nodes < c.nodes {
		return max(own, c.gain)
	}
	return own
}

// stages rounds some steps to stages. A wait for nodes is rounded up, so that they are never late.
func (p *Planner) stages(steps int, up bool) int {
	if up {
		return (steps + p.stageSteps - 1) / p.stageSteps
	}
	return (steps + p.stageSteps/2) / p.stageSteps
}
