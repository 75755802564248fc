package train_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/runtime/scaling"
)

func TestTheNetworkLearnsWhatAFeatureForetellsAndThePlannerMisses(t *testing.T) {
	// Sales come at random, and more than double the load. The calendar tells of each an hour ahead.
	demand, random := generatedDemand(), rand.New(rand.NewPCG(1, 1))
	loads, calendar := make([]float64, len(demand.Times)), make([]float64, len(demand.Times))
	for row, untilSale := 0, 20; row < len(loads); row, untilSale = row+1, untilSale-1 {
		if untilSale == -4 {
			untilSale = 12 + random.IntN(30)
		}
		loads[row] = 2500
		if untilSale <= 0 {
			loads[row] = 6000
		}
		if untilSale <= 4 {
			calendar[row] = 1
		}
	}
	demand.Columns = map[string][]float64{dataset.Load: loads, "Sale": calendar}
	job := quickJob(t, demand)
	set := []string{"cluster.actions=[-4, -1, 0, 1, 4]", "demand.seasonal=false", "agent.hidden=", "agent.updates="}
	blind, told := runScaling(t, job, set...), runScaling(t, job, append(set, "demand.features=[Sale]")...)
	if with, without := told.Policies["learned"].Cost, blind.Policies["learned"].Cost; with > 0.85*without {
		t.Errorf("with the calendar it costs %v, and without it %v", with, without)
	}

	policy, now := testkit.Must(scaling.Load(told.policyPath)), time.Now()
	decide := func(metrics map[string]float64) scaling.Decision {
		scaler := policy.NewScaler()
		for ago := 10; ago > 0; ago-- {
			testkit.Check(scaler.Observe(scaling.Observation{
				Time:    now.Add(-time.Duration(ago) * quickStep),
				Load:    2500,
				Nodes:   3,
				Metrics: map[string]float64{"sale": 0},
			}))
		}
		return scaler.Decide(now, scaling.Observation{Time: now, Load: 2500, Nodes: 3, Metrics: metrics})
	}
	quiet, sale, untold := decide(map[string]float64{"sale": 0}), decide(map[string]float64{"sale": 1}), decide(nil)
	if sale.Change <= max(quiet.Change, 0) || untold.Reason != scaling.ReasonMissing {
		t.Errorf("on a quiet day %+v, before a sale %+v, without the calendar %+v", quiet, sale, untold)
	}
}
