package scalejob

import (
	"context"

	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
)

// plannerMoves are the ways in which tuning may change a planner's settings.
var plannerMoves = []func(*trainer.Planner){
	func(p *trainer.Planner) { p.Caution = min(p.Caution*1.5, 20) },
	func(p *trainer.Planner) { p.Caution = max(p.Caution/1.5, 0.4) },
	func(p *trainer.Planner) { p.FarSpread = min(p.FarSpread+0.25, 1) },
	func(p *trainer.Planner) { p.FarSpread = max(p.FarSpread-0.25, 0) },
	func(p *trainer.Planner) { p.Reluctance = 3*p.Reluctance + 1 },
}

// tunePlanner moves the planner's settings for as long as that clearly lowers its cost on some rows.
func (s *setup) tunePlanner(ctx context.Context, window simulate.Window) {
	tried := map[[3]float64]bool{}
	try := func(settings trainer.Planner) (cost quarters, fresh bool) {
		key := [3]float64{settings.Caution, settings.FarSpread, settings.Reluctance}
		if tried[key] || ctx.Err() != nil {
			return cost, false
		}
		tried[key] = true
		spec := s.spec
		spec.Planner = &settings
		policy, _ := trainer.NewPlanningPolicy(spec, s.foresight.tuned.All, nil, nil) // the moves stay within range
		return quartersOf(s.world, window, s.onEarlierRows(policy)), true
	}
	best := *s.spec.Planner
	least, _ := try(best)
	for i := 0; i < len(plannerMoves); i++ {
		moved := best
		plannerMoves[i](&moved)
		if cost, fresh := try(moved); fresh && cost.clearlyUnder(least) {
			best, least = moved, cost
			i-- // the same move is tried again
		}
	}
	s.spec.Planner = &best
}
