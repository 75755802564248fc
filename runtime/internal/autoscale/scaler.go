package autoscale

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/calendar"
	"github.com/tideline/tideline/runtime/internal/autoscale/choice"
	"github.com/tideline/tideline/runtime/internal/autoscale/guard"
	"github.com/tideline/tideline/runtime/internal/autoscale/history"
	"github.com/tideline/tideline/runtime/internal/autoscale/quantile"
	"github.com/tideline/tideline/runtime/internal/autoscale/reason"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

var (
	offLimits = reason.Limit.Because(
		"The size is outside the policy's limits or racks, so it goes to the nearest allowed.")
	resizing    = reason.Resizing.Because("Holding: a resize is under way.")
	coolingDown = reason.Cooldown.Because("Holding: the last resize ended less than the cooldown ago.")
	noneLeft    = reason.DailyLimit.Because("Holding: the last 24 hours have had all the resizes that the job allows.")
	leftToGrow  = reason.DailyLimit.Because("Holding: what is left of the daily limit is kept for growing.")
)

// Observation is what a controller saw over one step.
type Observation = history.Observation

// Decision is scaling.Decision, which describes each field.
type Decision struct {
	Nodes      int
	Change     int
	Reason     reason.Code
	Message    string
	Saturated  bool
	Distressed bool
	Expected   Expectation
}

func decision(nodes, change int, why *reason.Cause) Decision {
	return Decision{Nodes: nodes + change, Change: change, Reason: why.Code, Message: why.Message}
}

// Scaler is one service under a policy. It is for one goroutine at a time.
type Scaler struct {
	policy  *Policy
	history history.History
	ahead   foresight
	guard   guard.Past
	chooser *choice.Chooser

	view      choice.View
	metrics   []float64       // of the observation being checked
	event     calendar.Demand // as of the last look
	unguarded bool            // the guard learns nothing, for the replay of a file's samples
}

// NewScaler returns a scaler with no history, which can decide at once.
func (p *Policy) NewScaler() *Scaler {
	chooser, _ := choice.New(&p.spec, p.features, p.network) // New has made one
	room := history.RewindRoom
	if p.live {
		room = liveRewindRoom
	}
	s := &Scaler{
		policy: p, history: history.New(&p.spec), guard: guard.NewPast(&p.spec, room), chooser: chooser,
		metrics: make([]float64, len(p.spec.Metrics)),
	}
	if p.forecaster != nil && p.recorded == nil {
		s.ahead.forecaster = quantile.New(&p.spec, p.forecaster)
	}
	_ = s.SetCalendar(p.spec.Calendar) // New has checked it
	return s
}

// Decide records an observation and returns the size that the cluster should have. It does not allocate.
func (s *Scaler) Decide(now time.Time, o Observation) Decision {
	if o.Nodes < 1 {
		// A caller that applies Nodes blindly must not scale to zero.
		return decision(s.lastSize(), 0, missingNodes)
	}
	fault := s.checkAge(now, o.Time)
	if fault == nil {
		fault = s.record(&o)
	}
	if fault != nil {
		return decision(o.Nodes, 0, fault)
	}
	change, why := s.choose(o.Nodes)
	d := decision(o.Nodes, change, why)
	d.Saturated = s.guard.Latest().Saturated()
	d.Distressed = s.guard.Latest().Distressed()
	d.Expected = s.expect()
	if why == s.event.Why {
		d.Expected = Expectation{By: s.event.By, Load: s.event.Load, Nodes: s.event.Nodes}
	}
	return d
}

func (s *Scaler) choose(nodes int) (int, *reason.Cause) {
	limits, latest := &s.policy.spec, s.history.Latest()
	switch {
	case latest.Unsettled:
		return 0, resizing
	case limits.CoolingDown(int(latest.Rested)):
		return 0, coolingDown
	case limits.Allows(nodes):
		return s.withinDailyLimit(s.chooser.Choose(s.look()))
	}
	change := limits.Nearest(nodes) - nodes
	against := cmp.Or(s.guard.Latest().AgainstShrinking(), s.chooser.AgainstShrinking(s.metrics))
	if change < 0 && against != nil {
		return 0, against
	}
	return change, offLimits
}

func (s *Scaler) withinDailyLimit(change int, why *reason.Cause) (int, *reason.Cause) {
	limits := &s.policy.spec
	growths, shrinks := s.history.Resizes(limits.DaySteps() - 1)
	switch {
	case limits.Resize.WithinDailyLimit(change, growths, shrinks):
		return change, why
	case change > 0:
		return 0, noneLeft
	}
	return 0, leftToGrow
}

// lastSize returns the size last observed or, failing that, the one that training started from.
func (s *Scaler) lastSize() int {
	if s.history.Empty() || s.history.Latest().Nodes == 0 {
		return s.policy.spec.InitialNodes
	}
	return int(s.history.Latest().Nodes)
}

// look returns what a choice at the latest step rests on.
func (s *Scaler) look() *choice.View {
	g, outlook, speed := s.guard.Latest(), s.Outlook(), s.plannedSpeed()
	s.view = choice.View{
		History: &s.history, Outlook: outlook, Bands: s.Bands(), Speed: speed, Bounds: guard.Unbounded(),
	}
	if s.unguarded {
		return &s.view
	}
	s.view.Bounds = g.Bounds(s)
	s.event = s.ahead.calendar.Demand(&s.history, g.Capacity)
	if s.event.Why != nil {
		s.view.Bounds.Raise(s.event.Change, s.event.Why)
	}
	return &s.view
}

// plannedSpeed takes in the headroom, since to a planner or a network more load and slower nodes are the same.
func (s *Scaler) plannedSpeed() float64 { return s.Speed() / cmp.Or(s.policy.spec.Headroom, 1) }

// Speed is what a node serves now, as a share of what it served in training.
func (s *Scaler) Speed() float64 {
	if !s.policy.spec.HasCapacity() {
		return 1
	}
	return s.guard.Latest().Speed()
}

// Observe records a past observation without deciding. Observations go oldest first, and Nodes may be 0.
func (s *Scaler) Observe(o Observation) error {
	if fault := s.record(&o); fault != nil {
		return errors.New(strings.TrimSuffix(strings.TrimPrefix(fault.Message, "Holding: "), "."))
	}
	return nil
}

// Rewind forgets the observations after a time. Trainers use it to try every action from one state.
func (s *Scaler) Rewind(to time.Time) {
	s.rewindLoad(s.history.Slot(to))
	s.guard.Rewind(s.history.Slot(to))
}

func (s *Scaler) rewindLoad(slot int64) {
	s.history.Rewind(slot)
	if s.ahead.forecaster != nil {
		s.ahead.forecaster.Rewind(s.history.Head())
	}
	s.ahead.expire()
}

// State is what a network would choose from: its inputs before normalisation and, for each
// of its outputs, the change that this stands for, whether the guard allows it, and any planner's value.
type State struct {
	Inputs  []float32
	Changes []int
	Allowed []bool
	Planned []float32
}

// State is valid until the scaler's next call. It is zero if the latest observation has no allowed size.
func (s *Scaler) State() State {
	if s.history.Empty() || !s.policy.spec.Allows(int(s.history.Latest().Nodes)) {
		return State{}
	}
	if s.policy.spec.Planner != nil && s.Bands() == nil {
		return State{}
	}
	s.chooser.State(s.look())
	return State{s.chooser.Inputs, s.chooser.Changes, s.chooser.Allowed, s.chooser.Planned}
}

// record checks an observation and shows it to the history and the guard, or says what is wrong with it.
func (s *Scaler) record(o *Observation) *reason.Cause {
	if fault := s.checkValues(o); fault != nil {
		return fault
	}
	slot := s.history.Slot(o.Time)
	if !s.history.Empty() && slot < s.history.Head() {
		return outOfOrder
	}
	s.rewindLoad(slot - 1)
	latest := s.history.Add(o, s.metrics)
	if !s.unguarded {
		s.guard.Add(slot, &guard.Reading{
			Nodes: int(latest.Nodes), Serving: int(latest.Serving), Unsettled: latest.Unsettled,
			AfterGap: latest.Run == 1, Load: latest.Load, Expected: float64(s.history.Back(1).Expected),
			Factor: latest.Factor, MetricsMoved: latest.Run > 1 && s.metricsMoved(),
			Utilisation: float64(latest.Utilisation), Throughput: float64(latest.Throughput),
			LatencyMS: float64(latest.LatencyMS),
		})
	}
	s.showForecaster(slot, latest)
	if latest.Nodes > 0 && s.policy.spec.HasCapacity() {
		s.annotate(latest)
	}
	return nil
}

// annotate notes in a step what later steps look back on: its saturation, the rule's wish and the forecast.
func (s *Scaler) annotate(step *history.Step) {
	settings := &s.policy.spec
	capacity := func(nodes int16) float64 { return s.Speed() * (settings.Capacity.Of(int(nodes)) * step.Factor) }
	switch {
	case step.Unsettled:
	case settings.Saturates(step.Load, capacity(step.Serving)):
		step.Saturated = min(step.Saturated+1, spec.LongestMean)
	default:
		step.Saturated = 0
	}
	tracked := step.Load
	if settings.Rule.Horizons > 0 {
		tracked = s.Outlook().Peak(settings.Rule.Horizons)
	}
	step.Wanted = int16(settings.Rule.Wants(settings, int(step.Nodes), tracked/capacity(step.Nodes)))
	if settings.Forecast != nil && (settings.Rule.Horizons > 0 || len(s.policy.features) > 0) &&
		settings.Planner == nil {
		step.Expected = float32(s.Outlook().Peak(1))
	}
}

// metricsMoved reports whether a metric has changed by a tenth of its range since the step before.
func (s *Scaler) metricsMoved() bool {
	for i, before := range s.history.Metrics(1) {
		covered := s.policy.spec.Metrics[i].Covered
		if math.Abs(s.metrics[i]-before) > (covered.Max-covered.Min)/10 {
			return true
		}
	}
	return false
}
