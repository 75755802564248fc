package autoscale

import (
	"math"
	"testing"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/reason"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

func TestGuardHoldsOnBadInput(t *testing.T) {
	settings := testSpec()
	settings.Metrics = []spec.Metric{{Name: "read_share", Covered: spec.Range{Min: 0, Max: 1}}}
	for name, c := range map[string]struct {
		spoil func(*Observation)
		code  reason.Code
	}{
		"NaN load":        {func(o *Observation) { o.Load = math.NaN() }, reason.Missing},
		"no time":         {func(o *Observation) { o.Time, o.Load = time.Time{}, 0 }, reason.Missing},
		"no size":         {func(o *Observation) { o.Nodes = 0 }, reason.Missing},
		"absent metric":   {func(o *Observation) { o.Metrics = nil }, reason.Missing},
		"NaN metric":      {func(o *Observation) { o.Metrics["read_share"] = math.NaN() }, reason.Missing},
		"negative metric": {func(o *Observation) { o.Metrics["read_share"] = -1 }, reason.Invalid},
		"negative load":   {func(o *Observation) { o.Load = -1 }, reason.Invalid},
		"infinite load":   {func(o *Observation) { o.Load = math.Inf(1) }, reason.Invalid},
		"future":          {func(o *Observation) { o.Time = at(13) }, reason.Invalid},
		"year 9999":       {func(o *Observation) { o.Time = o.Time.AddDate(9999-2026, 0, 0) }, reason.Invalid},
		"old":             {func(o *Observation) { o.Time = at(8) }, reason.Stale},
		"out of order":    {func(o *Observation) { o.Time = at(9) }, reason.Stale},
		"resizing":        {func(o *Observation) { o.Resizing = true }, reason.Resizing},
	} {
		t.Run(name, func(t *testing.T) {
			s := shrinker(settings).NewScaler()
			good := func(step int) Observation {
				return Observation{Time: at(step), Load: 300, Nodes: 12, Metrics: map[string]float64{"read_share": 0.5}}
			}
			expect(t, s.Decide(at(10), good(10)), 10, reason.Learned)
			bad := good(11)
			c.spoil(&bad)
			expect(t, s.Decide(at(11), bad), 12, c.code)
			expect(t, s.Decide(at(12), good(12)), 10, reason.Learned)
		})
	}
}

func TestGuardKeepsToLimitsAndRacks(t *testing.T) {
	s := shrinker(testSpec()).NewScaler()
	expect(t, decide(s, 0, 3, 100), 2, reason.Learned)
	expect(t, decide(s, 1, 2, 100), 2, reason.Learned)
	expect(t, decide(s, 2, 1, 50), 2, reason.Limit)
	expect(t, decide(s, 3, 25, 100), 20, reason.Limit)
	expect(t, decide(s, 4, 25, 2500), 25, reason.Saturated)

	racks := testSpec()
	racks.MultipleOf = 2
	s = preferring(racks, 1, 5, 2, 4, 3).NewScaler()
	expect(t, decide(s, 0, 8, 100), 12, reason.Learned)
	expect(t, decide(s, 1, 7, 100), 8, reason.Limit)
}

func TestCooldownRunsFromTheEndOfAResize(t *testing.T) {
	settings := testSpec()
	settings.CooldownSteps = 3
	s := shrinker(settings).NewScaler()
	expect(t, decide(s, 0, 12, 100), 10, reason.Learned)
	expect(t, s.Decide(at(1), Observation{Time: at(1), Load: 100, Nodes: 10, Resizing: true}), 10, reason.Resizing)
	expect(t, decide(s, 2, 10, 100), 10, reason.Cooldown)
	expect(t, decide(s, 3, 10, 100), 10, reason.Cooldown)
	expect(t, decide(s, 4, 10, 100), 8, reason.Learned)
	// A resize made by hand counts too.
	expect(t, decide(s, 5, 15, 100), 15, reason.Cooldown)
}

func TestSaturatedClusterNeverShrinksAndGrowsWhenLoadIsHidden(t *testing.T) {
	settings := testSpec()
	settings.Served = true
	settings.Rule.Target = 2
	for name, p := range map[string]*Policy{"network": shrinker(settings), "rule": must(New(settings, nil, nil, nil))} {
		t.Run(name, func(t *testing.T) {
			s := p.NewScaler()
			expect(t, decide(s, 0, 8, 800), 8, reason.Saturated)
			expect(t, decide(s, 1, 8, 800), 9, reason.Saturated)
			// One node was not enough, so it grows as HPA would.
			expect(t, decide(s, 2, 9, 900), 13, reason.Saturated)
			if got := decide(s, 3, 13, 950); got.Nodes != 11 || got.Distressed {
				t.Errorf("with room again: %+v", got)
			}
		})
	}
}

func TestOverloadedClusterGrowsByTheThirdRowByWhatTheLoadAsks(t *testing.T) {
	settings := testSpec()
	settings.Rule.Target = 2
	settings.Prices = spec.Prices{Unserved: 0.1, Node: 1}
	for name, p := range map[string]*Policy{"network": shrinker(settings), "rule": must(New(settings, nil, nil, nil))} {
		t.Run(name, func(t *testing.T) {
			s := p.NewScaler()
			expect(t, decide(s, 0, 8, 1150), 8, reason.Saturated)
			expect(t, decide(s, 1, 8, 1160), 8, reason.Saturated)
			expect(t, decide(s, 2, 8, 1150), 12, reason.Saturated)
			// Twice the capacity does not wait.
			expect(t, decide(p.NewScaler(), 0, 8, 1600), 12, reason.Saturated)
		})
	}
	// A growth that is too small would keep the right one waiting.
	expect(t, decide(preferring(settings, 0, 0, 1, 3, 2).NewScaler(), 0, 8, 1150), 12, reason.Saturated)

	// A node that serves 100 is not worth 20.
	settings.Prices.Node = 20
	s := shrinker(settings).NewScaler()
	for step := range 5 {
		expect(t, decide(s, step, 8, 1150), 8, reason.Saturated)
	}
}

func TestAnySignOfDistressStopsShrinks(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*Observation)
		want  int
	}{
		"nothing wrong":            {func(*Observation) {}, 10},
		"latency a little higher":  {func(o *Observation) { o.LatencyMS = 40 }, 10},
		"two rates a little apart": {func(o *Observation) { o.Throughput = 590 }, 10},
		"unknown measures":         {func(o *Observation) { o.LatencyMS, o.Utilisation = math.NaN(), math.NaN() }, 10},
		"latency":                  {func(o *Observation) { o.LatencyMS = 2000 }, 12},
		"failures":                 {func(o *Observation) { o.Throughput = 300 }, 16},
		"utilisation":              {func(o *Observation) { o.Utilisation = 1 }, 16},
	} {
		s := shrinker(testSpec()).NewScaler()
		o := Observation{Time: at(0), Load: 600, Nodes: 12, Utilisation: 0.5, Throughput: 600, LatencyMS: 20}
		s.Decide(o.Time, o)
		o.Time = at(1)
		c.spoil(&o)
		if got := s.Decide(o.Time, o); got.Nodes != c.want || got.Distressed != (c.want >= 12) {
			t.Errorf("%s: %+v, want %d nodes", name, got, c.want)
		}
	}
}

func TestSlowServiceIsInDistressOnlyUntilThatProvesUsual(t *testing.T) {
	s := shrinker(testSpec()).NewScaler()
	for step := range 200 {
		got := s.Decide(at(step), Observation{Time: at(step), Load: 300, Nodes: 12, LatencyMS: 2000})
		if step < 30 && got.Reason != reason.Distress || step > 150 && got.Change == 0 {
			t.Fatalf("step %d: %+v", step, got)
		}
	}
}

func TestVanishedLoadIsAnOutageForAnHour(t *testing.T) {
	s := shrinker(testSpec()).NewScaler()
	decide(s, 0, 12, 900)
	for step := 1; step <= 12; step++ {
		expect(t, decide(s, step, 12, 0), 12, reason.SuddenDrop)
	}
	expect(t, decide(s, 13, 12, 0), 10, reason.Fallback)
}

func TestLoadFarAboveTrainingsGetsHPAsHeadroom(t *testing.T) {
	settings := testSpec()
	settings.Peak = 500
	expect(t, decide(shrinker(settings).NewScaler(), 0, 8, 580), 6, reason.Learned)
	expect(t, decide(shrinker(settings).NewScaler(), 0, 8, 700), 9, reason.Headroom)
}

func TestRuleStandsInFarOutsideTraining(t *testing.T) {
	s := preferring(testSpec(), 0, 0, 1, 0, 0).NewScaler()
	expect(t, decide(s, 0, 8, 10), 6, reason.Fallback)
	expect(t, decide(s, 1, 8, 500), 8, reason.Learned)
	expect(t, decide(s, 2, 8, 3900), 12, reason.Saturated)
	expect(t, decide(s, 3, 8, 4100), 12, reason.Fallback)
	expect(t, decide(s, 4, 8, math.MaxFloat64), 12, reason.Fallback)
}

func TestClockThatWasAheadDoesNotWedgeTheScaler(t *testing.T) {
	s := shrinker(testSpec()).NewScaler()
	decide(s, 100000, 8, 100)
	expect(t, decide(s, 0, 8, 100), 6, reason.Learned)
}

func TestRuleIsHPA(t *testing.T) {
	settings := testSpec()
	settings.Rule.WindowSteps = 2
	s := must(New(settings, nil, nil, nil)).NewScaler()
	for step, c := range []struct {
		load float64
		want int
	}{
		{435, 8},  // within the tolerance
		{550, 9},  // wants 11; +4 would overshoot
		{600, 12}, // wants 12
		{300, 8},  // wants 6, but wanted 12 within the window
		{350, 8},  // still, as both ends count
		{200, 7},  // the most in the window is now 7
	} {
		expect(t, decide(s, step, 8, c.load), c.want, reason.Rule)
	}
	settings.Rule.Overshoot = true
	expect(t, decide(must(New(settings, nil, nil, nil)).NewScaler(), 0, 8, 550), 12, reason.Rule)
}
