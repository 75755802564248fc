package autoscale

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/quantile"
	"github.com/tideline/tideline/runtime/internal/autoscale/reason"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
	"github.com/tideline/tideline/runtime/internal/network"
)

// clusters change testSpec into each kind that is planned in its own way.
var clusters = map[string]func(*spec.Spec){
	"vms": func(s *spec.Spec) {
		s.Actions = []int{-4, -2, -1, 0, 1, 2, 4, 8}
		s.Resize = spec.Resize{BootSteps: 2, DrainSteps: 1, Drag: 0.08}
	},
	"ring": func(s *spec.Spec) {
		s.Actions = []int{-1, 0, 1, 2, 3}
		s.Resize = spec.Resize{BootSteps: 4, DrainSteps: 4, Drag: 0.08, Serial: true}
	},
	"pods": func(s *spec.Spec) {
		many(s)
		s.Resize = spec.Resize{BootSteps: 1, Overlap: true}
	},
	"any-fitted": func(s *spec.Spec) {
		many(s)
		s.Resize = spec.Resize{BootSteps: 6, DrainSteps: 2, Drag: 0.08}
		s.Response = spec.Response{Sharpness: 6, Latency: spec.Curve{{0.2, 5}, {0.7, 12}, {0.9, 40}, {1.1, 300}}}
		s.Prices.Latency = 1
	},
	"ladder": func(s *spec.Spec) {
		many(s)
		s.Actions = []int{-256, -128, -64, -32, -16, -8, -4, -2, -1, 0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512}
		s.Resize = spec.Resize{BootSteps: 30, DrainSteps: 1}
	},
}

func many(s *spec.Spec) {
	s.Actions = nil
	s.MaxNodes = 2000
	s.InitialNodes = 1000
	s.Capacity.PerNode = 1
}

// planning returns the fixture's forecaster under a planner, for which a missing node costs 100 idle ones.
func planning(changes ...func(*spec.Spec)) *Policy {
	settings := testSpec()
	settings.MaxNodes = 60
	settings.Saturation = 1
	settings.Rule.Target = 0.8
	settings.Forecast = &spec.Forecast{Lead: 3, Floor: 50, Days: 14, Weeks: 4}
	for _, change := range changes {
		change(&settings)
	}
	settings.Prices.Node = 1
	settings.Prices.Unserved = 100 / settings.Capacity.PerNode
	settings.Planner = &spec.Planner{Floor: 50, Ends: settings.PlanEnds(), Caution: 1, FarSpread: 0.75, ValueUnit: 1}
	return must(New(settings, nil, nil, must(load(planningFixture)).forecaster))
}

// office returns a load with 2% of noise, which triples within 20 minutes of 08:00 and falls back at 17:00.
func office(steps int) (loads []float64) {
	random := rand.New(rand.NewPCG(3, 3))
	for step := range steps {
		busy := min(max(float64(min(step%288-96, 208-step%288))/4, 0), 1)
		loads = append(loads, (400+800*busy)*(1+0.02*random.NormFloat64()))
	}
	return loads
}

// played is one step of a closed loop.
type played struct {
	spec.Outcome
	size     spec.Size
	decision Decision
}

func play(s *Scaler, loads []float64) (steps []played) {
	settings := &s.policy.spec
	cluster := settings.AtRest(settings.InitialNodes)
	for step, load := range loads {
		size := cluster.Size()
		outcome := settings.Serve(load, size, 1)
		o := Observation{Time: at(step), Load: load, Nodes: size.Nodes, Resizing: size.Resizing}
		if settings.Served {
			o.Load = outcome.Throughput
		}
		decision := s.Decide(o.Time, o)
		settings.Advance(&cluster, decision.Change)
		steps = append(steps, played{outcome, size, decision})
	}
	return steps
}

func total(steps []played) (cost, unservedShare float64) {
	var load, served float64
	for _, step := range steps {
		cost += step.Cost
		load += step.Load
		served += step.Throughput
	}
	return cost, 1 - served/load
}

func TestAPlannerMeetsTheMorningAndLetsGoAtNight(t *testing.T) {
	for _, name := range []string{"vms", "ring", "pods", "ladder"} {
		p := planning(clusters[name])
		lastDay := play(p.NewScaler(), office(6*288))[5*288:]
		_, unserved := total(lastDay)
		atNight := p.spec.Capacity.Of(lastDay[280].size.Billed)
		if unserved > 0.005 || atNight > 700 {
			t.Errorf("%s: %.2f%% is unserved, with a capacity of %g for 400 at night", name, 100*unserved, atNight)
		}
	}
}

func TestAChangeOfTheClocksIsFoundWithoutBeingTold(t *testing.T) {
	const change = 8 * 288
	steady := office(12 * 288)
	early := append(append([]float64{}, steady[:change]...), steady[change+12:]...)
	forward := []spec.Offset{{}, {From: at(change).Unix(), Seconds: 3600}}
	cost := func(loads []float64, zone []spec.Offset, from, to int) float64 {
		p := planning(clusters["pods"], func(s *spec.Spec) { s.Zone = zone })
		sum, _ := total(play(p.NewScaler(), loads[:to])[from:])
		return sum
	}
	const nextDay, end = change + 288, change + 3*288
	for name, got := range map[string]float64{
		"the zone lacks it":  cost(early, nil, nextDay, end),
		"the load lacks it":  cost(steady, forward, nextDay, end),
		"the zone knows it:": cost(early, forward, nextDay, end),
	} {
		if want := cost(steady, nil, nextDay, end); got > 1.03*want {
			t.Errorf("%s: the next two days cost %.0f, and %.0f without any change", name, got, want)
		}
	}
	if got, want := cost(early, forward, change, nextDay), cost(steady, nil, change, nextDay); got > 1.03*want {
		t.Errorf("with the right zone the first day costs %.0f, and %.0f without any change", got, want)
	}
}

func TestTheBandWidensWhenTheLoadKeepsLeavingIt(t *testing.T) {
	// A forecaster whose outputs are a tenth of what they should be.
	p := planning(clusters["pods"])
	_, _, layers := p.forecaster.Values()
	for _, values := range [][]float32{layers[2].Weights, layers[2].Bias} {
		for i := range values {
			values[i] /= 10
		}
	}
	p = must(New(p.spec, nil, nil, must(network.Unscaled(layers))))
	s, random := p.NewScaler(), rand.New(rand.NewPCG(4, 4))
	var widths []float64
	for step := range 900 {
		decide(s, step, 1500, 1000*(1+0.05*random.NormFloat64()))
		band := s.Bands()[1]
		widths = append(widths, float64(band[quantile.Ninety9]/band[quantile.Median]-1))
	}
	mean := func(values []float64) (sum float64) {
		for _, value := range values {
			sum += value / float64(len(values))
		}
		return sum
	}
	if first, later := mean(widths[12:24]), mean(widths[600:]); later < 1.3*first {
		t.Errorf("the band's width went from %.4f to %.4f", first, later)
	}
}

func TestTheTailRisesToSpikesThatKeepComing(t *testing.T) {
	p := planning(clusters["pods"])
	// A forecaster that never expects any change.
	blind := network.Layer{
		Weights: make([]float32, quantile.Inputs*quantile.Count), Bias: make([]float32, quantile.Count),
	}
	p = must(New(p.spec, nil, nil, must(network.Unscaled([]network.Layer{blind}))))
	for every, want := range map[int]float64{40: 900, 200: 300} {
		s := p.NewScaler()
		for step := 1; step < 1230; step++ {
			load := 300.0
			if step%every == 0 {
				load = 900
			}
			decide(s, step, 1500, load)
		}
		if got := float64(s.Bands()[1][quantile.Ninety9]); math.Abs(got-want) > 1 {
			t.Errorf("with a spike every %d steps the 99%% quantile is %.0f, want %.0f", every, got, want)
		}
	}
}

// The hash pins the forecaster's inputs and the planner, which released policies rely on.
func TestEveryProcessorPlansAlike(t *testing.T) {
	hash := sha256.New()
	served := func(s *spec.Spec) { s.Served = true }
	for _, p := range []*Policy{
		must(load(planningFixture)), planning(clusters["ring"], served), planning(clusters["pods"]),
		planning(clusters["any-fitted"]),
	} {
		s := p.NewScaler()
		for i, o := range trace(2400) {
			o.Nodes *= max(p.spec.MaxNodes/25, 1)
			o.Load *= max(math.Floor(p.spec.Capacity.PerNode/100), 1)
			if i < 2100 {
				_ = s.Observe(o)
				continue
			}
			fmt.Fprint(hash, fingerprint(s, []Observation{o}))
			_ = binary.Write(hash, binary.LittleEndian, s.Bands())
		}
	}
	if got, want := fmt.Sprintf("%x", hash.Sum(nil)[:8]), "bcb8307a90a1b42e"; got != want {
		t.Errorf("the plans hash to %s, want %s", got, want)
	}
}

func TestPlanningAllocatesNothingAndStaysWithinItsLimits(t *testing.T) {
	for name, cluster := range clusters {
		s, observations := planning(cluster).NewScaler(), monitored(trace(400))
		event := spec.Event{From: at(200), Until: at(230), Factor: 2}
		if err := s.SetCalendar([]spec.Event{event}); err != nil {
			t.Fatal(err)
		}
		for i, load := range []float64{math.NaN(), 0, 1e300, 0, 1e-300} {
			observations[100+i].Load = load
		}
		next := 0
		allocations := testing.AllocsPerRun(1, func() {
			decideWithinLimits(t, s, observations[next:][:len(observations)/2])
			next += len(observations) / 2
		})
		if allocations != 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

func TestAPlannerIsTheSameAfterARestartOrARewind(t *testing.T) {
	p, observations := must(load(planningFixture)), trace(12900)
	for i := range observations {
		observations[i].Load *= 10 // which its network covers
	}
	for _, saved := range []int{100, 12400} { // the last is more than a history keeps
		first, restored, rewound := p.NewScaler(), p.NewScaler(), p.NewScaler()
		for _, o := range observations[:saved-50] {
			_ = first.Observe(o)
			_ = rewound.Observe(o)
		}
		fingerprint(first, observations[saved-50:saved])
		fingerprint(rewound, observations[saved-50:saved])
		for _, o := range observations[saved:][:20] {
			o.Load *= 3
			rewound.Decide(o.Time, o)
		}
		rewound.Rewind(observations[saved-1].Time)
		if err := restored.RestoreHistory(must(first.SaveHistory())); err != nil {
			t.Fatal(err)
		}
		rest := observations[saved:][:40]
		if want := fingerprint(first, rest); fingerprint(restored, rest) != want || fingerprint(rewound, rest) != want {
			t.Errorf("after %d observations a scaler differs", saved)
		}
	}
}

func TestADecisionExplainsItselfWithNumbers(t *testing.T) {
	last := play(planning(clusters["vms"]).NewScaler(), office(3*288+144))[3*288+143].decision
	e := last.Expected
	sound := e.By.Equal(at(3*288+143+3)) && math.Abs(e.Load/1200-1) < 0.05 && e.High > e.Load && e.Odds >= 0.95 &&
		e.High <= float64(100*e.Nodes) && e.Nodes <= 15
	want := fmt.Sprintf("By 12:10 UTC a load of %.0f is expected, and at %g%% odds no more than %.0f, "+
		"which needs %d nodes.",
		e.Load, math.Round(1000*e.Odds)/10, e.High, e.Nodes)
	if !sound || last.Explain() != last.Message+" "+want {
		t.Errorf("%+v explains itself as %q", last, last.Explain())
	}

	rule := must(New(testSpec(), nil, nil, nil)).NewScaler()
	for want, d := range map[string]Decision{
		"By 00:05 UTC a load of 550 is expected, which needs 11 nodes.": decide(rule, 0, 8, 550),
		"the load is missing. The size is to be 8 nodes.":               decide(rule, 1, 8, math.NaN()),
	} {
		if !strings.HasSuffix(d.Explain(), want) {
			t.Errorf("got %q, want it to end in %q", d.Explain(), want)
		}
	}
}

// BenchmarkPlan times whole decisions of a planner, with five weeks of history.
func BenchmarkPlan(b *testing.B) {
	policies := map[string]*Policy{"fitted-with-network": must(load(planningFixture))}
	for name, cluster := range clusters {
		policies[name] = planning(cluster)
	}
	loads := office(36 * 288)
	for name, p := range policies {
		b.Run(name, func(b *testing.B) {
			s, scale := p.NewScaler(), p.spec.Capacity.Of(p.spec.MaxNodes)/2400
			observation := func(step int) Observation {
				load := scale * loads[step%len(loads)] * (1 + 0.2*math.Sin(float64(step)/5))
				nodes := p.spec.Nearest(int(1.2 * load / p.spec.Capacity.PerNode))
				return Observation{Time: at(0).Add(time.Duration(step) * testStep), Load: load, Nodes: nodes}
			}
			for step := range loads {
				_ = s.Observe(observation(step))
			}
			s.Bands()
			b.ReportAllocs()
			b.ResetTimer()
			for i := range b.N {
				o := observation(len(loads) + i)
				if d := s.Decide(o.Time, o); d.Expected.Odds == 0 && d.Reason != reason.Event {
					b.Fatalf("no plan was made: %+v", d)
				}
			}
		})
	}
}

func TestOnAFlatLoadAPlannerSettlesButFollowsACreepUpward(t *testing.T) {
	for name, growth := range map[string]float64{"flat": 0, "creeping": 0.0003} {
		random := rand.New(rand.NewPCG(5, 5))
		var loads []float64
		for step := range 3 * 288 {
			loads = append(loads, 1000*(1+growth*float64(step))*(1+0.01*random.NormFloat64()))
		}
		steps, resizes := play(planning(clusters["pods"]).NewScaler(), loads), 0
		for _, step := range steps[300:] {
			resizes += min(max(step.decision.Change, -step.decision.Change), 1)
		}
		if _, unserved := total(steps[12:]); unserved > 0.0005 || growth == 0 && resizes > 0 {
			t.Errorf("%s: %.3f%% is unserved, with %d resizes after the first day", name, 100*unserved, resizes)
		}
	}
}
