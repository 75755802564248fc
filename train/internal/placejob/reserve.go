package placejob

import (
	"context"
	"slices"

	"github.com/tideline/tideline/internal/placement/schedulers"
	"github.com/tideline/tideline/internal/placement/tenancy"
	"github.com/tideline/tideline/internal/store/checkpoint"
	"github.com/tideline/tideline/internal/table"
	"github.com/tideline/tideline/runtime/placement"
	"github.com/tideline/tideline/runtime/trainer"
)

// reserves are tried in this order. The first spreads VMs until room is nearly gone, and the last packs them early.
var reserves = []float64{0, 0.125, 0.5, 2}

const (
	// Up to this many earlier rows are replayed whole, since room is stranded slowly.
	wholeReplay = 200_000
	// leastPressure is how much fuller than ever before the data center must be able to get.
	leastPressure = 1.1
	// sameElasticity is a difference that is not worth a smaller reserve, or a network.
	sameElasticity = 0.002
)

// makeForecast describes the demand of the earlier rows, and chooses how much room to keep for it.
func (p *problem) makeForecast(ctx context.Context, checkpoints *checkpoint.Folder) error {
	if p.forecast != nil {
		return nil
	}
	forecast := &trainer.TenantForecast{Shapes: p.earlier.Shapes(p.setting.Nodes)}
	var saved struct{ Reserve float64 }
	found, err := checkpoints.Load("reserve", &saved, nil)
	if err == nil && !found {
		p.run.Log.Say("replaying the earlier rows to see how much room must be kept")
		saved.Reserve, err = p.chooseReserve(ctx, forecast.Shapes)
		if err != nil {
			return p.blame(err)
		}
		err = checkpoints.Save("reserve", &saved, nil)
	}
	forecast.Reserve, p.forecast = saved.Reserve, forecast
	return err
}

// chooseReserve takes the most elastic of the reserves that refuse the fewest VMs. Refusals are rare until a data
// center is full, and it may get fuller than it has been. So on fewer machines it must also do as well as any rule.
func (p *problem) chooseReserve(ctx context.Context, shapes []trainer.Shape) (float64, error) {
	trial := tenancy.Trial{Setting: p.withoutMigrations(), Trace: p.earlier, ScoreFrom: p.validFrom()}
	if len(trial.Trace) > wholeReplay {
		trial.Trace = p.heldOut()
	}
	searches := make([]placement.Method, len(reserves))
	for i, reserve := range reserves {
		searches[i] = trainer.Search{Forecast: &trainer.TenantForecast{Shapes: shapes, Reserve: reserve}}
	}
	scores, err := trial.Run(ctx, p.run.Threads, searches...)
	if err != nil {
		return 0, err
	}
	var serving []int
	for i, score := range scores {
		if score.Refused() == fewestRefused(scores) {
			serving = append(serving, i)
		}
	}
	trial.Setting.Nodes = withFewerMachines(trial.Setting.Nodes, p.pressure())
	for k, i := range serving[:len(serving)-1] {
		if scores[serving[k+1]].MeanElasticity > scores[i].MeanElasticity-sameElasticity {
			continue // the next keeps more room for nothing
		}
		holds, err := p.holdsUp(ctx, trial, searches[i])
		if holds || err != nil {
			return reserves[i], err
		}
	}
	return reserves[serving[len(serving)-1]], nil
}

func fewestRefused(scores []tenancy.Score) int {
	return slices.MinFunc(scores, func(a, b tenancy.Score) int { return a.Refused() - b.Refused() }).Refused()
}

// holdsUp reports whether a search refuses no more VMs in a trial than every simple rule.
func (p *problem) holdsUp(ctx context.Context, trial tenancy.Trial, search placement.Method) (bool, error) {
	own, err := trial.Run(ctx, 1, search)
	if err != nil || own[0].Refused() == 0 {
		return err == nil, err
	}
	var rules []placement.Method
	for _, rule := range schedulers.All(trial.Setting.Nodes, 1) {
		rules = append(rules, rule.Rule)
	}
	rivals, err := trial.Run(ctx, p.run.Threads, rules...)
	return err == nil && own[0].Refused() <= fewestRefused(rivals), err
}

// pressure is by how much the peak may yet rise: as much as it did into the validation window, and a tenth at least.
func (p *problem) pressure() float64 {
	const most = 2
	cores := func(vm table.VM) float64 { return vm.Cores }
	before := p.trace.Window(p.trace.First(), p.validFrom()).Peak(cores)
	return min(max(p.earlier.Peak(cores)/max(before, 1), leastPressure), most)
}

// withFewerMachines drains machines at even intervals, so that the rest must carry so many times their load.
func withFewerMachines(nodes []placement.Node, pressure float64) []placement.Node {
	nodes = slices.Clone(nodes)
	owed := 0.0
	for i := range nodes {
		if nodes[i].Cores > 0 {
			owed += 1 - 1/pressure
		}
		if owed >= 1 {
			nodes[i].Drained = true
			owed--
		}
	}
	return nodes
}
