// Package policytest makes policies whose choices the controller's tests can work out by hand.
package policytest

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tideline/tideline/export"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/scaling"
)

// Spec wants a node for each 50 of load. A node serves 100, and the size moves by up to 2 within 2 to 20.
func Spec(step time.Duration) scaling.Spec {
	return scaling.Spec{
		Step: step, MinNodes: 2, MaxNodes: 20, InitialNodes: 12, MultipleOf: 1, Actions: []int{-2, -1, 0, 1, 2}, MaxGapSteps: 15,
		Capacity: scaling.Capacity{PerNode: 100}, Saturation: 1, Rule: scaling.Rule{Target: 0.5}, Covered: scaling.Range{Min: 40, Max: 2000},
	}
}

// File returns the rule of a spec, as if a job had made it. The job is JSON, or empty.
func File(spec scaling.Spec, job string) *policy.File {
	return freeze(testkit.Must(scaling.New(spec, nil, nil)), job)
}

// FromLogs returns a policy that knows neither load nor capacity, and always takes the spec's largest shrink.
func FromLogs(spec scaling.Spec) *policy.File {
	actions := len(spec.Actions)
	spec.Capacity, spec.Saturation, spec.Covered = scaling.Capacity{}, 0, scaling.Range{}
	spec.Logs = &scaling.Logs{Margins: []float32{0}, MinCount: 1, FollowGrowth: 1, Regions: []scaling.Region{
		{Low: []float32{0}, High: []float32{100}, Taken: slices.Repeat([]int{9}, actions)},
	}}
	layer := policy.Layer{Weights: make([]float32, actions), Bias: append([]float32{1}, make([]float32, actions-1)...)}
	network := testkit.Must(policy.NewNetwork([]float32{0}, []float32{1}, []policy.Layer{layer}))
	return freeze(testkit.Must(scaling.New(spec, []string{"nodes"}, network)), "")
}

func freeze(p *scaling.Policy, job string) *policy.File {
	sample := scaling.Observation{Time: time.Unix(1_800_000_000, 0), Load: 400, Nodes: p.Spec().InitialNodes}
	return testkit.Must(p.File([]scaling.Observation{sample}, policy.Provenance{Name: "orders", Job: json.RawMessage(job)}))
}

// Bytes is File, encoded.
func Bytes(spec scaling.Spec, job string) []byte { return testkit.Must(export.Encode(File(spec, job))) }
