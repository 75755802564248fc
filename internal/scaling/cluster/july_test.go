package cluster

import (
	"math"
	"testing"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/testkit"
)

// resizeTerms are a resize's drag before its size shows, and a growth's afterwards. Rows are five seconds apart.
type resizeTerms struct {
	dragRows, settleRows int
	drag, settleDrag     float64
}

// miss is the model's mean error on a run with resizes.
func (terms resizeTerms) miss(model *Model, run []Recording) (mean float64) {
	for i, r := range run {
		capacity := model.CapacityFor(r)
		switch {
		case run[max(i-terms.settleRows, 0)].Nodes < r.Nodes:
			capacity *= 1 - terms.settleDrag
		case run[min(i+terms.dragRows, len(run)-1)].Nodes != r.Nodes:
			capacity *= 1 - terms.drag
		}
		mean += math.Abs(model.Throughput(r.Load, capacity)/r.Throughput-1) / float64(len(run))
	}
	return mean
}

func bestTerms(model *Model, run []Recording) (best resizeTerms) {
	least := best.miss(model, run)
	for _, rows := range [][2]int{{12, 12}, {24, 24}, {48, 24}, {24, 60}, {60, 60}} {
		for _, drag := range []float64{0, 0.15, 0.3, 0.45} {
			for _, settleDrag := range []float64{0, 0.1, 0.2, 0.35} {
				terms := resizeTerms{rows[0], rows[1], drag, settleDrag}
				if miss := terms.miss(model, run); miss < least {
					best, least = terms, miss
				}
			}
		}
	}
	return best
}

// What July's run loses is no matter of capacity, so no term of a resize can account for it.
func TestRealCassandraUnderResizes(t *testing.T) {
	read := func(name string) []Recording {
		path := testkit.Shared(t, "traces/cassandra/"+name+".parquet")
		return testkit.Must(Read(dataset.Source{Path: path}, time.Time{}))
	}
	model, july := &testkit.Must(FitModel(read("sweep-may"))).Model, read("run-july")
	first := july[:len(july)/3]
	plain, early, hindsight := resizeTerms{}, bestTerms(model, first), bestTerms(model, july)
	t.Logf("first cycle: %.3f, and %.3f with %+v", plain.miss(model, first), early.miss(model, first), early)
	t.Logf("whole run: %.3f, %.3f with those, and %.3f with %+v",
		plain.miss(model, july), early.miss(model, july), hindsight.miss(model, july), hindsight)

	last := july[len(july)-1]
	busy, lost := last.Load/model.CapacityFor(last), 1-last.Throughput/last.Load
	t.Logf("at its end the ring is %.2f busy, and loses %.3f of its load", busy, lost)
	if plain.miss(model, first) > 0.04 || busy > 0.25 || lost < 0.15 {
		t.Error("the model misses the first cycle, or the later ones for another cause")
	}
}
