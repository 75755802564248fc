package core

import (
	"maps"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/simulate"
)

// Comparison sets the cluster that the policy would have run beside the real one, since the controller started.
// Both are judged by the capacity and prices in the policy's file.
type Comparison struct {
	Since  time.Time `json:"since"`
	Rows   int       `json:"rows"`
	Load   float64   `json:"requests"`
	Policy Tally     `json:"policy"`
	Actual Tally     `json:"actual"`
}

// Tally is one side of a Comparison.
type Tally struct {
	Nodes     int     `json:"nodes"` // now
	NodeHours float64 `json:"node_hours"`
	Unserved  float64 `json:"unserved_requests"`
	Cost      float64 `json:"cost"`
	Resizes   int     `json:"resizes"`
}

// twin is an acting core in charge of a simulated cluster. The recommendations of the core
// that it shadows start from the real size, and so cannot show where the policy would have led.
type twin struct {
	*Core
	from, to int
	doneRow  time.Time // the last row of the latest resize
	totals   Comparison
}

func newTwin(settings Settings) *twin {
	settings.Acting = true
	return &twin{Core: New(settings)}
}

func (t *twin) step(actual *situation) *Comparison {
	in, step := actual.Input, t.policy.Spec.Step
	if t.to == 0 {
		t.from, t.to = actual.nodes, actual.nodes
	}
	if t.to == 0 {
		t.Recall([]Row{in.Row})
		return nil
	}
	size := simulate.Steady(t.to)
	if !in.Row.Time.After(t.doneRow) {
		size = simulate.Resizing(t.from, t.to)
	}
	in.Row.Values, in.Leading = maps.Clone(in.Row.Values), true
	delete(in.Row.Values, dataset.Nodes)
	scored := t.policy.Usable(in.Row) && !actual.counter && actual.nodes > 0
	if scored {
		in.Row.Values[dataset.Throughput] = t.score(actual, size) / t.policy.Scale
	}
	in.Target = t.read(in.Row.Time)
	if order := t.Step(in).Order; order != nil {
		t.Sent(in.Now, order.Key, Applied)
		t.from, t.to = order.From, order.To
		t.doneRow = in.Row.Time.Add(time.Duration(t.policy.world.ResizeSteps(t.to-t.from)) * step)
		t.Look(in.Now, *t.read(in.Row.Time))
	}
	t.Events()
	if !scored {
		return nil
	}
	totals := t.totals
	return &totals
}

// read returns the simulated cluster at the end of a row.
func (t *twin) read(row time.Time) *Reading {
	if row.Before(t.doneRow) {
		return &Reading{Wanted: t.to, Ready: min(t.from, t.to), Present: max(t.from, t.to)}
	}
	return &Reading{Wanted: t.to, Ready: t.to, Present: t.to}
}

// score adds a row to both sides, and returns what the simulated cluster served.
func (t *twin) score(actual *situation, size simulate.Size) (throughput float64) {
	row, world := actual.Row, t.policy.world
	load := row.Value(dataset.Load)
	if !finite(load) || load < 0 {
		load = row.Value(t.policy.Signal)
	}
	world.Rows = []simulate.Row{{Load: load, Factor: t.policy.capacityFactor(row)}}
	add := func(tally *Tally, size simulate.Size) simulate.Outcome {
		outcome := world.Serve(0, size)
		if t.totals.Rows > 0 && size.Nodes != tally.Nodes {
			tally.Resizes++
		}
		tally.Nodes = size.Nodes
		tally.NodeHours += float64(size.Billed) * world.Spec.Step.Hours()
		tally.Unserved += (outcome.Load - outcome.Throughput) / world.Scale * world.Spec.Step.Seconds()
		tally.Cost += outcome.Cost
		return outcome
	}
	actualSize := simulate.Steady(actual.nodes)
	if from := actual.change[0]; actual.resizing && from > 0 {
		actualSize = simulate.Resizing(from, actual.nodes)
	}
	add(&t.totals.Actual, actualSize)
	throughput = add(&t.totals.Policy, size).Throughput
	if t.totals.Rows++; t.totals.Rows == 1 {
		t.totals.Since = row.Time.Add(-world.Spec.Step)
	}
	t.totals.Load += load * world.Spec.Step.Seconds()
	return throughput
}
