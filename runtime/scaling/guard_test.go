package scaling

import (
	"math"
	"testing"
	"time"
)

func TestGuardHoldsOnBadInput(t *testing.T) {
	spec := testSpec()
	spec.Metrics = []Metric{{Name: "read_share", Covered: Range{0, 1}}}
	for name, c := range map[string]struct {
		spoil  func(*Observation)
		reason Reason
	}{
		"NaN load":        {func(o *Observation) { o.Load = math.NaN() }, ReasonMissing},
		"no time":         {func(o *Observation) { o.Time, o.Load = time.Time{}, 0 }, ReasonMissing},
		"no size":         {func(o *Observation) { o.Nodes = 0 }, ReasonMissing},
		"absent metric":   {func(o *Observation) { o.Metrics = nil }, ReasonMissing},
		"NaN metric":      {func(o *Observation) { o.Metrics["read_share"] = math.NaN() }, ReasonMissing},
		"negative metric": {func(o *Observation) { o.Metrics["read_share"] = -1 }, ReasonInvalid},
		"negative load":   {func(o *Observation) { o.Load = -1 }, ReasonInvalid},
		"infinite load":   {func(o *Observation) { o.Load = math.Inf(1) }, ReasonInvalid},
		"future":          {func(o *Observation) { o.Time = at(13) }, ReasonInvalid},
		"year 9999":       {func(o *Observation) { o.Time = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC) }, ReasonInvalid},
		"old":             {func(o *Observation) { o.Time = at(8) }, ReasonStale},
		"out of order":    {func(o *Observation) { o.Time = at(9) }, ReasonStale},
		"resizing":        {func(o *Observation) { o.Resizing = true }, ReasonResizing},
	} {
		t.Run(name, func(t *testing.T) {
			s := shrinker(spec).NewScaler()
			good := func(step int) Observation {
				return Observation{Time: at(step), Load: 300, Nodes: 12, Metrics: map[string]float64{"read_share": 0.5}}
			}
			expect(t, s.Decide(at(10), good(10)), 10, ReasonLearned)
			bad := good(11)
			c.spoil(&bad)
			expect(t, s.Decide(at(11), bad), 12, c.reason)
			expect(t, s.Decide(at(12), good(12)), 10, ReasonLearned)
		})
	}
}

func TestGuardKeepsToLimitsAndRacks(t *testing.T) {
	s := shrinker(testSpec()).NewScaler()
	expect(t, decide(s, 0, 3, 100), 2, ReasonLearned)
	expect(t, decide(s, 1, 2, 100), 2, ReasonLearned)
	expect(t, decide(s, 2, 1, 50), 2, ReasonLimit)
	expect(t, decide(s, 3, 25, 100), 20, ReasonLimit)
	expect(t, decide(s, 4, 25, 2500), 25, ReasonSaturated)

	racks := testSpec()
	racks.MultipleOf = 2
	s = preferring(racks, 1, 5, 2, 4, 3).NewScaler()
	expect(t, decide(s, 0, 8, 100), 12, ReasonLearned)
	expect(t, decide(s, 1, 7, 100), 8, ReasonLimit)
}

func TestCooldownRunsFromTheEndOfAResize(t *testing.T) {
	spec := testSpec()
	spec.CooldownSteps = 3
	s := shrinker(spec).NewScaler()
	expect(t, decide(s, 0, 12, 100), 10, ReasonLearned)
	expect(t, s.Decide(at(1), Observation{Time: at(1), Load: 100, Nodes: 10, Resizing: true}), 10, ReasonResizing)
	expect(t, decide(s, 2, 10, 100), 10, ReasonCooldown)
	expect(t, decide(s, 3, 10, 100), 10, ReasonCooldown)
	expect(t, decide(s, 4, 10, 100), 8, ReasonLearned)
	// A resize made by hand counts too.
	expect(t, decide(s, 5, 15, 100), 15, ReasonCooldown)
}

func TestSaturatedClusterNeverShrinksAndGrowsWhenLoadIsHidden(t *testing.T) {
	spec := testSpec()
	offered := shrinker(spec).NewScaler()
	spec.Served = true
	served := shrinker(spec).NewScaler()
	for step := range 2 {
		expect(t, decide(offered, step, 8, 900), 8, ReasonLearned)
	}
	expect(t, decide(served, 0, 8, 800), 8, ReasonLearned)
	expect(t, decide(served, 1, 8, 800), 9, ReasonSaturated)
	expect(t, decide(served, 2, 9, 700), 7, ReasonLearned)

	spec.Rule.Target = 2
	byRule := must(New(spec, nil, nil)).NewScaler()
	expect(t, decide(byRule, 0, 8, 800), 8, ReasonSaturated)
	expect(t, decide(byRule, 1, 8, 800), 9, ReasonSaturated)
}

func TestRuleStandsInFarOutsideTraining(t *testing.T) {
	s := preferring(testSpec(), 0, 0, 1, 0, 0).NewScaler()
	expect(t, decide(s, 0, 8, 3900), 8, ReasonLearned)
	expect(t, decide(s, 1, 8, 4100), 12, ReasonFallback)
	expect(t, decide(s, 2, 8, math.MaxFloat64), 12, ReasonFallback)
	expect(t, decide(s, 3, 8, 10), 6, ReasonFallback)
	expect(t, decide(s, 4, 8, 500), 8, ReasonLearned)
}

func TestClockThatWasAheadDoesNotWedgeTheScaler(t *testing.T) {
	s := shrinker(testSpec()).NewScaler()
	decide(s, 100000, 8, 100)
	expect(t, decide(s, 0, 8, 100), 6, ReasonLearned)
}

func TestRuleIsHPA(t *testing.T) {
	spec := testSpec()
	spec.Rule.WindowSteps = 2
	s := must(New(spec, nil, nil)).NewScaler()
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
		expect(t, decide(s, step, 8, c.load), c.want, ReasonRule)
	}
	spec.Rule.Overshoot = true
	expect(t, decide(must(New(spec, nil, nil)).NewScaler(), 0, 8, 550), 12, ReasonRule)
}
