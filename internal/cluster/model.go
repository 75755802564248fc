// Package cluster models how a cluster answers a load at each size, and fits that to recordings.
package cluster

import (
	"math"

	"github.com/tideline/tideline/runtime/scaling"
)

// Model gives throughput and latency from load and capacity.
type Model struct {
	Capacity scaling.Capacity `json:"capacity"`
	// Sharpness is p in throughput = load / (1 + utilisation^p)^(1/p), a soft minimum
	// of load and capacity. 0 stands for the hard minimum.
	Sharpness float64 `json:"sharpness,omitempty"`
	// ReadShareEffect is the share of capacity gained at each read share.
	ReadShareEffect scaling.Curve `json:"read_share_effect,omitempty"`
	// Latency lists (utilisation, milliseconds), linear between. It is empty where none was recorded.
	Latency scaling.Curve `json:"latency,omitempty"`
}

// Stated returns the model of a cluster whose nodes each serve up to perNode.
func Stated(perNode float64) Model { return Model{Capacity: scaling.Capacity{PerNode: perNode}} }

// Throughput returns what a capacity serves of a load.
func (m *Model) Throughput(load, capacity float64) float64 {
	low, high := min(load, capacity), max(load, capacity)
	if m.Sharpness == 0 || low == 0 {
		return low
	}
	return low * math.Exp(-math.Log1p(math.Exp(m.Sharpness*math.Log(low/high)))/m.Sharpness)
}

// LatencyMS returns the mean latency under a load.
func (m *Model) LatencyMS(load, capacity float64) float64 {
	return m.Latency.At(load / capacity)
}

// Saturation returns the utilisation from which a cluster counts as saturated:
// that at which the load equals the capacity, as the signal shows it.
func (m *Model) Saturation(served bool) float64 {
	const measurementSlack = 0.99
	if served {
		return min(m.Throughput(1, 1), measurementSlack)
	}
	return 1
}
