package guard

import (
	"math"
	"testing"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

func TestSlowerNodesGetHPAsSizeAtOnce(t *testing.T) {
	g := New(&spec.Spec{
		Step: time.Minute, MinNodes: 1, MaxNodes: 99, MultipleOf: 1,
		Capacity: spec.Capacity{PerNode: 1000}, Saturation: 1,
	})
	g.Observe(&Reading{Nodes: 10, Serving: 10, Load: 5200, Factor: 1, Utilisation: 0.8})
	bounds := g.Bounds(expecting(math.Inf(1)))
	// 10 nodes at 80% are 11.4 at 70%.
	if change, why := bounds.Apply(-3); math.Abs(g.Speed()-0.65) > 1e-9 || change != 2 || why != otherNodes {
		t.Errorf("at a speed of %v a shrink becomes %+d: %v", g.Speed(), change, why)
	}
}

func TestNodesThatAreBootingCountTowardAnOverload(t *testing.T) {
	for booting, want := range map[int]int{0: 15, 10: 5, 20: 0} {
		g := New(&spec.Spec{
			Step: time.Minute, MinNodes: 1, MaxNodes: 99, MultipleOf: 1, Resize: spec.Resize{Overlap: true},
			Capacity: spec.Capacity{PerNode: 100}, Saturation: 1, Prices: spec.Prices{Unserved: 1, Node: 1},
		})
		g.Observe(&Reading{Nodes: 10 + booting, Serving: 10, Load: 2450, Factor: 1})
		bounds := g.Bounds(expecting(math.Inf(1)))
		if change, _ := bounds.Apply(0); change != want {
			t.Errorf("with %d booting it grows by %d, want %d", booting, change, want)
		}
	}
}

func deployment(served bool) Guard {
	return New(&spec.Spec{
		Step: time.Minute, Served: served, MinNodes: 1, MaxNodes: 2000, MultipleOf: 1,
		Resize:   spec.Resize{BootSteps: 3, Overlap: true},
		Capacity: spec.Capacity{PerNode: 10}, Saturation: 0.99, Prices: spec.Prices{Unserved: 1, Node: 1},
	})
}

// afterShrink returns the size that the guard leaves to a policy which wants to give up all that it can.
func afterShrink(g *Guard, r Reading) int {
	r.Factor = 1
	g.Observe(&r)
	bounds := g.Bounds(expecting(math.Inf(1)))
	change, _ := bounds.Apply(1 - r.Nodes)
	return r.Nodes + change
}

func TestALoadThatOvertakesTheBootingNodesGetsHPAsSize(t *testing.T) {
	for load, want := range map[float64]int{6900: 700, 7703: 1101} {
		g := deployment(false)
		afterShrink(&g, Reading{Nodes: 600, Serving: 600, Load: 6900})
		// 700 nodes will carry 6,900. At 70% of 10 each, 7,703 needs 1,101.
		if got := afterShrink(&g, Reading{Nodes: 700, Serving: 600, Load: load}); got != want {
			t.Errorf("under %v it goes to %d nodes, want %d", load, got, want)
		}
	}
}

func TestHiddenLoadGrowsTheClusterOnceForEachBoot(t *testing.T) {
	g, nodes := deployment(true), 600
	// One more on the second saturated step, and 600 / 0.7 on the third. Those that boot count from then on.
	for step, want := range []int{600, 601, 858, 858, 858} {
		nodes = afterShrink(&g, Reading{Nodes: nodes, Serving: 600, Load: 6000})
		if nodes != want {
			t.Errorf("on step %d it goes to %d nodes, want %d", step, nodes, want)
		}
	}
}

func TestAProbeWaitsForItsOwnNodes(t *testing.T) {
	g := deployment(false)
	// A third of the load fails on nodes that should carry it, so the guard tries a quarter more of them.
	if got := afterShrink(&g, Reading{Nodes: 601, Serving: 600, Load: 4500, Throughput: 3000}); got != 751 {
		t.Fatalf("it goes to %d nodes", got)
	}
	// One node of an earlier order comes first, and noise hides what it adds.
	afterShrink(&g, Reading{Nodes: 751, Serving: 601, Load: 4500, Throughput: 2995})
	afterShrink(&g, Reading{Nodes: 751, Serving: 751, Load: 4500, Throughput: 3755})
	if math.Abs(g.Speed()-0.5) > 0.03 {
		t.Errorf("nodes that serve 5 in place of 10 have a speed of %v", g.Speed())
	}
}

func TestOneNoisyRowOnARisingLoadDoesNotMakeTheNodesSlow(t *testing.T) {
	g := deployment(false)
	g.spec.Step = time.Second
	// One request of 18 is still in flight when the counters are read.
	afterShrink(&g, Reading{Nodes: 3, Serving: 3, Load: 22.5, Throughput: 21.25})
	afterShrink(&g, Reading{Nodes: 4, Serving: 4, Unsettled: true, Load: 25, Throughput: 25})
	// Throughput rises with the new node, but only because the load does.
	afterShrink(&g, Reading{Nodes: 4, Serving: 4, Load: 27.5, Throughput: 27.5})
	if g.Speed() != 1 {
		t.Errorf("nodes that served all their load have a speed of %v", g.Speed())
	}
}

func TestALossIsProbedAtOnceUnlessItIsOnlyARequestOrTwo(t *testing.T) {
	for step, sizes := range map[time.Duration][]int{time.Minute: {6}, time.Second: {4, 6}} {
		g := deployment(false)
		g.spec.Step = step
		for row, want := range sizes {
			if got := afterShrink(&g, Reading{Nodes: 4, Serving: 4, Load: 30, Throughput: 28}); got != want {
				t.Errorf("on row %d of %v it goes to %d nodes, want %d", row, step, got, want)
			}
		}
	}
}

// expecting is a policy that foresees nothing but the load once it has grown.
type expecting float64

func (expecting) ComingPeak() float64      { return 0 }
func (expecting) PlannedNodes() int        { return 0 }
func (e expecting) LoadOnceGrown() float64 { return float64(e) }

func TestOnlyAMildOverloadMayBeExpectedToPass(t *testing.T) {
	s := &spec.Spec{
		Step: time.Hour, MinNodes: 1, MaxNodes: 50, MultipleOf: 1, Capacity: spec.Capacity{PerNode: 100}, Saturation: 1,
	}
	for _, c := range []struct {
		load, later float64
		growth      int
	}{{1200, 900, 0}, {1200, 1100, 1}, {1200, 2000, 2}, {1400, 900, 4}} {
		g := New(s)
		for step := range patience {
			g.Observe(&Reading{Nodes: 10, Serving: 10, Factor: 1, Load: c.load - float64(20*(patience-1-step))})
		}
		bounds := g.Bounds(expecting(c.later))
		if growth, _ := bounds.Apply(0); growth != c.growth {
			t.Errorf("%+v: it grows by %d", c, growth)
		}
	}
}
