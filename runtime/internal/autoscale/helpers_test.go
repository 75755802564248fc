package autoscale

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/reason"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
	"github.com/tideline/tideline/runtime/internal/network"
	"github.com/tideline/tideline/runtime/policy"
)

const testStep = 5 * time.Minute

var testStart = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

func at(step int) time.Time { return testStart.Add(time.Duration(step) * testStep) }

func testSpec() spec.Spec {
	return spec.Spec{
		Step: testStep, MinNodes: 2, MaxNodes: 20, InitialNodes: 8, MultipleOf: 1, Actions: []int{-2, -1, 0, 1, 4},
		MaxGapSteps: 3, Capacity: spec.Capacity{PerNode: 100}, Saturation: 0.99,
		Rule: spec.Rule{Target: 0.5, Tolerance: 0.1}, Covered: spec.Range{Min: 40, Max: 2000},
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var featureNames = strings.Fields(`nodes load saturated spare capacity_level pressure level_before_1 level_before_2
	mean_8 mean_64 movement_8 movement_64 history_depth pressure_ahead_1 pressure_ahead_2 pressure_ahead_3
	pressure_ahead_4 spare_ahead_1 spare_ahead_2 spare_ahead_3 spare_ahead_4`)

func parse(data []byte) (*Policy, error) {
	file, err := policy.Parse(data)
	if err != nil {
		return nil, err
	}
	return FromFile(file)
}

func load(path string) (*Policy, error) { return parse(must(os.ReadFile(path))) }

// preferring returns a policy whose network always values the actions as given.
func preferring(settings spec.Spec, values ...float32) *Policy {
	layer := network.Layer{Weights: make([]float32, len(values)), Bias: values}
	return must(New(settings, []string{"nodes"}, must(network.New([]float32{0}, []float32{1}, []network.Layer{layer})),
		nil))
}

// shrinker is a reckless policy, which only the guard restrains.
func shrinker(settings spec.Spec) *Policy { return preferring(settings, 5, 4, 3, 2, 1) }

// exactValues are multiples of a power of two, and so the same on every processor.
func exactValues(random *rand.Rand, count int, divisor float32) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(random.Int32N(2048)-1024) / 1024 / divisor
	}
	return values
}

func exactLayer(random *rand.Rand, inputs, width int) network.Layer {
	return network.Layer{Weights: exactValues(random, inputs*width, 4), Bias: exactValues(random, width, 4)}
}

// fullPolicy has random weights over every feature, and uses every part of a spec.
func fullPolicy(hidden ...int) *Policy {
	random := rand.New(rand.NewPCG(1, 1))
	settings := testSpec()
	settings.Capacity.Contention = 0.01
	settings.Capacity.Coherence = 0.0001
	settings.Rule.WindowSteps = 6
	settings.Rule.Horizons = 2
	settings.Metrics = []spec.Metric{
		{Name: "read_share", Covered: spec.Range{Min: 0.5, Max: 1}, Effect: spec.Curve{{0.5, -0.1}, {1, 0.1}}},
	}
	settings.Zone = []spec.Offset{{Seconds: 7200}, {From: at(1000).Unix(), Seconds: 10800}}
	weights := exactValues(random, spec.Depths*spec.Horizons*spec.Terms, 8)
	settings.Forecast = &spec.Forecast{Lead: 3, Floor: 50, Days: 14, Weeks: 4, Weights: weights}
	features := append(slices.Clone(featureNames), "metric:read_share")
	scale := exactValues(random, len(features), 1)
	scale[slices.Index(features, "load")] = 1.0 / 1024
	var layers []network.Layer
	inputs := len(features)
	for _, width := range append(hidden, len(settings.Actions)) {
		layers = append(layers, exactLayer(random, inputs, width))
		inputs = width
	}
	return must(New(settings, features, must(network.New(make([]float32, len(features)), scale, layers)), nil))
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

func expect(t *testing.T, got Decision, nodes int, code reason.Code) {
	t.Helper()
	if got.Nodes != nodes || got.Reason != code || got.Message == "" {
		t.Errorf("got %+v, want %d nodes for the reason %s", got, nodes, code)
	}
}
