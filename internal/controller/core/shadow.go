package core

import (
	"cmp"
	"math"

	"github.com/tideline/tideline/internal/table"
	"github.com/tideline/tideline/runtime/trainer"
)

// twin is an acting core in charge of a simulated cluster. The recommendations of the core
// that it shadows start from the real size, and so cannot show where the policy would have led.
type twin struct {
	core  *Core
	model model
	judge judge
}

func newTwin(settings Settings) *twin {
	settings.Acting = true
	return &twin{core: New(settings), judge: judge{speed: 1}}
}

// use carries the simulated cluster's own past over to a new policy. Only at start is there none but the real one's.
func (t *twin) use(p *Policy, history *History, forecast func() *trainer.Bands) {
	own, err := t.core.History()
	if history != nil && own != nil && err == nil {
		history = own
	}
	_ = t.core.Use(p.borrowing(forecast), history) // the real core reports the same error
	t.judge.speed = 1                              // it was a share of the last policy's capacity
}

// borrowing returns a planning policy that takes its forecasts from the real core, which sees the same load.
// It then needs only the week that a calendar looks back on, which nearly halves the memory of shadow mode.
func (p *Policy) borrowing(forecast func() *trainer.Bands) *Policy {
	if p.Spec.Planner == nil || p.Spec.Forecast == nil {
		return p
	}
	const week = 7
	spec, cycles := p.Spec, *p.Spec.Forecast
	cycles.Days, cycles.Weeks = min(cycles.Days, week), 0
	spec.Forecast = &cycles
	shorter, err := p.runtime.WithSpec(spec)
	if err != nil {
		return p
	}
	borrowing := *p
	borrowing.runtime = shorter.Replaying(func(int64) *trainer.Bands { return forecast() })
	return &borrowing
}

func (t *twin) step(actual *situation) *Comparison {
	in, p := actual.in, actual.policy
	in.Row = p.demand(in.Row)
	nodes := cmp.Or(t.model.cluster.Size().Nodes, t.judge.totals.Policy.Nodes, actual.size.Nodes)
	if nodes == 0 {
		t.core.Recall([]Row{in.Row})
		return nil
	}
	t.model.advance(p, in.Row.Time, nodes)
	scored := p.Usable(in.Row) && !actual.counter && actual.size.Nodes > 0
	if scored {
		outcome := t.judge.score(actual, t.model.cluster.Size())
		showSimulated(in.Row.Values, actual, outcome)
	}
	in.Target = t.model.reading()
	in.Leading = true
	order := t.core.Step(in).Order
	if order != nil {
		t.core.Sent(in.Now, order.Key, Applied)
		nodes = order.To
	}
	// A resize that ends with this row must be seen to end before the next.
	t.model.advance(p, in.Row.Time.Add(p.Spec.Step), nodes)
	t.core.Look(in.Now, *t.model.reading())
	t.core.Events()
	if !scored {
		return nil
	}
	totals := t.judge.totals
	return &totals
}

// showSimulated adds what the monitor would have said of the simulated cluster, and nothing that it does not monitor.
func showSimulated(values map[string]float64, actual *situation, outcome trainer.Outcome) {
	row := actual.in.Row
	if actual.policy.Spec.LoadIsCPU {
		values[table.CPU] = outcome.Throughput / actual.policy.Scale
	} else if !math.IsNaN(row.Value(table.Throughput)) {
		values[table.Throughput] = outcome.Throughput / actual.policy.Scale
	}
	if actual.seen.Utilisation > 0 {
		values[UtilisationColumn] = min(outcome.Utilisation(), 1)
	}
	if actual.seen.LatencyMS > 0 {
		values[row.latencyColumn()] = outcome.LatencyMS
	}
}

// demand returns a row without what only describes the real cluster.
func (p *Policy) demand(row Row) Row {
	values := map[string]float64{table.Load: row.Value(table.Load)}
	for _, column := range p.Columns() {
		values[column] = row.Value(column)
	}
	return Row{Time: row.Time, Values: values, Late: row.Late}
}

func (p *Policy) demands(rows []Row) []Row {
	demands := make([]Row, len(rows))
	for i, row := range rows {
		demands[i] = p.demand(row)
	}
	return demands
}
