package autoscale

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

// The drills in the main module run the guard against the simulator. These tests close the loop on
// services that the simulator does not model: noisy metrics, idle CPU, and limits that CPU does not show.

// service answers a policy. A resize takes one step.
type service struct {
	load  func(step int) float64
	speed func(step int) float64 // of a node that served 100 in training
	// cpu is the utilisation that is reported for a true one, or nil where none is.
	cpu     func(busy float64) float64
	noise   float64 // of each measure
	latency bool
}

// outcome sums a run's steps from some first one on.
type outcome struct {
	unserved, meanNodes float64
	resizes, fewest     int
	last                int
}

func (v service) run(p *Policy, nodes, first, steps int, seed uint64) outcome {
	random := rand.New(rand.NewPCG(seed, 7))
	noisy := func(value float64) float64 { return value * (1 + v.noise*random.NormFloat64()) }
	s, serving := p.NewScaler(), nodes
	result := outcome{fewest: nodes}
	var total float64
	for step := range steps {
		load, capacity := v.load(step), 100*v.speed(step)*float64(serving)
		served := min(load, capacity)
		now := testStart.Add(time.Duration(step) * p.spec.Step)
		o := Observation{Time: now, Load: noisy(load), Nodes: nodes, Resizing: serving != nodes}
		if p.spec.Served {
			o.Load = noisy(served)
		}
		if v.cpu != nil {
			o.Utilisation = min(noisy(v.cpu(served/capacity)), 1)
		}
		if v.latency {
			o.LatencyMS = noisy(min(10/max(1-load/capacity, 0.005), 2000))
		}
		decision := s.Decide(o.Time, o)
		if step >= first {
			total += load
			result.unserved += load - served
			result.meanNodes += float64(nodes) / float64(steps-first)
			result.fewest = min(result.fewest, nodes)
			if decision.Change != 0 {
				result.resizes++
			}
		}
		serving, nodes = nodes, decision.Nodes
		serving = min(serving, nodes)
	}
	result.unserved /= total
	result.last = nodes
	return result
}

// tightRule runs its nodes at 85%, as a policy that was tuned for cost does.
func tightRule(served bool) *Policy {
	settings := testSpec()
	settings.MaxNodes, settings.Actions, settings.Served = 80, []int{-4, -2, -1, 0, 1, 2, 4, 8}, served
	settings.Rule = spec.Rule{Target: 0.85, Overshoot: true}
	settings.Prices = spec.Prices{Unserved: 0.1, Node: 1}
	settings.Resize.BootSteps = 1
	return must(New(settings, nil, nil, nil))
}

func constant(value float64) func(int) float64 { return func(int) float64 { return value } }

func from(first int, speed float64) func(int) float64 {
	return func(step int) float64 {
		if step < first {
			return 1
		}
		return speed
	}
}

func daily(step int) float64 { return 1500 + 800*math.Sin(2*math.Pi*float64(step)/288) }

func honest(busy float64) float64 { return busy }

func forEachSignalAndNoise(t *testing.T, test func(t *testing.T, served bool, noise float64, seed uint64)) {
	for name, served := range map[string]bool{"offered": false, "served": true} {
		t.Run(name, func(t *testing.T) {
			for _, noise := range []float64{0, 0.005, 0.02} {
				for seed := range uint64(5) {
					test(t, served, noise, seed)
				}
			}
		})
	}
}

func TestUtilisationFollowsSlowerNodes(t *testing.T) {
	forEachSignalAndNoise(t, func(t *testing.T, served bool, noise float64, seed uint64) {
		withUpkeep := func(busy float64) float64 { return 0.1 + 0.9*busy }
		for _, cpu := range []func(float64) float64{honest, withUpkeep} {
			v := service{load: daily, speed: from(100, 0.65), cpu: cpu, noise: noise}
			// HPA on CPU would run 1500 / 65 / 0.7 = 33 nodes on average, or 35 with the upkeep.
			if got := v.run(tightRule(served), 18, 100, 676, seed); got.unserved > 0.005 || got.meanNodes > 37 {
				t.Errorf("noise %v, seed %d: %+v", noise, seed, got)
			}
		}
	})
}

func TestUtilisationFollowsFasterNodesAndTheirRollback(t *testing.T) {
	forEachSignalAndNoise(t, func(t *testing.T, served bool, noise float64, seed uint64) {
		v := service{load: daily, speed: from(100, 2), cpu: honest, noise: noise}
		// As trained it would run 18 nodes, and HPA 11.
		if got := v.run(tightRule(served), 18, 200, 776, seed); got.unserved > 0.002 || got.meanNodes > 12.5 {
			t.Errorf("noise %v, seed %d: %+v", noise, seed, got)
		}
		v.speed = func(step int) float64 { return from(100, 0.65)(step % 300) }
		if got := v.run(tightRule(served), 18, 320, 400, seed); got.meanNodes > 1.1*daily(72)/85 {
			t.Errorf("after a rollback, noise %v, seed %d: %+v", noise, seed, got)
		}
	})
}

func TestIdleCPUDoesNotShrinkAServiceThatItsDisksLimit(t *testing.T) {
	forEachSignalAndNoise(t, func(t *testing.T, served bool, noise float64, seed uint64) {
		mostlyIdle := func(busy float64) float64 { return 0.4 * busy }
		v := service{load: daily, speed: constant(1), cpu: mostlyIdle, noise: noise}
		if got := v.run(tightRule(served), 18, 0, 864, seed); got.unserved > 0.02 {
			t.Errorf("noise %v, seed %d: %+v", noise, seed, got)
		}
	})
}

func TestThroughputAloneFindsSlowerNodes(t *testing.T) {
	for _, noise := range []float64{0, 0.005, 0.02} {
		for seed := range uint64(20) {
			for _, latency := range []bool{false, true} {
				v := service{load: daily, speed: from(100+15*int(seed), 0.65), noise: noise, latency: latency}
				got := v.run(tightRule(true), 18, 100+15*int(seed), 1000, seed)
				if got.unserved > 0.05 || got.meanNodes > 36 {
					t.Errorf("noise %v, seed %d, latency %v: %+v", noise, seed, latency, got)
				}
			}
		}
	}
}

// A rule whose target is just what the slower nodes serve is content there, however much load is hidden.
func TestAClusterThatJustCarriedTheNightFindsTheMorning(t *testing.T) {
	settings := tightRule(true).spec
	settings.Step = time.Minute
	settings.Actions, settings.Rule = nil, spec.Rule{Target: 0.65, Tolerance: 0.1}
	slow := func(step int) float64 { return daily(step / 5) }
	mean := 0.0
	for seed := range uint64(20) {
		v := service{load: slow, speed: from(300+60*int(seed), 0.65), noise: 0.02}
		got := v.run(must(New(settings, nil, nil, nil)), 22, 300+60*int(seed), 4000, seed)
		mean += got.unserved / 20
	}
	if mean > 0.05 {
		t.Errorf("%.1f%% of the load went unserved", 100*mean)
	}
}

func TestOverloadedServiceThatNeeds18NodesGetsThem(t *testing.T) {
	for _, noise := range []float64{0, 0.005, 0.02} {
		for start := 2; start < 30; start++ {
			v := service{load: constant(18 * 65), speed: constant(0.65), noise: noise}
			got := v.run(tightRule(true), start, 100, 400, uint64(start))
			if got.last < 17 || got.last > 26 || got.unserved > 0.03 {
				t.Errorf("noise %v, from %d nodes: %+v", noise, start, got)
			}
		}
	}
}

func TestFailuresThatNodesCannotMendGrowTheClusterOnce(t *testing.T) {
	s, nodes := tightRule(false).NewScaler(), 18
	for step := range 100 {
		nodes = s.Decide(at(step), Observation{Time: at(step), Load: 1500, Throughput: 750, Nodes: nodes}).Nodes
	}
	if nodes < 18 || nodes > 26 {
		t.Errorf("it ends at %d nodes", nodes)
	}
}

func TestFlatLoadSettles(t *testing.T) {
	forEachSignalAndNoise(t, func(t *testing.T, served bool, noise float64, seed uint64) {
		for _, cpu := range []func(float64) float64{nil, honest} {
			// At this load the rule wants 17 or 18 nodes, as the noise falls.
			v := service{load: constant(1445), speed: constant(1), cpu: cpu, noise: noise}
			got := v.run(tightRule(served), 10*int(seed)+2, 120, 576, seed)
			if got.resizes > 0 || got.unserved > 0 || got.last > 21 {
				t.Errorf("noise %v, seed %d: %+v", noise, seed, got)
			}
		}
	})
}
