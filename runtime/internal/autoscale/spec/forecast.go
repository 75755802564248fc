package spec

import (
	"errors"
	"math"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/portable"
)

// The shape of a Forecast.
const (
	Horizons   = 4 // the stretches ahead whose peaks are forecast
	CycleKinds = 2 // daily and weekly
	// Depths counts the sets of weights: for a history of no cycle, a few days, many days and a week.
	Depths        = 4
	RecentTerms   = 10
	TermsPerCycle = 4
	Terms         = RecentTerms + CycleKinds*TermsPerCycle

	// LongestMean is the most steps that a term or a feature averages over.
	LongestMean = 256
	// ProfileBack is how many steps of a cycle's usual shape are compared with the recent past.
	ProfileBack = 16
	// maxCycleSteps bounds a scaler's memory.
	maxCycleSteps = 60000
)

// Forecast predicts the peak load of four stretches ahead, which end 1, Lead, 2·Lead and
// 4·Lead steps from now. It is linear in levels, where a load's level is ln(1 + load/Floor).
type Forecast struct {
	Lead  int     `json:"lead"`  // the steps until new nodes serve
	Floor float64 `json:"floor"` // a load small enough that its swings do not matter
	Days  int     `json:"days"`  // how many past days, and
	Weeks int     `json:"weeks"` // past weeks, give the usual shape
	// Weights holds a linear model for each depth and horizon. Without any, the forecast is the present load.
	Weights []float32 `json:"weights"`
}

// Level returns a load's level.
func (f *Forecast) Level(load float64) float64 { return portable.Log(1 + min(load/f.Floor, 1e30)) }

// Load returns a level's load.
func (f *Forecast) Load(level float64) float64 { return float64(f.Floor * (portable.Exp(level) - 1)) }

// Ends returns the last step ahead of each horizon.
func (f *Forecast) Ends() [Horizons]int {
	return [Horizons]int{1, max(2, f.Lead), max(3, 2*f.Lead), max(5, 4*f.Lead)}
}

// Cycle is a period in steps, and how many of them a history keeps.
type Cycle struct {
	Period int64
	Count  int
}

// Cycles leaves out those that whole seconds and the step do not divide, or that are shorter than the look ahead.
func (s *Spec) Cycles() (all [CycleKinds]Cycle) {
	f := s.Forecast
	if f == nil || s.Step%time.Second != 0 {
		return all
	}
	for kind, count := range [CycleKinds]int{f.Days, f.Weeks} {
		length := [CycleKinds]time.Duration{Day, 7 * Day}[kind]
		period := int64(length / s.Step)
		if length%s.Step == 0 && period >= int64(f.Ends()[Horizons-1]) {
			all[kind] = Cycle{period, min(count, int(maxCycleSteps/period))}
		}
	}
	return all
}

// WholeSteps returns how far a decision looks back on anything but the load.
func (s *Spec) WholeSteps() int {
	steps := max(LongestMean, s.Rule.WindowSteps, s.CooldownSteps, s.Resize.BootSteps)
	if s.Resize.MostPerDay > 0 {
		steps = max(steps, s.DaySteps())
	}
	return steps
}

// HistorySteps returns how many steps a new scaler must be shown to decide as one that has always run.
func (s *Spec) HistorySteps() int {
	steps := s.WholeSteps()
	if s.Planner != nil {
		steps = max(steps, RecentSteps+CalibrationSteps+1)
	}
	for _, c := range s.Cycles() {
		if c.Count > 0 {
			// The usual shape is read one period back, and is the mean of the periods before that.
			steps = max(steps, int(c.Period)*(c.Count+1)+ProfileBack)
		}
	}
	return steps
}

// KeptSteps returns how many of those a scaler holds at once.
func (s *Spec) KeptSteps() int { return min(s.HistorySteps(), maxCycleSteps+ProfileBack) }

func (s *Spec) validateForecast() error {
	r, f := s.Rule, s.Forecast
	switch {
	case !positive(r.Target) || !(r.Tolerance >= 0) || r.Horizons < 0 || r.Horizons > Horizons:
		return errors.New("the rule's settings are out of range")
	case f == nil && r.Horizons > 0:
		return errors.New("the rule needs a forecast")
	case f == nil:
		return nil
	case f.Lead < 1 || f.Lead > maxSteps || !positive(f.Floor):
		return errors.New("the forecast's lead or floor is out of range")
	case min(f.Days, f.Weeks) < 0 || max(f.Days, f.Weeks) > math.MaxUint8:
		return errors.New("the forecast's cycles are out of range")
	case len(f.Weights) != 0 && len(f.Weights) != Depths*Horizons*Terms:
		return errors.New("the forecast has the wrong number of weights")
	}
	return nil
}
