package scalejob

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/dqn"
)

// member is one network of a population, before it is trained.
type member struct {
	setup    *setup
	seed     uint64
	segments []simulate.Window // the rows that it learns from
	// holdsOut marks a world's first member. It never sees the validation rows, so its cost there is a fair one.
	holdsOut bool
	states   int // of the setup's table that it learns from, if there is one
}

// forLearner scales the member's inputs as some random play finds them:
// to their ranges if they are raw, as in the paper, and otherwise to their spread.
func (m member) forLearner(raw bool) dqn.Member {
	const leastSpread = 0.1
	scaled := dqn.Member{Seed: m.seed, Table: m.setup.table, States: m.states}
	for i, column := range m.sampleInputs() {
		offset, spread := stat.MeanStdDev(column, nil)
		if raw {
			low, high := slices.Min(column), slices.Max(column)
			offset, spread = (low+high)/2, (high-low)/2
		}
		engineered := !raw && !strings.HasPrefix(m.setup.features[i], "metric:")
		constant := spread == 0 || spread < 1e-6*math.Abs(offset)
		if engineered || constant {
			spread = max(spread, leastSpread)
		}
		scaled.Offset = append(scaled.Offset, float32(offset))
		scaled.Scale = append(scaled.Scale, float32(1/spread))
	}
	return scaled
}

// sampleInputs returns a column for each feature.
func (m member) sampleInputs() [][]float64 {
	const states = 2000
	columns := make([][]float64, len(m.setup.features))
	add := func(inputs []float32) {
		for i, value := range inputs {
			columns[i] = append(columns[i], float64(value))
		}
	}
	if table := m.setup.table; table != nil {
		for i := range states {
			add(table.Inputs[i*m.states/states*len(columns):][:len(columns)])
		}
		return columns
	}
	unbranched := *m.setup
	unbranched.branches = 1
	x := newExplorer(newEnvironment(&unbranched, m.segments, 0))
	for range states {
		add(x.next(1).State)
	}
	return columns
}

// policy returns what a network of this setup would be in production. Without a planner the forecaster is nil.
func (s *setup) policy(network *trainer.Network) (*trainer.Policy, error) {
	return trainer.NewPlanningPolicy(s.spec, s.foresight.tuned.All, s.features, network)
}
