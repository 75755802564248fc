package autoscale

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/quantile"
)

// Expectation is scaling.Expectation.
type Expectation struct {
	// By is the end of the step that the rest is about. It is zero where there was no usable observation.
	By   time.Time
	Load float64
	// High is the load that is not passed at some Odds. Both are 0 where the policy has no quantiles.
	High, Odds float64
	Nodes      int // that this needs
}

// Explain returns the decision's message, and then its numbers in a sentence.
func (d *Decision) Explain() string {
	e := &d.Expected
	by := e.By.UTC().Format("15:04:05")
	if e.By.Second() == 0 {
		by = by[:len("15:04")]
	}
	switch {
	case e.By.IsZero():
		return fmt.Sprintf("%s The size is to be %s.", d.Message, countNodes(d.Nodes))
	case e.Odds > 0:
		return fmt.Sprintf("%s By %s UTC a load of %s is expected, and at %.4g%% odds no more than %s, which needs %s.",
			d.Message, by, round(e.Load), 100*e.Odds, round(e.High), countNodes(e.Nodes))
	case e.Load > 0:
		return fmt.Sprintf("%s By %s UTC a load of %s is expected, which needs %s.",
			d.Message, by, round(e.Load), countNodes(e.Nodes))
	}
	return fmt.Sprintf("%s By %s UTC that calls for %s.", d.Message, by, countNodes(e.Nodes))
}

func countNodes(nodes int) string {
	if nodes == 1 {
		return "1 node"
	}
	return strconv.Itoa(nodes) + " nodes"
}

// round keeps three digits, and all of a whole number.
func round(load float64) string {
	if load >= 100 && load < 1e15 {
		return strconv.FormatFloat(math.Round(load), 'f', 0, 64)
	}
	return strconv.FormatFloat(load, 'g', 3, 64)
}

// expect returns what the policy foresees at the latest step: by its planner, or else by its rule.
func (s *Scaler) expect() Expectation {
	settings, latest := &s.policy.spec, s.history.Latest()
	ahead := func(steps int) time.Time {
		return time.Unix(0, (s.history.Head()+int64(steps))*int64(settings.Step)).UTC()
	}
	band := s.LeadBand()
	switch {
	case settings.Logs != nil:
		return Expectation{}
	case band == nil && settings.Rule.Horizons > 0:
		by := ahead(settings.Forecast.Ends()[settings.Rule.Horizons-1])
		return Expectation{By: by, Load: s.Outlook().Peak(settings.Rule.Horizons), Nodes: int(latest.Wanted)}
	case band == nil:
		return Expectation{By: ahead(1), Load: latest.Load, Nodes: int(latest.Wanted)}
	}
	e := Expectation{By: ahead(settings.Lead()), Load: float64(band[quantile.Median])}
	e.Nodes = s.PlannedNodes()
	// The odds are the best that those nodes give.
	capacity := s.guard.Latest().Capacity(e.Nodes)
	q := quantile.Count - 1
	for q > quantile.Median && float64(band[q]) > capacity {
		q--
	}
	e.High, e.Odds = float64(band[q]), quantile.Odds[q]
	return e
}
