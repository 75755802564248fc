package core

import (
	"cmp"
	"time"
)

var totalsMark = Mark{"tideline-controller-totals", 1}

// Totals are what a service has saved, or would have. They outlast the process, and a change of mode.
type Totals struct {
	Mark
	Shadow Comparison `json:"shadow,omitzero"`
	Acting Saving     `json:"acting,omitzero"`
}

// Saving sets the real cluster beside HPA at 70%, simulated on the work that was measured.
type Saving struct {
	Since        time.Time `json:"since"`
	NodeHours    float64   `json:"node_hours"`
	HPANodeHours float64   `json:"hpa_node_hours"`
	HPANodes     int       `json:"hpa_nodes"` // now
}

// Totals returns what the caller should save.
func (c *Core) Totals() Totals {
	totals := c.totals
	totals.Mark = totalsMark
	if c.twin != nil {
		totals.Shadow = c.twin.judge.totals
	}
	return totals
}

// CountOn takes up the totals of an earlier process.
func (c *Core) CountOn(totals Totals) error {
	if err := totals.Check(totalsMark); err != nil {
		return err
	}
	c.totals = totals
	if c.twin != nil {
		c.twin.judge.totals = totals.Shadow
	}
	return nil
}

// countSaving adds a row to the saving, if it can count.
func (s *situation) countSaving() {
	const target, window = 0.7, 5 * time.Minute
	c := s.core
	work, known := s.work()
	if !c.settings.Acting || !known {
		return
	}
	saving, step := c.totals.Acting, s.policy.Spec.Step
	if saving.Since.IsZero() {
		saving.Since = s.in.Row.Time.Add(-step)
	}
	nodes := cmp.Or(saving.HPANodes, s.size.Nodes)
	saving.NodeHours += float64(s.asScored().Billed+s.in.Target.HPA.Added) * step.Hours()
	saving.HPANodeHours += float64(nodes) * step.Hours()
	wanted := max(c.usualHPA.wants(s, target, window, nodes, work), c.settings.Floor)
	saving.HPANodes = min(wanted, cmp.Or(c.settings.Ceiling, wanted))
	c.totals.Acting = saving
}
