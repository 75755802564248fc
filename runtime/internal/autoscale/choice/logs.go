package choice

import (
	"slices"

	"github.com/tideline/tideline/runtime/internal/autoscale/reason"
)

var (
	heldBeyondLogs = reason.Uncovered.Because(
		"Holding: the logs from which the policy learned do not cover this state.")
	grownNearLogs = reason.Uncovered.Because("Growing: the policy's logs do not cover this state, " +
		"but they grew in the nearest ones, and it expects that to pay.")
	grownBeyondLogs = reason.Fallback.Because(
		"Growing: the policy's logs do not cover this state, and its rule wants more nodes.")
)

func (c *Chooser) byLogs(v *View) (int, *reason.Cause) {
	evaluated := c.Evaluate(v)
	c.offer(v)
	left, familiar := c.maskByLogs()
	if !left || !evaluated {
		return c.beyondLogs(v)
	}
	change, why := c.byValues(v, grows, shrinks, holds)
	switch {
	case familiar || !v.Bounds.Accepts(0):
		return change, why
	case change > 0:
		// A cluster that fell behind its load is in such a state, and holding would keep it there.
		return change, grownNearLogs
	}
	return c.beyondLogs(v)
}

// maskByLogs narrows c.Allowed to the actions that the logs cover in this state, and reports whether any is left.
// The state is familiar if its own region has had the like. Otherwise only its single inputs are, and nothing shrinks.
func (c *Chooser) maskByLogs() (left, familiar bool) {
	logs, actions := c.spec.Logs, c.spec.Actions
	if len(logs.Regions) == 0 || !logs.Holds(&logs.Regions[0], c.Inputs) {
		return false, false
	}
	region := logs.Leaf(c.Inputs)
	var decisions, grew float64
	for i, count := range region.Taken {
		decisions += float64(count)
		if actions[i] > 0 {
			grew += float64(count)
		}
	}
	familiar = logs.Holds(region, c.Inputs)
	for i, count := range region.Taken {
		covered := count >= logs.MinCount && float64(count) >= logs.MinShare*decisions
		c.Allowed[i] = c.Allowed[i] && covered && (familiar || actions[i] >= 0)
	}
	firstGrowth := slices.Index(actions, 0) + 1
	if grew > logs.FollowGrowth*decisions && slices.Contains(c.Allowed[firstGrowth:], true) {
		clear(c.Allowed[:firstGrowth])
	}
	return slices.Contains(c.Allowed, true), familiar
}

// narrowToLogs makes c.Allowed what byLogs chooses among.
func (c *Chooser) narrowToLogs(v *View) {
	if left, _ := c.maskByLogs(); left {
		return
	}
	change, _ := c.beyondLogs(v)
	change, _ = v.Bounds.Apply(change)
	for i, action := range c.spec.Actions {
		c.Allowed[i] = action == change
	}
}

// beyondLogs never shrinks. It grows only on the word of a stated capacity.
func (c *Chooser) beyondLogs(v *View) (int, *reason.Cause) {
	if c.spec.HasCapacity() && c.ruleChange(v.History) > 0 {
		return c.ruleChange(v.History), grownBeyondLogs
	}
	return 0, heldBeyondLogs
}

// AgainstShrinking returns a cause if a policy from logs has been given a value outside their range.
// Someone may then have passed its limits on purpose, and it may have no capacity to tell saturation by.
func (c *Chooser) AgainstShrinking(metrics []float64) *reason.Cause {
	for i, value := range metrics {
		seen := c.spec.Metrics[i].Covered
		if c.spec.Logs != nil && (value < seen.Min || value > seen.Max) {
			return heldBeyondLogs
		}
	}
	return nil
}
