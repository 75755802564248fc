package plan

import (
	"math"

	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

// margin plans a cluster that can go to any size at any step. Whether the 500th node should run then does not
// depend on the others, so the size is found by bisection, and 2,000 nodes take no longer than 20.
type margin struct {
	*Planner
	nodes, best int
	// The worth of one node from each stage on, if it is ready then, and if it has yet to be ordered.
	ready, absent [mostStages + 1]float64
}

func (m *margin) solve(nodes int) int {
	m.nodes = nodes
	m.best = m.lastThatPays(func(size int) bool { return m.worth(size) > 0 })
	return m.best - nodes
}

// cost takes the nodes between a size and the best one to be worth what the one in their middle is.
func (m *margin) cost(change int) float64 {
	unit, size := m.spec.MultipleOf, m.nodes+change
	if size == m.best {
		return 0
	}
	racks := float64(size-m.best) / float64(unit)
	return math.Abs(float64(racks * m.worth((size+m.best+unit)/2)))
}

// worth is how much better it is to have the last rack of a size on the next step than not to.
// It is higher for one that is there already, which keeps the size from following every ripple.
func (m *margin) worth(size int) float64 {
	s, last := m.spec, len(m.stretchOf)
	price := float64(s.Prices.Node * float64(s.MultipleOf))
	var earnings [spec.MostStretches]float64 // of a stage
	for stretch := range s.Planner.Ends {
		earnings[stretch] = float64((m.gain(stretch, size) - price) * float64(m.stageSteps))
	}
	boot := m.stages(s.Resize.BootSteps, true)
	toOrder := float64(price * (float64(s.Resize.BootSteps) + s.Planner.Reluctance))
	toRelease := float64(price * float64(s.Resize.DrainSteps))

	var keep, release, order, wait float64
	m.ready[last] = toOrder // it need not be ordered again
	m.absent[last] = 0
	for stage := last - 1; stage >= 0; stage-- {
		wait = m.absent[stage+1]
		release = wait - toRelease
		keep = earnings[m.stretchOf[stage]] + m.ready[stage+1]
		order = math.Inf(-1)
		if serves := stage + boot; serves < last {
			order = earnings[m.stretchOf[serves]] + m.ready[serves+1] - toOrder
		}
		m.ready[stage] = higher(keep, release)
		m.absent[stage] = higher(order, wait)
	}
	if size <= m.nodes {
		return keep - release
	}
	return higher(order-wait, -toOrder-price)
}

// higher is max without its care for NaN, which takes most of that function's time.
func higher(a, b float64) float64 {
	if b > a {
		return b
	}
	return a
}
