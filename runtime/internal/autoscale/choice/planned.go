package choice

import (
	"math"

	"github.com/tideline/tideline/runtime/internal/autoscale/quantile"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

// planned is the choice that goes to the planner's own size, where any size can be ordered.
const planned = 1

// Needed is the planner's. The policy has one.
func (c *Chooser) Needed(lead *quantile.Band, speed float64) int {
	return c.planner.Needed(lead, speed)
}

// plan has the planner price each of the choices, as far as the bounds let it be made.
// It fills Changes, Allowed and Planned, which is 0 for the best and falls by 1 for each of the spec's ValueUnit.
func (c *Chooser) plan(v *View) {
	latest := v.History.Latest()
	nodes := int(latest.Nodes)
	c.planner.Expect(v.Bands, v.Speed*latest.Factor)
	c.plannedSize = nodes + c.planner.Solve(nodes)
	c.offer(v)

	// A change beyond the limits has no cost. It gets the lowest value that any can have.
	const lowest = -1e4
	least := math.Inf(1)
	for i, change := range c.Changes {
		c.costs[i] = math.Inf(1)
		if c.spec.Allows(nodes + change) {
			c.costs[i] = c.planner.Cost(change)
		}
		least = min(least, c.costs[i])
	}
	for i, cost := range c.costs {
		regret := (cost - least) / c.spec.Planner.ValueUnit
		c.Planned[i] = lowest
		if regret < -lowest {
			c.Planned[i] = float32(-regret)
		}
	}
}

// shifted returns the change to the planned size, moved by one of spec.Shifts.
// It is always a rack or more, so that the choices differ on a smooth load too.
func (c *Chooser) shifted(v *View, shift float64) int {
	by := float64(shift * Spread(c.spec, v.Bands) * float64(c.plannedSize))
	racks := math.Copysign(math.Ceil(math.Abs(by)/float64(c.spec.MultipleOf)), by)
	return c.spec.Nearest(c.plannedSize+int(racks)*c.spec.MultipleOf) - int(v.History.Latest().Nodes)
}

// Spread is the distance from the median to the 95% quantile at the lead, as a share of that quantile.
func Spread(s *spec.Spec, bands *quantile.Bands) float64 {
	band := &bands[s.Planner.StretchAt(s.Lead())]
	high := float64(band[quantile.Ninety+1])
	return (high - float64(band[quantile.Median])) / (high + s.Planner.Floor)
}

// bandFeatures fills in those that rest on the quantiles, for a cluster of some capacity.
func (c *Chooser) bandFeatures(v *View, capacity float64) {
	f, settings := c.spec.Forecast, c.spec.Planner
	pressure := func(stretch, q int) float32 {
		return tenths(f.Level(float64(v.Bands[stretch][q])/v.Speed) - f.Level(capacity))
	}
	lead := settings.StretchAt(c.spec.Lead())
	for i, stretch := range [...]int{0, lead, (lead + len(settings.Ends)) / 2, len(settings.Ends) - 1} {
		c.features[featureMedianAhead+i] = pressure(stretch, quantile.Median)
		c.features[featureTailAhead+i] = pressure(stretch, quantile.Ninety9)
	}
	c.features[featureSpread] = float32(math.Sqrt(Spread(c.spec, v.Bands)))
}
