package autoscale

import (
	"fmt"
	"math"

	"github.com/tideline/tideline/runtime/internal/autoscale/calendar"
	"github.com/tideline/tideline/runtime/internal/autoscale/forecast"
	"github.com/tideline/tideline/runtime/internal/autoscale/history"
	"github.com/tideline/tideline/runtime/internal/autoscale/quantile"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

// foresight is all that a scaler knows of the steps ahead. Each forecast is made when it is first asked for.
type foresight struct {
	outlook    forecast.Outlook
	forecaster *quantile.Forecaster // nil without a planner
	bands      quantile.Bands
	calendar   calendar.Calendar
	events     []spec.Event

	outlookFresh, bandsValid bool
	bandsFresh               freshness
}

// freshness says which of the bands are those of the latest step.
type freshness int

const (
	noBands freshness = iota
	leadBand
	allBands
)

func (f *foresight) expire() {
	f.outlookFresh = false
	f.bandsFresh = noBands
}

// Outlook returns the rule's forecast at the latest observation, or nil if the policy has none.
func (s *Scaler) Outlook() *forecast.Outlook {
	if s.policy.spec.Forecast == nil {
		return nil
	}
	if !s.ahead.outlookFresh {
		s.ahead.outlook.Update(s.policy.spec.Forecast, &s.history)
		s.ahead.outlookFresh = true
	}
	return &s.ahead.outlook
}

// Bands returns the planner's forecast at the latest observation, or nil if there is none.
func (s *Scaler) Bands() *quantile.Bands { return s.forecast(allBands) }

// LeadBand returns the one of them for the step on which a growth first serves, or nil.
func (s *Scaler) LeadBand() *quantile.Band {
	bands, settings := s.forecast(leadBand), &s.policy.spec
	if bands == nil {
		return nil
	}
	return &bands[settings.Planner.StretchAt(settings.Lead())]
}

func (s *Scaler) forecast(wanted freshness) *quantile.Bands {
	f := &s.ahead
	if s.policy.recorded != nil {
		return s.policy.recorded(s.history.Head())
	}
	if f.forecaster == nil || s.history.Empty() {
		return nil
	}
	if f.bandsFresh < wanted {
		f.bandsValid = f.forecaster.Forecast(&f.bands, wanted == allBands)
		f.bandsFresh = wanted
	}
	if !f.bandsValid {
		return nil
	}
	return &f.bands
}

// ComingPeak implements guard.Foresight.
func (s *Scaler) ComingPeak() (peak float64) {
	if bands := s.Bands(); bands != nil {
		for stretch := range s.policy.spec.Planner.Ends {
			peak = max(peak, float64(bands[stretch][quantile.Ninety9]))
		}
		return peak
	}
	if outlook := s.Outlook(); outlook != nil {
		return outlook.Peak(spec.Horizons - 1)
	}
	return 0
}

// LoadOnceGrown implements guard.Foresight.
func (s *Scaler) LoadOnceGrown() float64 {
	bands, settings := s.Bands(), &s.policy.spec
	if bands == nil {
		return math.Inf(1)
	}
	afterLead := min(settings.Planner.StretchAt(settings.Lead())+1, len(settings.Planner.Ends)-1)
	return float64(bands[afterLead][quantile.Median])
}

// PlannedNodes implements guard.Foresight.
func (s *Scaler) PlannedNodes() int {
	band := s.LeadBand()
	if band == nil {
		return 0
	}
	return s.chooser.Needed(band, s.plannedSpeed()*s.history.Latest().Factor)
}

// showForecaster gives it the latest step, once the guard has seen that.
func (s *Scaler) showForecaster(slot int64, latest *history.Step) {
	forecaster := s.ahead.forecaster
	switch {
	case forecaster == nil:
		return
	case s.hidesLoad(latest):
		forecaster.AddAtLeast(slot, latest.Load)
	default:
		forecaster.Add(slot, latest.Load)
	}
	forecaster.MarkUnusual(slot, s.ahead.calendar.Raises(slot))
}

// hidesLoad reports whether a step's signal is throughput that has stopped at the capacity.
func (s *Scaler) hidesLoad(latest *history.Step) bool {
	settings := &s.policy.spec
	if !settings.Served || latest.Nodes == 0 {
		return false
	}
	serving, share := latest.Serving, 1.0
	if latest.Unsettled {
		serving = min(serving, latest.Settled)
		share -= settings.Resize.Drag
	}
	return serving > 0 && settings.Saturates(latest.Load,
		share*s.Speed()*settings.Capacity.Of(int(serving))*latest.Factor)
}

// SetCalendar replaces the events that the scaler prepares for. After an error they are as they were.
func (s *Scaler) SetCalendar(events []spec.Event) error {
	if err := spec.ValidateCalendar(events); err != nil {
		return fmt.Errorf("the calendar: %w", err)
	}
	s.markEvents(false)
	s.ahead.events = append([]spec.Event{}, events...)
	s.ahead.calendar = calendar.New(&s.policy.spec, events)
	s.markEvents(true)
	return nil
}

// markEvents tells the forecaster which past steps were an event's, so that it does not expect them again next day.
func (s *Scaler) markEvents(unusual bool) {
	forecaster, head := s.ahead.forecaster, s.history.Head()
	if forecaster == nil || s.history.Empty() {
		return
	}
	s.ahead.calendar.EachRaised(head-int64(s.policy.spec.KeptSteps()), head, func(slot int64) {
		forecaster.MarkUnusual(slot, unusual)
		forecaster.Recheck()
	})
	s.ahead.expire()
}
