package scalejob

import (
	"github.com/tideline/tideline/internal/scaling/rival"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/forecaster"
)

// mostRecentRows bounds the rows that a planning policy is tuned on: 41 days, at a step of five minutes.
const mostRecentRows = 12_000

// foresight is one world's forecaster, with what it would have said on the earlier rows.
type foresight struct {
	tuned forecaster.Tuned
	// recorded has the forecast at each of the newest earlier rows, by a network that did not learn from that row.
	recorded map[int64]*trainer.Bands
}

// recentOf returns the rows that the forecaster, the planner and its network learn from.
func recentOf(earlier simulate.Window) simulate.Window {
	return simulate.Window{From: max(earlier.To-mostRecentRows, 0), To: earlier.To}
}

// defaultPlanner returns the settings that a job starts from, and that the preset instant keeps.
func defaultPlanner(spec *trainer.Spec, signal []trainer.Observation) *trainer.Planner {
	loads := make([]float64, len(signal))
	for i, o := range signal {
		loads[i] = o.Load
	}
	// One false peak must not make every other load look like nothing.
	floor := min(forecaster.FloorOf(loads), spec.Capacity.Of(spec.MaxNodes)/10)
	p := &trainer.Planner{
		Floor: floor, Ends: spec.PlanEnds(), ValueUnit: max(spec.Prices.Node, 1e-30),
		Caution: 1, FarSpread: 0.75, Reluctance: 1,
	}
	if spec.Resize.Serial {
		p.FarSpread = 1 // later decisions can mend little, when nodes come one by one
	}
	if spec.Resize.Overlap {
		p.Reluctance = 0 // a resize keeps no other waiting
	}
	return p
}

// record makes the forecasts that tuning then replays.
func (f *foresight) record(s *setup, earlier simulate.Window) {
	rows, recent := rival.Newest(earlier), recentOf(earlier)
	f.recorded = make(map[int64]*trainer.Bands, rows.To-rows.From)
	all := make([]trainer.Bands, rows.To-rows.From)
	var scaler *trainer.Scaler
	var by *trainer.Network
	for row := rows.From; row < rows.To; row++ {
		if network := f.tuned.Without[forecaster.FoldOf(row, recent.From, recent.To)]; network != by {
			by = network
			policy, _ := trainer.NewPlanningPolicy(s.spec, network, nil, nil) // newSetup has checked the spec
			scaler = policy.NewScaler()
			for _, o := range s.rules.signal[max(row-s.spec.HistorySteps(), 0):row] {
				_ = scaler.Observe(o) // the rows are valid and in order
			}
		}
		o := s.rules.signal[row]
		_ = scaler.Observe(o)
		if bands := scaler.Bands(); bands != nil {
			all[row-rows.From] = *bands
		}
		f.recorded[o.Time.UnixNano()/int64(s.spec.Step)] = &all[row-rows.From]
	}
}

// replaying returns a policy that runs on the recorded forecasts.
func (f *foresight) replaying(policy *trainer.Policy) *trainer.Policy {
	return policy.Replaying(func(slot int64) *trainer.Bands { return f.recorded[slot] })
}

// onEarlierRows returns a policy as a contender on the rows that its forecaster has learned from. Recorded forecasts
// are fair there, and fast. But under a served signal a forecast depends on the sizes chosen, so it is made anew.
func (s *setup) onEarlierRows(policy *trainer.Policy) simulate.Contender {
	if policy.Spec().Planner == nil || s.spec.Served {
		return simulate.Running(policy)
	}
	return simulate.Contender{Start: simulate.Running(s.foresight.replaying(policy)).Start}
}
