package core

import (
	"math"
	"time"

	"github.com/tideline/tideline/runtime/trainer"
)

// model is a cluster that resizes just as the policy's job says. It is the simulated cluster of shadow mode,
// and the measure of whether a real one is on time.
type model struct {
	cluster trainer.Cluster
	row     time.Time // that the cluster is in; zero before the first
}

// advance moves on to a later row, with the size that was ordered after the last one.
func (m *model) advance(p *Policy, row time.Time, nodes int) {
	// Which orders are given is the core's business: an operator's floor may lie beyond the policy's limits.
	anyOrder := trainer.Spec{MaxNodes: math.MaxInt32, MultipleOf: 1, Resize: p.Spec.Resize}
	anyOrder.Resize.Overlap = true
	if m.row.IsZero() {
		m.cluster = anyOrder.AtRest(nodes)
	}
	for at := m.row; at.Before(row); at = at.Add(p.Spec.Step) {
		size := m.cluster.Size()
		if size == trainer.Steady(nodes) {
			break
		}
		anyOrder.Advance(&m.cluster, nodes-size.Nodes)
	}
	m.row = row
}

// reading returns the cluster as a target would show it.
func (m *model) reading() *Reading {
	size := m.cluster.Size()
	return &Reading{
		Wanted: size.Nodes, Ready: size.Serving, Present: size.Billed, Resizing: size.Settling, Stateless: true,
	}
}
