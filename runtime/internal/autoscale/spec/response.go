package spec

import (
	"errors"
	"fmt"
	"math"
	"sort"

	"github.com/tideline/tideline/runtime/internal/autoscale/portable"
)

// Capacity is the load that a cluster can serve, by the Universal Scalability Law.
type Capacity struct {
	PerNode    float64 `json:"per_node"`
	Contention float64 `json:"contention"`
	Coherence  float64 `json:"coherence"`
}

// Of returns the capacity of a number of nodes, before any metric's effect.
func (c Capacity) Of(nodes int) float64 {
	n := float64(nodes)
	if c.Contention == 0 && c.Coherence == 0 {
		return float64(c.PerNode * n)
	}
	return c.PerNode * n / (1 + float64(c.Contention*(n-1)) + float64(c.Coherence*n*(n-1)))
}

// CapacityFactor returns what capacity is multiplied by, given a value for each of metrics.
func CapacityFactor(metrics []Metric, values []float64) float64 {
	const least = 0.01
	factor := 1.0
	for i := range metrics {
		factor += metrics[i].Effect.At(values[i])
	}
	return max(factor, least)
}

// HasCapacity is false for a policy from logs whose job stated none.
func (s *Spec) HasCapacity() bool { return s.Logs == nil || s.Capacity != Capacity{} }

// Saturates reports whether a signal shows that a capacity is all in use.
func (s *Spec) Saturates(signal, capacity float64) bool {
	if !s.HasCapacity() {
		return signal >= capacity
	}
	return signal >= s.Saturation*capacity
}

// Response is how a cluster answers a load.
type Response struct {
	// Sharpness is p in throughput = load / (1 + utilisation^p)^(1/p), a soft minimum
	// of load and capacity. 0 stands for the hard minimum.
	Sharpness float64 `json:"sharpness,omitempty"`
	// Latency lists (load over capacity, milliseconds). It is empty where none was recorded.
	Latency Curve `json:"latency,omitempty"`
	// SlowChance lists (load over capacity, the chance that a step breaks a limit of the job's objective).
	SlowChance Curve `json:"slow_chance,omitempty"`
	// Idle is the utilisation of a node without load. Capacity is what the rest of the node serves.
	Idle float64 `json:"idle,omitempty"`
}

// Working returns the share of the capacity that is in use at a utilisation.
func (r *Response) Working(utilisation float64) float64 { return (utilisation - r.Idle) / (1 - r.Idle) }

// Throughput returns what a capacity serves of a load.
func (r *Response) Throughput(load, capacity float64) float64 {
	low, high := min(load, capacity), max(load, capacity)
	if r.Sharpness == 0 || low == 0 {
		return low
	}
	// The planner decides by this, so it must be the same to the bit everywhere.
	const largestPower = 700
	power := portable.Exp(min(r.Sharpness*portable.Log(min(high/low, math.MaxFloat32)), largestPower))
	return low / portable.Exp(min(max(portable.Log(1+1/power), 0)/r.Sharpness, largestPower))
}

// LatencyMS returns the mean latency under a load.
func (r *Response) LatencyMS(load, capacity float64) float64 { return r.Latency.At(load / capacity) }

// Prices are the job's, for one step. They are all 0 where the file does not say.
type Prices struct {
	Unserved float64 `json:"unserved"` // of one unit of load
	Node     float64 `json:"node"`
	Latency  float64 `json:"latency,omitempty"` // of a millisecond
	// SlowRow is the price of a step whose latency is above SlowMS, or that is slow by the response's chance.
	SlowRow float64 `json:"slow_row,omitempty"`
	SlowMS  float64 `json:"slow_ms,omitempty"`
	Resize  float64 `json:"resize,omitempty"` // of each one, whatever its length
}

// Outcome is what one step gave.
type Outcome struct {
	Load, Capacity, Throughput, LatencyMS float64
	Idle                                  float64 // the response's
	Slow                                  float64 // the chance that the step was
	Cost                                  float64
}

// Utilisation is the busy share of the serving nodes.
func (o *Outcome) Utilisation() float64 { return o.Idle + (1-o.Idle)*o.Throughput/o.Capacity }

// Serve returns what a cluster of a size makes of a load, with its capacity multiplied by a factor.
func (s *Spec) Serve(load float64, size Size, factor float64) Outcome {
	capacity := s.Capacity.Of(size.Serving) * factor
	switch {
	case size.Settling:
		capacity *= 1 - s.Resize.SettleDrag
	case size.Resizing:
		capacity *= 1 - s.Resize.Drag
	}
	outcome := s.Prices.Of(s.Answer(load, capacity), size.Billed)
	if size.Began {
		outcome.Cost += s.Prices.Resize
	}
	return outcome
}

// Answer returns what a capacity makes of a load, before any price.
func (s *Spec) Answer(load, capacity float64) Outcome {
	return Outcome{
		Load: load, Capacity: capacity, Idle: s.Response.Idle, Slow: s.Response.SlowChance.At(load / capacity),
		Throughput: s.Response.Throughput(load, capacity), LatencyMS: s.Response.LatencyMS(load, capacity),
	}
}

// Of fills in the cost of an outcome, for which some nodes were billed.
func (p *Prices) Of(o Outcome, billed int) Outcome {
	o.Cost = float64(p.Unserved*(o.Load-o.Throughput)) + float64(p.Node*float64(billed)) +
		float64(p.Latency*o.LatencyMS)
	if p.SlowMS > 0 && o.LatencyMS > p.SlowMS {
		o.Slow = 1
	}
	o.Cost += float64(p.SlowRow * o.Slow)
	return o
}

// Curve lists points (x, y) with x ascending.
type Curve [][2]float64

// At is linear between the points and flat beyond them. An empty curve is 0.
func (points Curve) At(x float64) float64 {
	last := len(points) - 1
	switch {
	case last < 0:
		return 0
	case !(x > points[0][0]):
		return points[0][1]
	case x >= points[last][0]:
		return points[last][1]
	}
	i := sort.Search(last, func(i int) bool { return points[i][0] > x })
	left, right := points[i-1], points[i]
	return left[1] + (right[1]-left[1])*(x-left[0])/(right[0]-left[0])
}

func (points Curve) ascending() bool {
	return ascending(points, func(point [2]float64) float64 { return point[0] })
}

func (s *Spec) validateResponse() error {
	c, p := s.Capacity, s.Prices
	sound := positive(c.Of(1)) && positive(c.Of(MostNodes)) && min(c.Contention, c.Coherence) >= 0
	switch {
	case s.HasCapacity() && (!sound || !positive(s.Saturation)):
		return errors.New("the capacity is not positive")
	case !(s.Response.Sharpness >= 0) || !s.Response.Latency.ascending(),
		!(s.Response.Idle >= 0 && s.Response.Idle < 1) || !s.Response.SlowChance.ascending():
		return errors.New("the cluster's response is out of range")
	case s.Headroom != 0 && !positive(s.Headroom):
		return errors.New("the headroom is not positive")
	case !(min(p.Unserved, p.Node, p.Latency, p.SlowRow, p.SlowMS, p.Resize) >= 0):
		return errors.New("a price is negative")
	}
	for _, metric := range s.Metrics {
		if !metric.Effect.ascending() {
			return fmt.Errorf("the effect of %s is out of order", metric.Name)
		}
	}
	return nil
}
