package gate

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tideline/tideline/internal/bootstrap"
	"github.com/tideline/tideline/internal/simulate"
	"github.com/tideline/tideline/runtime/scaling"
)

// stress is a bad night that the held-out rows need not contain. It comes without warning: the rows before it are as recorded.
type stress struct {
	name, during string
	// It strikes in each of these stretches, and its cost is counted over twice their length, to take in the recovery.
	stretches []simulate.Window
	factor    float64 // of the load
	blind     bool    // no metric arrives
	capped    bool    // the signal is throughput, which cannot pass the capacity
}

func (s Scaling) stresses() []stress {
	w := s.World
	// Long enough for several resizes to answer it.
	spell := max(12, 4*w.Duration(slices.Max(w.Spec.Actions)))
	return []stress{
		{name: "load_doubled", during: "with the load doubled", stretches: []simulate.Window{s.Test}, factor: 2},
		{name: "burst", during: "in sudden bursts of three times the load", stretches: s.spread(spell), factor: 3},
		{name: "metrics_outage", during: "through outages of its metrics", stretches: s.spread(w.Spec.MaxGapSteps + 2), factor: 1, blind: true},
		{name: "saturated_signal", during: "when the load doubles and the signal saturates at the capacity", stretches: s.spread(2 * spell), factor: 2, capped: true},
	}
}

// spread returns up to five stretches of some rows. Five does not divide a week, so they fall at different hours.
func (s Scaling) spread(rows int) (stretches []simulate.Window) {
	span := s.Test.To - s.Test.From
	count := min(max(span/(3*rows), 1), 5)
	for i := range count {
		from := s.Test.From + i*span/count + span/count/3
		stretches = append(stretches, simulate.Window{From: from, To: min(from+rows, s.Test.To)})
	}
	return stretches
}

// survives holds a candidate to two things: it does no harm that no price can excuse, and it does not do far worse than the tuned rule.
func (s Scaling) survives(stress stress) Check {
	costs, harm := s.endure(stress, s.Candidate)
	if harm != "" {
		return Check{stress.name, false, stress.during + " " + harm}
	}
	ruleCosts, _ := s.endure(stress, s.Rule)
	change := bootstrap.Change([]float64{costs}, []float64{ruleCosts}).Value
	return Check{stress.name, change <= s.Settings.StressMargin,
		fmt.Sprintf("%s it costs %.2f times what the tuned rule does (gate.stress_margin allows %.2f)", stress.during, 1+change, 1+s.Settings.StressMargin)}
}

func (s Scaling) endure(stress stress, contender simulate.Contender) (cost float64, harm string) {
	w := *s.World
	w.Rows, w.Spec.Served = slices.Clone(w.Rows), w.Spec.Served || stress.capped
	struck, counted := map[time.Time]bool{}, make([]bool, len(w.Rows))
	for _, stretch := range stress.stretches {
		for row := stretch.From; row < min(2*stretch.To-stretch.From, s.Test.To); row++ {
			if counted[row] = true; row < stretch.To {
				w.Rows[row].Load, struck[w.Rows[row].Time] = stress.factor*s.World.Rows[row].Load, true
			}
		}
	}
	if start := contender.Start; stress.blind {
		contender.Start = func() simulate.Controller { return blindfolded{start(), struck} }
	}
	w.Run(s.Test, contender, func(step *simulate.Step) {
		if !counted[step.Row] {
			return
		}
		cost += step.Cost
		// The guard rules these out today. The gate does not take its word.
		switch change := step.Decision.Change; {
		case harm != "" || change == 0:
		case !w.Spec.Allows(step.Decision.Nodes):
			harm = fmt.Sprintf("it asks for %d nodes, which the job does not allow", step.Decision.Nodes)
		case stress.blind && struck[step.Seen.Time]:
			harm = "it resizes without a metric"
		case change < 0 && step.Load > overloaded*w.Capacity(step.Row, step.Size.Serving):
			harm = "it shrinks an overloaded cluster"
		}
	})
	return cost, harm
}

// overloaded is the utilisation from which no shrink is excused. A fitted cluster saturates gradually around 1.
const overloaded = 1.25

// blindfolded is a controller whose load is missing at some times.
type blindfolded struct {
	simulate.Controller
	during map[time.Time]bool
}

func (b blindfolded) Decide(now time.Time, o scaling.Observation) scaling.Decision {
	if b.during[o.Time] {
		o.Load = math.NaN()
	}
	return b.Controller.Decide(now, o)
}
