package autoscale

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/tideline/tideline/runtime/internal/autoscale/reason"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
	"github.com/tideline/tideline/runtime/internal/network"
	"github.com/tideline/tideline/runtime/policy"
)

var loggedFeatures = []string{"nodes", "metric:cpu", "metric:throughput"}

// loggedSpec has three regions: idle, where the log shrank by one; busy, where it grew;
// and between, where it did little.
func loggedSpec() spec.Spec {
	settings := testSpec()
	settings.Capacity, settings.Saturation, settings.Served = spec.Capacity{}, 0, true
	settings.Metrics = []spec.Metric{
		{Name: "cpu", Covered: spec.Range{Min: 0.1, Max: 1}},
		{Name: "throughput", Covered: spec.Range{Min: 0, Max: 1000}},
	}
	settings.Logs = &spec.Logs{
		Signal:       "throughput",
		Margins:      []float32{2, 0.1, 100},
		MinCount:     5,
		MinShare:     0.02,
		FollowGrowth: 0.7,
		Regions: []spec.Region{
			{Input: 1, Cut: 0.4, Below: 1, Above: 2, Low: []float32{2, 0.1, 0}, High: []float32{20, 1, 1000}},
			{Low: []float32{2, 0.1, 0}, High: []float32{20, 0.4, 400}, Taken: []int{4, 30, 60, 0, 0}},
			{Input: 1, Cut: 0.8, Below: 3, Above: 4},
			{Low: []float32{2, 0.4, 0}, High: []float32{20, 0.8, 1000}, Taken: []int{0, 9, 900, 9, 0}},
			{Low: []float32{2, 0.8, 600}, High: []float32{20, 1, 1000}, Taken: []int{0, 0, 20, 40, 1}},
		},
	}
	return settings
}

func loggedPolicy(settings spec.Spec, values ...float32) *Policy {
	layer := network.Layer{Weights: make([]float32, 3*len(values)), Bias: values}
	net := must(network.New(make([]float32, 3), []float32{1, 1, 1}, []network.Layer{layer}))
	return must(New(settings, loggedFeatures, net, nil))
}

func logged(step, nodes int, cpu, throughput float64) Observation {
	return Observation{
		Time:    at(step),
		Nodes:   nodes,
		Load:    math.NaN(),
		Metrics: map[string]float64{"cpu": cpu, "throughput": throughput},
	}
}

func TestOnlyWhatTheLogsCoverInAStateIsChosen(t *testing.T) {
	shrinks, grows := loggedPolicy(loggedSpec(), 5, 4, 3, 2, 1), loggedPolicy(loggedSpec(), 1, 2, 3, 4, 5)
	for name, c := range map[string]struct {
		policy          *Policy
		cpu, throughput float64
		nodes           int
		code            reason.Code
	}{
		"four times is too few":            {shrinks, 0.2, 200, 7, reason.Learned},
		"one in a hundred is too few":      {shrinks, 0.6, 500, 8, reason.Learned},
		"never shrunk when busy":           {shrinks, 0.9, 900, 8, reason.Learned},
		"never grown when idle":            {grows, 0.2, 200, 8, reason.Learned},
		"grown by four only once":          {grows, 0.9, 900, 9, reason.Learned},
		"within the margin":                {shrinks, 0.2, 490, 7, reason.Learned},
		"usual values that never met":      {shrinks, 0.2, 900, 8, reason.Uncovered},
		"such values may still grow":       {grows, 0.9, 100, 9, reason.Uncovered},
		"far outside holds":                {shrinks, 0.2, 1e5, 8, reason.Uncovered},
		"far outside does not even grow":   {grows, 90, 900, 8, reason.Uncovered},
		"beyond 32 bits":                   {shrinks, 0.2, 1e300, 8, reason.Uncovered},
		"a missing metric":                 {shrinks, math.NaN(), 200, 8, reason.Missing},
		"a sentinel for a value not known": {shrinks, -1, 200, 8, reason.Invalid},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.policy.NewScaler()
			got := s.Decide(at(0), logged(0, 8, c.cpu, c.throughput))
			expect(t, got, c.nodes, c.code)
			allowed := s.State().Allowed
			if allowed != nil && !allowed[slices.Index(c.policy.spec.Actions, got.Change)] {
				t.Errorf("a trainer is told that %+d is not allowed: %v", got.Change, allowed)
			}
		})
	}
}

func TestASizeAboveTheLimitIsKeptThroughASurge(t *testing.T) {
	p := loggedPolicy(loggedSpec(), 5, 4, 3, 2, 1)
	expect(t, p.NewScaler().Decide(at(0), logged(0, 30, 0.9, 2500)), 30, reason.Uncovered)
	expect(t, p.NewScaler().Decide(at(0), logged(0, 30, 0.2, 500)), 20, reason.Limit)
}

func TestAnUnsetLoadIsNotASignalOfZero(t *testing.T) {
	for load, want := range map[float64]Decision{
		0: {Nodes: 8, Reason: reason.Missing}, 200: {Nodes: 7, Reason: reason.Learned},
	} {
		o := Observation{Time: at(0), Nodes: 8, Load: load, Metrics: map[string]float64{"cpu": 0.2}}
		expect(t, loggedPolicy(loggedSpec(), 5, 4, 3, 2, 1).NewScaler().Decide(at(0), o), want.Nodes, want.Reason)
	}
}

func TestAStatedCapacityGrowsBeyondTheLogsButNeverShrinks(t *testing.T) {
	settings := loggedSpec()
	settings.Capacity, settings.Saturation, settings.Served = spec.Capacity{PerNode: 100}, 1, false
	p := loggedPolicy(settings, 5, 4, 3, 2, 1)
	expect(t, p.NewScaler().Decide(at(0), logged(0, 8, 0.2, 5000)), 12, reason.Fallback)
	expect(t, p.NewScaler().Decide(at(0), logged(0, 8, 50, 10)), 8, reason.Uncovered)
	expect(t, p.NewScaler().Decide(at(0), logged(0, 3, 0.2, 350)), 3, reason.Saturated)
}

func TestItGrowsWhereTheLogMostlyGrew(t *testing.T) {
	settings := loggedSpec()
	settings.Logs.FollowGrowth = 0.5
	// Busy is now judged by the throughput of a node, less 100 × cpu.
	settings.Logs.Regions[2].Weights, settings.Logs.Regions[2].Cut = []float32{0, -100, 1}, 10
	settings.Logs.Regions[0].High[2], settings.Logs.Regions[4].Low[2] = 200, 0
	net := loggedPolicy(loggedSpec(), 5, 4, 3, 2, 1).network
	p := must(New(settings, []string{"nodes", "metric:cpu", "per_node:throughput"}, net, nil))
	expect(t, p.NewScaler().Decide(at(0), logged(0, 8, 0.85, 800)), 9, reason.Learned)
	expect(t, p.NewScaler().Decide(at(0), logged(0, 9, 0.85, 800)), 9, reason.Learned)
	expect(t, p.NewScaler().Decide(at(0), logged(0, 20, 0.85, 2100)), 20, reason.Learned)
}

func TestALoggedPolicyNeedsNoLoadAndNoAllocation(t *testing.T) {
	settings := loggedSpec()
	settings.Logs.Signal = ""
	p := loggedPolicy(settings, 5, 4, 3, 2, 1)
	s, o := p.NewScaler(), logged(0, 8, 0.2, 200)
	if allocations := testing.AllocsPerRun(10, func() { s.Decide(o.Time, o) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
	restored := p.NewScaler()
	if err := restored.RestoreHistory(must(s.SaveHistory())); err != nil {
		t.Fatal(err)
	}
	expect(t, restored.Decide(at(1), logged(1, 8, 0.2, 200)), 7, reason.Learned)
}

func TestDamagedRegionsAreRefused(t *testing.T) {
	for name, damage := range map[string]func(*spec.Logs){
		"a loop":            func(l *spec.Logs) { l.Regions[2].Below = 0 },
		"no such region":    func(l *spec.Logs) { l.Regions[2].Above = 5 },
		"no such input":     func(l *spec.Logs) { l.Regions[0].Input = 3 },
		"too many weights":  func(l *spec.Logs) { l.Regions[0].Weights = make([]float32, 4) },
		"a short range":     func(l *spec.Logs) { l.Regions[1].High = nil },
		"a root's range":    func(l *spec.Logs) { l.Regions[0].Low = nil },
		"too many counts":   func(l *spec.Logs) { l.Regions[1].Taken = make([]int, 6) },
		"too few margins":   func(l *spec.Logs) { l.Margins = l.Margins[:2] },
		"an unknown signal": func(l *spec.Logs) { l.Signal = "load" },
	} {
		settings := loggedSpec()
		damage(settings.Logs)
		if _, err := New(settings, loggedFeatures, nil, nil); !errors.Is(err, policy.ErrInvalid) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
