package spec

import (
	"errors"
	"slices"
)

// The shape of a Planner.
const (
	MostStretches = 7
	// RecentSteps is as far as the quantile forecast looks back, apart from its cycles.
	RecentSteps = 2048
	// CalibrationSteps is how many of its own past forecasts it is checked against.
	CalibrationSteps = 1024
)

// Planner holds the settings of a policy that plans on a forecast of the load's quantiles.
type Planner struct {
	// Floor is a load small enough that its swings do not matter to that forecast.
	Floor float64 `json:"floor"`
	// Ends divide the steps ahead into stretches: 2 and 5 stand for steps 1 to 2, and 3 to 5.
	Ends []int `json:"ends"`
	// Caution multiplies the prices of bad service.
	Caution float64 `json:"caution"`
	// FarSpread, from 0 to 1, is how much of the forecast's widening counts once a resize ordered now would serve.
	// The rest is left to later decisions, which will know more.
	FarSpread float64 `json:"far_spread"`
	// Reluctance is the gain, in steps of one node, that a resize must promise.
	Reluctance float64 `json:"reluctance"`
	// ValueUnit is the cost that a network's output of 1 stands for.
	ValueUnit float64 `json:"value_unit"`
}

// Shifts are a planning policy's choices where any size can be ordered, besides holding.
// Each moves the planned size by a multiple of the forecast's spread.
var Shifts = [...]float64{0, -0.7, -0.3, 0.3, 0.8}

// Lead returns the first step ahead on which the smallest growth serves.
func (s *Spec) Lead() int { return s.Resize.Steps(s.InitialNodes, s.SmallestGrowth()) + 1 }

// PlanEnds returns the stretches that this cluster's resizes call for: short ones up to the lead, and then
// longer ones, as far as it takes to make several resizes in a row.
// For a lead of 5 they end at 2, 4, 6, 10, 15, 25, 40.
func (s *Spec) PlanEnds() []int {
	lead := s.Lead()
	pace := max(lead+s.Resize.SettleSteps+s.CooldownSteps, s.Resize.DrainSteps+1, 2)
	ends := []int{lead / 2, lead - 1, lead + lead/4, 2 * pace, 3 * pace, 5 * pace, 8 * pace}
	if s.Resize.Overlap && s.AnySize() {
		ends = ends[:5] // no resize has to wait for another
	}
	if lead == 1 {
		ends[1], ends[2] = 1, 2
	}
	return slices.Compact(slices.DeleteFunc(ends, func(end int) bool { return end < 1 }))
}

// StretchAt returns the stretch that holds a step ahead or, beyond them all, the last.
func (p *Planner) StretchAt(ahead int) int {
	stretch, _ := slices.BinarySearch(p.Ends, ahead)
	return min(stretch, len(p.Ends)-1)
}

func (s *Spec) validatePlanner() error {
	const farthest = 100 * maxSteps
	p := s.Planner
	switch {
	case p == nil:
		return nil
	case s.Forecast == nil || s.Logs != nil || len(s.Targets) > 0:
		return errors.New("a planner needs a forecast, and has neither logs nor targets")
	case len(p.Ends) < 1 || len(p.Ends) > MostStretches || p.Ends[0] < 1 || slices.Max(p.Ends) > farthest,
		!ascending(p.Ends, func(end int) float64 { return float64(end) }):
		return errors.New("the planner's stretches are out of range")
	case !positive(p.Floor) || !positive(p.Caution) || !positive(p.ValueUnit),
		!(p.FarSpread >= 0 && p.FarSpread <= 1) || !(p.Reluctance >= 0):
		return errors.New("the planner's settings are out of range")
	}
	return nil
}
