package scalejob

import (
	"context"

	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
)

const (
	// reluctancesTried reach from a few steps of one node to about fifty.
	reluctancesTried = 7
	// worthOfCalm is the share of the cost that fewer resizes may add, where they move data and have no price.
	worthOfCalm = 0.015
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
// Where resizes move data and have no price, it then takes the fewest resizes that cost little more.
func (s *setup) tunePlanner(ctx context.Context, window simulate.Window, movesData bool) {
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
	if movesData && (s.spec.Prices.Resize == 0 || s.spec.Resize.MostPerDay > 0) {
		calmer := best
		for range reluctancesTried {
			calmer.Reluctance = 1.5*calmer.Reluctance + 1
			cost, fresh := try(calmer)
			if fresh && cost.sum() <= (1+worthOfCalm)*least.sum() {
				best = calmer
				if cost.sum() < least.sum() {
					least = cost
				}
			}
		}
	}
	s.spec.Planner = &best
}
