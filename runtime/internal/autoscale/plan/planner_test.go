package plan

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/quantile"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

func testSpec(resize spec.Resize, actions ...int) *spec.Spec {
	s := &spec.Spec{
		Step: time.Minute, MinNodes: 1, MaxNodes: 2000, InitialNodes: 10, MultipleOf: 1, Actions: actions,
		Resize:   resize,
		Capacity: spec.Capacity{PerNode: 10}, Prices: spec.Prices{Node: 1, Unserved: 10},
	}
	s.Planner = &spec.Planner{Floor: 1, Ends: s.PlanEnds(), Caution: 1, FarSpread: 1}
	return s
}

// uniform returns the band of a load that is equally likely to lie anywhere between two.
func uniform(low, high float64) (band quantile.Band) {
	for q, odds := range quantile.Odds {
		band[q] = float32(low + odds*(high-low))
	}
	return band
}

func everywhere(band quantile.Band) *quantile.Bands {
	var bands quantile.Bands
	for i := range bands {
		bands[i] = band
	}
	return &bands
}

func TestTheExpectedCostIsTheClusterModels(t *testing.T) {
	s := testSpec(spec.Resize{})
	s.Response = spec.Response{Sharpness: 8, Latency: spec.Curve{{0.3, 4}, {0.8, 10}, {1, 60}}}
	s.Prices.Latency = 0.5
	p := New(s)
	p.Expect(everywhere(uniform(60, 120)), 1)
	exact := func(nodes int) (mean float64) {
		for load := 60.05; load < 120; load += 0.1 {
			mean += (s.Serve(load, spec.Steady(nodes), 1).Cost - float64(nodes)) / 600
		}
		return mean
	}
	for _, nodes := range []int{9, 11, 13, 15, 18} {
		got, want := p.gain(0, nodes), exact(nodes-1)-exact(nodes)
		if math.Abs(got-want) > 0.2*want+0.2 {
			t.Errorf("node %d gains %.2f, and in the model %.2f", nodes, got, want)
		}
	}
}

// naive tries every sequence of actions on the cluster model itself.
func naive(s *spec.Spec, cluster spec.Cluster, change int, loads []float64) float64 {
	if len(loads) == 0 {
		return 0
	}
	cluster = cluster.Clone()
	s.Advance(&cluster, change)
	rest := naive(s, cluster, 0, loads[1:])
	for _, next := range s.Actions {
		if next != 0 && s.Free(&cluster) && s.Allows(cluster.Ready+next) {
			rest = min(rest, naive(s, cluster, next, loads[1:]))
		}
	}
	return s.Serve(loads[0], cluster.Size(), 1).Cost + rest
}

func TestOnACertainLoadThePlanIsTheOptimum(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, resize := range []spec.Resize{{}, {BootSteps: 2, DrainSteps: 1, Drag: 0.1}, {BootSteps: 1, Serial: true}} {
		for trial := range 20 {
			s := testSpec(resize, -1, 0, 1, 2)
			s.MaxNodes = 12
			s.CooldownSteps = trial % 3
			s.Planner.Ends = []int{1, 2, 3, 4, 5, 6, 7}
			var bands quantile.Bands
			// These make the table span every size that the naive search can reach.
			loads := []float64{5, 0, 0, 0, 0, 0, 120}
			for i := range loads {
				if loads[i] == 0 {
					loads[i] = float64(20 + random.IntN(70))
				}
				bands[i] = uniform(loads[i], loads[i])
			}
			p, nodes := New(s), 3+random.IntN(6)
			p.Expect(&bands, 1)
			p.Solve(nodes)
			for _, change := range s.Actions {
				if got, want := p.Cost(change), naive(s, s.AtRest(nodes), change, loads); math.Abs(got-want) > 1e-6 {
					t.Fatalf("%+v from %d nodes on %v: %+d costs %v, want %v", resize, nodes, loads, change, got, want)
				}
			}
		}
	}
}

// A node costs 1 and saves 100 when it is needed, so the last one that pays is needed on one step in a hundred.
func TestAnySizeGoesToTheQuantileThatThePricesAsk(t *testing.T) {
	for _, resize := range []spec.Resize{{BootSteps: 1, Overlap: true}, {BootSteps: 1}} {
		p := New(testSpec(resize))
		band := uniform(5000, 15000)
		for _, nodes := range []int{700, 1900} {
			p.Expect(everywhere(band), 1)
			size, needed := nodes+p.Solve(nodes), p.Needed(&band, 1)
			if math.Abs(float64(size-1490)) > 25 || math.Abs(float64(needed-1490)) > 1 {
				t.Errorf("%+v: from %d it goes to %d, and needs %d", resize, nodes, size, needed)
			}
		}
	}
}

func TestOverlappingNodesStayForALoadThatOthersCouldNotReachInTime(t *testing.T) {
	s := testSpec(spec.Resize{BootSteps: 3, Overlap: true})
	bands := everywhere(uniform(1000, 1000))
	bands[1] = uniform(3000, 3000) // on the second and third step
	p := New(s)
	p.Expect(bands, 1)
	if kept, ordered := 400+p.Solve(400), 100+p.Solve(100); kept != 300 || ordered != 100 {
		t.Errorf("400 nodes go to %d, and 100 to %d", kept, ordered)
	}
}

// Every step is slow from 60% of utilisation on, so the 101st to the 160th node gain nothing by themselves.
func TestThePlanGetsPastNodesThatGainNothing(t *testing.T) {
	for _, resize := range []spec.Resize{{BootSteps: 1, Overlap: true}, {BootSteps: 1}} {
		s := testSpec(resize)
		s.MaxNodes = 300
		s.Response.SlowChance = spec.Curve{{0.55, 0}, {0.6, 1}}
		s.Prices.SlowRow = 500
		p, band := New(s), uniform(990, 1010)
		bands := everywhere(band)
		for later := 2; later < len(bands); later++ {
			bands[later] = uniform(1190, 1210)
		}
		p.Expect(bands, 1)
		if size, needed := 100+p.Solve(100), p.Needed(&band, 1); size < 180 || size > 230 || needed != 184 {
			t.Errorf("%+v: it goes to %d, and needs %d", resize, size, needed)
		}
	}
}

func TestAClusterThatIsTooLargeNeverGainsByGrowing(t *testing.T) {
	p := New(testSpec(spec.Resize{BootSteps: 1}, -16, -8, -4, -1, 0, 1, 4, 32))
	p.Expect(everywhere(uniform(200, 230)), 1)
	for nodes := 24; nodes < 200; nodes++ {
		if p.Solve(nodes); min(p.Cost(1), p.Cost(4), p.Cost(32)) <= p.Cost(0) {
			t.Fatalf("at %d nodes holding costs %v, and 32 more %v", nodes, p.Cost(0), p.Cost(32))
		}
	}
}
