package scaling

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tideline/tideline/runtime/policy"
)

const testStep = 5 * time.Minute

var testStart = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

func at(step int) time.Time { return testStart.Add(time.Duration(step) * testStep) }

func testSpec() Spec {
	return Spec{
		Step: testStep, MinNodes: 2, MaxNodes: 20, InitialNodes: 8, MultipleOf: 1, Actions: []int{-2, -1, 0, 1, 4},
		MaxGapSteps: 3, Capacity: Capacity{PerNode: 100}, Saturation: 0.99,
		Rule: Rule{Target: 0.5, Tolerance: 0.1}, Covered: Range{Min: 40, Max: 2000},
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// preferring returns a policy whose network always values the actions as given.
func preferring(spec Spec, values ...float32) *Policy {
	layer := policy.Layer{Weights: make([]float32, len(values)), Bias: values}
	return must(New(spec, []string{"nodes"}, must(policy.NewNetwork([]float32{0}, []float32{1}, []policy.Layer{layer}))))
}

// shrinker is a reckless policy, which only the guard restrains.
func shrinker(spec Spec) *Policy { return preferring(spec, 5, 4, 3, 2, 1) }

// exactValues are multiples of a power of two, and so the same on every processor.
func exactValues(random *rand.Rand, count int, divisor float32) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(random.Int32N(2048)-1024) / 1024 / divisor
	}
	return values
}

// fullPolicy has random weights over every feature, and uses every part of a spec.
func fullPolicy(hidden ...int) *Policy {
	random := rand.New(rand.NewPCG(1, 1))
	spec := testSpec()
	spec.Capacity.Contention, spec.Capacity.Coherence, spec.Rule.WindowSteps, spec.Rule.Horizons = 0.01, 0.0001, 6, 2
	spec.Metrics = []Metric{{Name: "read_share", Covered: Range{0.5, 1}, Effect: Curve{{0.5, -0.1}, {1, 0.1}}}}
	spec.Zone = []Offset{{0, 7200}, {at(1000).Unix(), 10800}}
	spec.Forecast = &Forecast{Lead: 3, Floor: 50, Days: 14, Weeks: 4, Weights: exactValues(random, depths*horizons*terms, 8)}
	features := append(featureNames[:len(featureNames):len(featureNames)], "metric:read_share")
	scale := exactValues(random, len(features), 1)
	scale[featureLoad] = 1.0 / 1024
	var layers []policy.Layer
	inputs := len(features)
	for _, width := range append(hidden, len(spec.Actions)) {
		layers, inputs = append(layers, policy.Layer{Weights: exactValues(random, inputs*width, 4), Bias: exactValues(random, width, 4)}), width
	}
	return must(New(spec, features, must(policy.NewNetwork(make([]float32, len(features)), scale, layers))))
}

// trace returns observations with a daily cycle, noise, resizes, and gaps short and long.
func trace(steps int) (observations []Observation) {
	random := rand.New(rand.NewPCG(2, 2))
	for step := 0; step < steps; step++ {
		if random.IntN(200) == 0 {
			step += random.IntN(8)
		}
		observations = append(observations, Observation{
			Time: at(step), Load: float64(200 + 4*max(step%288-144, 144-step%288) + random.IntN(100)),
			Nodes: 8 + step/7%5, Resizing: step%14 == 0,
			Metrics: map[string]float64{"read_share": float64(40+random.IntN(20)) / 64},
		})
	}
	return observations
}

// decide observes a load at a size, at the end of a step.
func decide(s *Scaler, step, nodes int, load float64) Decision {
	return s.Decide(at(step), Observation{Time: at(step), Nodes: nodes, Load: load})
}

func expect(t *testing.T, got Decision, nodes int, reason Reason) {
	t.Helper()
	if got.Nodes != nodes || got.Reason != reason || got.Message == "" {
		t.Errorf("got %+v, want %d nodes for the reason %s", got, nodes, reason)
	}
}
