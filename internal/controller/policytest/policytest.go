// Package policytest makes policies whose choices the controller's tests can work out by hand.
package policytest

import (
	"slices"
	"time"

	"github.com/tideline/tideline/export"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/trainer"
)

// Spec wants a node for each 50 of load. A node serves 100, and the size moves by up to 2 within 2 to 20.
func Spec(step time.Duration) trainer.Spec {
	return trainer.Spec{
		Step: step, MaxGapSteps: 15,
		MinNodes: 2, MaxNodes: 20, InitialNodes: 12, MultipleOf: 1, Actions: []int{-2, -1, 0, 1, 2},
		Capacity: trainer.Capacity{PerNode: 100}, Saturation: 1,
		Rule: trainer.Rule{Target: 0.5}, Covered: trainer.Range{Min: 40, Max: 2000},
	}
}

// Pods is Spec for a Deployment: it goes to any size up to 2000 at any step, and a pod boots for some steps.
func Pods(step time.Duration, bootSteps int) trainer.Spec {
	spec := Spec(step)
	spec.MaxNodes = 2000
	spec.Actions = nil
	spec.Resize = trainer.Resize{BootSteps: bootSteps, Overlap: true}
	spec.Covered.Max = 100_000
	return spec
}

// File returns the rule of a spec, as if the job orders had made it.
func File(spec trainer.Spec) *policy.File {
	return freeze(testkit.Must(trainer.NewPolicy(spec, nil, nil)))
}

// Planning returns a planner, whose forecaster spreads its quantiles evenly around the present load.
func Planning(spec trainer.Spec) *policy.File {
	spec.Forecast = &trainer.Forecast{Lead: spec.Lead(), Floor: 50, Days: 14, Weeks: 4}
	spec.Planner = &trainer.Planner{Floor: 50, Ends: spec.PlanEnds(), Caution: 1, FarSpread: 1, ValueUnit: 1}
	layer := trainer.Layer{Weights: make([]float32, trainer.ForecasterInputs*trainer.Quantiles)}
	for q := range trainer.Quantiles {
		layer.Bias = append(layer.Bias, float32(q-trainer.Median)/4)
	}
	forecaster := testkit.Must(trainer.NewForecaster([]trainer.Layer{layer}))
	return freeze(testkit.Must(trainer.NewPlanningPolicy(spec, forecaster, nil, nil)))
}

// FromLogs returns a policy that knows neither load nor capacity, and always takes the spec's largest shrink.
func FromLogs(spec trainer.Spec) *policy.File {
	actions := len(spec.Actions)
	spec.Capacity, spec.Saturation, spec.Covered = trainer.Capacity{}, 0, trainer.Range{}
	spec.Logs = &trainer.Logs{Margins: []float32{0}, MinCount: 1, FollowGrowth: 1, Regions: []trainer.Region{
		{Low: []float32{0}, High: []float32{100}, Taken: slices.Repeat([]int{9}, actions)},
	}}
	layer := trainer.Layer{Weights: make([]float32, actions), Bias: make([]float32, actions)}
	layer.Bias[0] = 1
	network := testkit.Must(trainer.NewNetwork([]float32{0}, []float32{1}, []trainer.Layer{layer}))
	return freeze(testkit.Must(trainer.NewPolicy(spec, []string{"nodes"}, network)))
}

func freeze(p *trainer.Policy) *policy.File {
	// The sample dates the policy, which must not grow old.
	sample := trainer.Observation{Time: time.Unix(4_000_000_000, 0), Load: 400, Nodes: p.Spec().InitialNodes}
	return testkit.Must(p.File([]trainer.Observation{sample}, policy.Provenance{Name: "orders"}))
}

// Bytes is File, encoded.
func Bytes(spec trainer.Spec) []byte { return testkit.Must(export.Encode(File(spec))) }
