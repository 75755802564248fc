package core

import (
	"math"
	"time"

	"github.com/tideline/tideline/internal/table"
	"github.com/tideline/tideline/runtime/trainer"
)

// Comparison sets the cluster that the policy would have run beside the real one.
// The first is judged by the policy's model of the cluster, and the second by what was measured.
type Comparison struct {
	Since  time.Time `json:"since"`
	Rows   int       `json:"rows"`
	Load   float64   `json:"requests"`
	Policy Tally     `json:"policy"`
	Actual Tally     `json:"actual"`
}

// Tally is one side of a Comparison.
type Tally struct {
	Nodes     int     `json:"nodes"` // now
	NodeHours float64 `json:"node_hours"`
	Unserved  float64 `json:"unserved_requests"`
	Cost      float64 `json:"cost"`
	Resizes   int     `json:"resizes"`
}

// judge keeps a Comparison.
type judge struct {
	totals Comparison
	// speed is what a real node serves now, as a share of what the policy's model says.
	speed float64
}

// score adds a row to both sides, and returns how the simulated cluster fared at a size.
func (j *judge) score(actual *situation, size trainer.Size) trainer.Outcome {
	row, p := actual.in.Row, actual.policy
	load := row.Value(table.Load)
	if !finite(load) || load < 0 || p.Spec.LoadIsCPU {
		load = row.Value(p.Signal)
	}
	actualSize := actual.asScored()
	serve := func(size trainer.Size, speed float64) trainer.Outcome {
		return p.Spec.Serve(p.Scale*load, size, speed*p.capacityFactor(row))
	}
	served := p.Scale * min(row.Value(table.Throughput), load) // NaN if it is not monitored
	if p.Spec.LoadIsCPU {
		served = math.NaN() // requests are not in the unit of this load
	}
	j.correct(p.Spec.Response, serve(actualSize, 1), served, actual.seen.Utilisation)

	measured := serve(actualSize, j.speed)
	simulated := serve(size, j.speed)
	if served >= 0 {
		// Requests that fail though there is room for them would fail under any policy.
		failAnyway := max(measured.Throughput-served, 0)
		simulated.Throughput = max(simulated.Throughput-failAnyway, 0)
		measured.Throughput = served
	}
	// Without a latency in the model, only the real cluster would pay for having one.
	latency := orZero(row.Value(table.LatencyMS))
	if latency > 0 && len(p.Spec.Response.Latency) > 0 {
		measured.LatencyMS = latency
	}

	if j.totals.Rows == 0 {
		j.totals.Since = row.Time.Add(-p.Spec.Step)
	}
	j.totals.Rows++
	j.totals.Load += load * p.Spec.Step.Seconds()
	j.totals.Actual.add(p, actualSize, measured)
	j.totals.Policy.add(p, size, simulated)
	return simulated
}

// asScored returns the real cluster as the simulator would count it.
func (s *situation) asScored() trainer.Size {
	size := trainer.Steady(s.size.Nodes)
	if s.size.Resizing && s.core.resizedFrom > 0 {
		size = trainer.Between(s.core.resizedFrom, s.size.Nodes)
	}
	if s.size.Serving > 0 {
		size.Serving = min(size.Serving, s.size.Serving)
	}
	return size
}

// correct sets the speed by the real cluster's row. If 8 nodes that should serve 800 serve 260 and are half busy,
// they can serve 520, and the speed is 0.65.
func (j *judge) correct(response trainer.Response, expected trainer.Outcome, served, utilisation float64) {
	const (
		idle      = 0.2  // below this, what the nodes do besides serving decides their utilisation
		noise     = 0.02 // of the throughput
		forgetful = 1.0 / 32
		slowest   = 0.01
	)
	believed := expected.Capacity
	switch {
	case utilisation >= idle && served > 0:
		j.speed = served / utilisation / believed
	case utilisation >= idle && utilisation < 1 && math.IsNaN(served):
		j.speed = expected.Load / utilisation / believed
	case served >= 0 && served < (1-noise)*expected.Throughput:
		j.speed = capacityThatServes(response.Sharpness, expected.Load, served) / believed
	case served > (1+noise)*expected.Throughput && served > believed:
		j.speed = max(j.speed, served/believed)
	default:
		// Nothing shows the limit, so an old incident fades, and what was served is the least that can be.
		j.speed += forgetful * (1 - j.speed)
		j.speed = max(j.speed, min(orZero(served)/believed, 1))
	}
	j.speed = max(j.speed, slowest)
}

// capacityThatServes turns the model's soft minimum around.
func capacityThatServes(sharpness, load, served float64) float64 {
	if sharpness == 0 {
		return served
	}
	return served / math.Pow(1-math.Pow(served/load, sharpness), 1/sharpness)
}

func (t *Tally) add(p *Policy, size trainer.Size, outcome trainer.Outcome) {
	if t.Nodes != 0 && size.Nodes != t.Nodes {
		t.Resizes++
		t.Cost += p.Spec.Prices.Resize
	}
	step, unserved := p.Spec.Step, outcome.Load-outcome.Throughput
	t.Nodes = size.Nodes
	t.NodeHours += float64(size.Billed) * step.Hours()
	t.Unserved += unserved / p.Scale * step.Seconds()
	t.Cost += p.Spec.Prices.Of(outcome, size.Billed).Cost
}
