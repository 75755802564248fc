package simulate

import (
	"time"

	"github.com/tideline/tideline/runtime/trainer"
)

// Controller decides as a trainer.Scaler does.
type Controller interface {
	Observe(trainer.Observation) error
	Decide(now time.Time, o trainer.Observation) trainer.Decision
}

// Decider is a controller that needs no warming up.
type Decider func(o trainer.Observation) (change int)

// Observe implements Controller.
func (Decider) Observe(trainer.Observation) error { return nil }

// Decide implements Controller.
func (d Decider) Decide(_ time.Time, o trainer.Observation) trainer.Decision {
	change := d(o)
	return trainer.Decision{Nodes: o.Nodes + change, Change: change}
}

// Contender is a way to run the cluster.
type Contender struct {
	// Start returns a controller without history. A run's watcher sees the decisions of the latest.
	Start func() Controller
	// History is how many rows before the window it is shown.
	History int
	// Before, unless nil, runs the cluster on those rows in its place. That matters only under a served signal.
	Before func() Controller
	// Unlimited frees it from the daily limit of resizes.
	Unlimited bool
}

// Running returns the contender that is a policy in the runtime.
func Running(policy *trainer.Policy) Contender {
	spec := policy.Spec()
	c := Contender{Start: func() Controller { return policy.NewScaler() }, History: spec.HistorySteps()}
	if spec.Planner != nil {
		// Planning weeks of rows that are not scored would take most of a job's time.
		c.Before = func() Controller { return policy.RuleAlone().NewScaler() }
	}
	return c
}

// Step is one row of a run.
type Step struct {
	Row  int
	Size trainer.Size
	trainer.Outcome
	Seen     trainer.Observation
	Decision trainer.Decision // made on seeing this row
}

// Totals sums a run's scored rows.
type Totals struct {
	Rows, NodeRows, Resizes           int
	SlowRows                          float64 // as expected, where a row is slow by chance
	Cost, Load, Throughput, LatencyMS float64
}

// Run plays a contender over a window. watch, unless nil, sees every row, the unscored first one too.
func (w *World) Run(window Window, contender Contender, watch func(*Step)) (totals Totals) {
	step := new(Step)
	for _, segment := range w.Segments(window) {
		controller := w.start(contender, segment.From)
		cluster := w.Spec.AtRest(w.Spec.InitialNodes)
		limit := dailyLimit{spec: &w.Spec}
		for row := segment.From; row < segment.To; row++ {
			step.Row = row
			step.Size = cluster.Size()
			step.Outcome = w.Serve(row, step.Size)
			step.Seen = w.Observe(row, step.Size, step.Outcome)
			step.Decision = controller.Decide(step.Seen.Time, step.Seen)
			if row > window.From {
				totals.add(step)
			}
			change := step.Decision.Change
			if change != 0 && !contender.Unlimited && !limit.allows(row, change) {
				change = 0
			}
			if row+1 < segment.To && w.Spec.Advance(&cluster, change) {
				totals.Resizes++
				limit.count(row, change)
			}
			if watch != nil {
				watch(step)
			}
		}
	}
	return totals
}

func (t *Totals) add(step *Step) {
	t.Rows++
	t.NodeRows += step.Size.Billed
	t.Cost += step.Cost
	t.Load += step.Load
	t.Throughput += step.Throughput
	t.LatencyMS += step.LatencyMS
	t.SlowRows += step.Slow
}

// start returns a controller that has seen the signal of the rows before a row, back to
// the last long gap. Under a served signal that is the throughput which it would have had itself.
func (w *World) start(contender Contender, row int) Controller {
	if contender.History == 0 {
		return contender.Start()
	}
	before := Window{w.RunStart(row, contender.History), row}
	history := make([]trainer.Observation, 0, before.To-before.From)
	if w.Spec.Served {
		earlier := Contender{Start: contender.Start}
		if contender.Before != nil {
			earlier.Start = contender.Before
		}
		w.Run(before, earlier, func(step *Step) { history = append(history, step.Seen) })
	} else {
		for row := before.From; row < before.To; row++ {
			history = append(history, w.Observe(row, trainer.Size{}, trainer.Outcome{Load: w.Scale * w.Rows[row].Load}))
		}
	}
	controller := contender.Start()
	for _, o := range history {
		// The history is of the signal alone: the cluster starts afresh.
		o.Nodes = 0
		o.Ready = 0
		o.Resizing = false
		o.Utilisation = 0
		_ = controller.Observe(o) // the rows are valid and in order
	}
	return controller
}

// RunStart returns the earliest row, at most limit back, from which no long gap leads up to row.
func (w *World) RunStart(row, limit int) int {
	from := row
	for from > max(row-limit, 0) && !w.Rows[from].Fresh {
		from--
	}
	return from
}
