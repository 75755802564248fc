package core

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/simulate"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/scaling"
)

// Policy is a scaling policy, with what its job says of units, resizes and prices.
type Policy struct {
	Version   string
	DataUntil time.Time // zero if not known
	Spec      scaling.Spec
	// Signal is the column that the policy takes for its load, and Scale what its job multiplied that by.
	// A policy that learned from logs may have none.
	Signal string
	Scale  float64

	runtime *scaling.Policy
	world   simulate.World // without rows
}

// NewPolicy checks a file as the runtime does.
func NewPolicy(file *policy.File) (*Policy, error) {
	runtime, err := scaling.FromFile(file)
	if err != nil {
		return nil, err
	}
	var trained struct {
		Demand  struct{ Scale float64 }
		Cluster struct {
			Boot, Drain, Resize string
			Drag                float64 `json:"resize_drag"`
		}
		Reward job.Reward
	}
	if len(file.Provenance.Job) > 0 {
		if err := json.Unmarshal(file.Provenance.Job, &trained); err != nil {
			return nil, fmt.Errorf("%w: its job: %w", policy.ErrInvalid, err)
		}
	}
	p := &Policy{Spec: runtime.Spec(), Signal: dataset.Load, Scale: 1, runtime: runtime}
	if p.Spec.Logs != nil {
		p.Signal = strings.ToLower(p.Spec.Logs.Signal)
	} else if p.Spec.Served {
		p.Signal = dataset.Throughput
	}
	if trained.Demand.Scale > 0 {
		p.Scale = trained.Demand.Scale
	}
	steps := func(text string) int {
		duration, _ := job.ParseDuration(text) // a job that names none resizes at once
		return max(duration.Steps(job.Duration(p.Spec.Step)), 0)
	}
	p.world = simulate.World{
		Scale: p.Scale, Spec: p.Spec, Prices: trained.Reward, Drag: trained.Cluster.Drag,
		BootSteps: steps(trained.Cluster.Boot), DrainSteps: steps(trained.Cluster.Drain), Serial: trained.Cluster.Resize == "serial",
	}
	return p, nil
}

// Columns returns those that the policy needs.
func (p *Policy) Columns() (columns []string) {
	if p.Signal != "" {
		columns = append(columns, p.Signal)
	}
	for _, metric := range p.Spec.Metrics {
		columns = append(columns, strings.ToLower(metric.Name))
	}
	return slices.Compact(slices.Sorted(slices.Values(columns)))
}

// Usable reports whether a row has a number for each of the policy's columns.
func (p *Policy) Usable(row Row) bool {
	return !(row.Value(p.Signal) < 0) && !slices.ContainsFunc(p.Columns(), func(column string) bool { return !finite(row.Value(column)) })
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// HistorySteps returns how far back the policy looks.
func (p *Policy) HistorySteps() int {
	// The runtime's longest mean, and the most that it keeps of any cycle.
	const recent, most, day = 256, 60_000, 24 * time.Hour
	steps := max(recent, p.Spec.Rule.WindowSteps)
	if f := p.Spec.Forecast; f != nil {
		for length, count := range map[time.Duration]int{day: f.Days, 7 * day: f.Weeks} {
			period := int(length / p.Spec.Step)
			steps = max(steps, period*min(count, most/period)+recent)
		}
	}
	return steps
}

func (p *Policy) observe(row Row, nodes int, resizing bool) scaling.Observation {
	o := scaling.Observation{Time: row.Time, Load: p.Scale * row.Value(p.Signal), Nodes: nodes, Resizing: resizing}
	if len(p.Spec.Metrics) > 0 {
		o.Metrics = map[string]float64{}
	}
	for _, metric := range p.Spec.Metrics {
		o.Metrics[metric.Name] = row.Value(strings.ToLower(metric.Name))
	}
	return o
}

// capacityFactor returns the effect of a row's metrics.
func (p *Policy) capacityFactor(row Row) float64 {
	values := make([]float64, len(p.Spec.Metrics))
	for i, metric := range p.Spec.Metrics {
		values[i] = row.Value(strings.ToLower(metric.Name))
	}
	return scaling.CapacityFactor(p.Spec.Metrics, values)
}

func (p *Policy) roundUp(nodes int) int   { return p.roundDown(nodes + p.Spec.MultipleOf - 1) }
func (p *Policy) roundDown(nodes int) int { return nodes / p.Spec.MultipleOf * p.Spec.MultipleOf }

// Check refuses a policy that cannot run under these settings, and warns where they differ from those it was scored with.
func (s Settings) Check(p *Policy) (warnings []string, err error) {
	for _, column := range p.Columns() {
		if !slices.Contains(s.Columns, column) {
			return nil, fmt.Errorf("the policy needs the column %q, and the monitor gives only %s", column, strings.Join(s.Columns, ", "))
		}
	}
	if s.Ceiling > 0 && p.roundUp(max(s.Floor, 1)) > s.Ceiling {
		return nil, fmt.Errorf("the policy's sizes are multiples of %d, and none lies between limits.floor and limits.ceiling", p.Spec.MultipleOf)
	}
	if s.Floor > 0 && s.Floor != p.Spec.MinNodes {
		warnings = append(warnings, fmt.Sprintf("limits.floor is %d, but the policy was trained and scored with min_nodes %d; the higher one holds.", s.Floor, p.Spec.MinNodes))
	}
	if s.Ceiling > 0 && s.Ceiling != p.Spec.MaxNodes {
		warnings = append(warnings, fmt.Sprintf("limits.ceiling is %d, but the policy was trained and scored with max_nodes %d; the lower one holds.", s.Ceiling, p.Spec.MaxNodes))
	}
	return warnings, nil
}
