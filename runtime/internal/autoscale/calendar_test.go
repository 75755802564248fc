package autoscale

import (
	"slices"
	"strings"
	"testing"

	"github.com/tideline/tideline/runtime/internal/autoscale/reason"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

// The sale lasts from 13:00 to 16:00 on the fourth day. These are its first step and the one after its last.
const saleFrom, saleTo = 3*288 + 157, 3*288 + 193

var sale = spec.Event{Name: "sale", From: at(saleFrom - 1), Until: at(saleTo - 1), Factor: 3}

func withSale(factor float64) []float64 {
	loads := office(5 * 288)
	for step := saleFrom; step < saleTo; step++ {
		loads[step] *= factor
	}
	return loads
}

func playWith(t *testing.T, p *Policy, loads []float64, events ...spec.Event) []played {
	s := p.NewScaler()
	if err := s.SetCalendar(events); err != nil {
		t.Fatal(err)
	}
	return play(s, loads)
}

func asRule(p *Policy) *Policy {
	settings := p.spec
	settings.Planner = nil
	return must(New(settings, nil, nil, nil))
}

func TestAnEventIsServedFromItsFirstStep(t *testing.T) {
	roomy := func(s *spec.Spec) { s.MaxNodes *= 3 }
	for name, cluster := range clusters {
		planner := planning(cluster, roomy)
		for _, p := range []*Policy{planner, asRule(planner)} {
			steps := playWith(t, p, withSale(3), sale)
			for _, step := range steps[saleFrom:saleTo] {
				if step.Load > step.Capacity {
					t.Fatalf("%s: %+v", name, step)
				}
			}
			if nextNight := steps[4*288+280]; nextNight.Capacity > 1500 {
				t.Errorf("%s: the nodes stayed: %+v", name, nextNight)
			}
		}
	}
}

func TestNodesComeNoSoonerThanNeededAndWaitForALateCrowd(t *testing.T) {
	steps := playWith(t, planning(clusters["vms"]), withSale(1), sale)
	first := slices.IndexFunc(steps, func(p played) bool { return p.decision.Reason == reason.Event })
	if first < saleFrom-20 || steps[saleTo-1].Capacity < 3600 {
		t.Errorf("it began %d steps ahead, and ended with %+v", saleFrom-first, steps[saleTo-1])
	}
	said := steps[first].decision.Explain()
	if !strings.HasPrefix(said, `The event "sale" asks for room for 3 times the usual load, from 2026-03-05 13:00`) {
		t.Errorf("it says %q", said)
	}
}

func TestAnEventIsNotExpectedAgainNextDay(t *testing.T) {
	p := planning(clusters["vms"])
	sameHours := func(steps []played) float64 {
		cost, _ := total(steps[saleFrom+288-12 : saleTo+288])
		return cost
	}
	told, untold := sameHours(playWith(t, p, withSale(3), sale)), sameHours(playWith(t, p, withSale(3)))
	if plain := sameHours(playWith(t, p, withSale(1))); told > 1.1*plain || told >= untold {
		t.Errorf("those hours cost %.0f; %.0f if it was not told of the sale, and %.0f with none", told, untold, plain)
	}
}

func TestALeastSizeHoldsThroughout(t *testing.T) {
	event := spec.Event{From: sale.From, Until: sale.Until, MinNodes: 30}
	for _, name := range []string{"vms", "ring"} {
		for i, step := range playWith(t, planning(clusters[name]), withSale(1), event)[saleFrom:saleTo] {
			if step.size.Serving < 30 {
				t.Fatalf("%s, step %d: %+v", name, i, step.size)
			}
		}
	}
}

func TestABadCalendarIsRefusedAndTheOldOneStays(t *testing.T) {
	s := shrinker(testSpec()).NewScaler()
	if err := s.SetCalendar([]spec.Event{{From: at(0), Until: at(9), MinNodes: 8}}); err != nil {
		t.Fatal(err)
	}
	for want, event := range map[string]spec.Event{
		"until must come after": {From: at(1), Until: at(0), Factor: 2},
		"give a factor":         {From: at(0), Until: at(1)},
		"only ever adds":        {From: at(0), Until: at(1), Factor: 0.5},
		"both from and until":   {From: at(0), Factor: 2},
	} {
		if err := s.SetCalendar([]spec.Event{event}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := s.RestoreHistory(must(s.SaveHistory())); err != nil {
		t.Fatal(err)
	}
	expect(t, decide(s, 2, 8, 100), 8, reason.Event)
}
