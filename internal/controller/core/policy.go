package core

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/table"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/trainer"
)

// Policy is a scaling policy, with where it came from.
type Policy struct {
	Name      string // of its job
	Version   string
	DataUntil time.Time // the newest row behind it
	Promise   job.Objective
	Spec      trainer.Spec
	// Signal is the column that the policy takes for its load, and Scale what its job multiplied that by.
	// A policy that learned from logs may have none.
	Signal string
	Scale  float64

	runtime *trainer.Policy
}

// NewPolicy checks a file as the runtime does.
func NewPolicy(file *policy.File) (*Policy, error) {
	runtime, err := trainer.OpenPolicy(file)
	if err != nil {
		return nil, err
	}
	p := &Policy{Name: file.Provenance.Name, Spec: runtime.Spec(), Signal: table.Load, Scale: 1, runtime: runtime}
	switch {
	case p.Spec.Logs != nil:
		p.Signal = strings.ToLower(p.Spec.Logs.Signal)
	case p.Spec.LoadIsCPU:
		p.Signal = table.CPU
	case p.Spec.Served:
		p.Signal = table.Throughput
	}
	if p.Spec.LoadScale > 0 {
		p.Scale = p.Spec.LoadScale
	}
	var trained struct{ Objective job.Objective }
	_ = json.Unmarshal(file.Provenance.Job, &trained) // a file without a job promises nothing
	p.Promise, p.DataUntil = trained.Objective, newestSample(file)
	return p, nil
}

// newestSample returns the end of the rows that a policy learned from. A store knows better, since it has the test's.
func newestSample(file *policy.File) (newest time.Time) {
	var samples []struct{ Time time.Time }
	_ = json.Unmarshal(file.Samples, &samples) // the runtime has replayed them
	for _, sample := range samples {
		if sample.Time.After(newest) {
			newest = sample.Time
		}
	}
	return newest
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
	missing := func(column string) bool { return !finite(row.Value(column)) }
	return !(row.Value(p.Signal) < 0) && !slices.ContainsFunc(p.Columns(), missing)
}

// observeMeasured is for a row whose size is known, and so can show what a node serves.
func (p *Policy) observeMeasured(row Row, size trainer.Size) trainer.Observation {
	o := p.observe(row, size.Nodes)
	o.Resizing = size.Resizing
	if size.Serving == 0 {
		return o
	}
	if p.Spec.Resize.Overlap {
		o.Ready = size.Serving
	}
	o.Utilisation, _ = row.Utilisation(size.Serving) // unknown on an error, which Step reports
	// Without overlap the runtime is not told of surplus nodes, whose share of the work would make the rest look fast.
	if !p.Spec.Resize.Overlap && !size.Resizing && size.Nodes > 0 && size.Serving > size.Nodes {
		o.Utilisation = min(o.Utilisation*float64(size.Serving)/float64(size.Nodes), 1)
	}
	if p.Signal == table.Load {
		o.Throughput = orZero(min(p.Scale*row.Value(table.Throughput), o.Load))
	}
	return o
}

// observe holds only what is true of a row at any size.
func (p *Policy) observe(row Row, nodes int) trainer.Observation {
	o := trainer.Observation{
		Time: row.Time, Load: p.Scale * row.Value(p.Signal), Nodes: nodes,
		LatencyMS: orZero(row.Value(row.latencyColumn())),
	}
	if len(p.Spec.Metrics) > 0 {
		o.Metrics = map[string]float64{}
	}
	for _, metric := range p.Spec.Metrics {
		o.Metrics[metric.Name] = row.Value(strings.ToLower(metric.Name))
	}
	return o
}

// capacity returns what the policy believes that some nodes can serve in a row.
func (p *Policy) capacity(row Row, nodes int) float64 {
	if nodes == 0 {
		return 0
	}
	return p.Spec.Capacity.Of(nodes) * p.capacityFactor(row)
}

// capacityFactor returns the effect of a row's metrics.
func (p *Policy) capacityFactor(row Row) float64 {
	values := make([]float64, len(p.Spec.Metrics))
	for i, metric := range p.Spec.Metrics {
		values[i] = row.Value(strings.ToLower(metric.Name))
	}
	return trainer.CapacityFactor(p.Spec.Metrics, values)
}

func (p *Policy) roundUp(nodes int) int   { return p.roundDown(nodes + p.Spec.MultipleOf - 1) }
func (p *Policy) roundDown(nodes int) int { return nodes / p.Spec.MultipleOf * p.Spec.MultipleOf }

// Check refuses a policy that cannot run under these settings, and warns where they differ from those
// that it was scored with.
func (s Settings) Check(p *Policy) (warnings []string, err error) {
	// A signature says who trained a policy, and not for which service.
	if p.Name != s.Service && (s.TrainedFor == "" || p.Name != s.TrainedFor) {
		return nil, fmt.Errorf("it was trained for %q, and this service is %q; "+
			"if that is meant, set policy.trained_for", p.Name, s.Service)
	}
	for _, column := range p.Columns() {
		if !slices.Contains(s.Columns, column) {
			return nil, fmt.Errorf("the policy needs the column %q, and the monitor gives only %s",
				column, strings.Join(s.Columns, ", "))
		}
	}
	if s.Ceiling > 0 && p.roundUp(max(s.Floor, 1)) > s.Ceiling {
		return nil, fmt.Errorf("the policy's sizes are multiples of %d, and none lies between limits.floor and "+
			"limits.ceiling", p.Spec.MultipleOf)
	}
	hasCPU := slices.Contains(s.Columns, table.CPU) && slices.Contains(s.Columns, table.CPUPerNode)
	switch {
	case hasCPU || slices.Contains(s.Columns, UtilisationColumn):
	case p.Spec.NeedsUtilisation:
		return nil, errors.New("the policy needs utilisation to see an overload; add the queries cpu and cpu_per_node")
	case len(p.Spec.Response.SlowChance) > 0:
		warnings = append(warnings, "The policy holds its service level by utilisation, and the monitor gives none; "+
			"add the queries cpu and cpu_per_node.")
	}
	if s.Ring && p.Spec.Prices.Resize == 0 && p.Spec.Resize.MostPerDay == 0 {
		warnings = append(warnings, "Each resize of a ring moves data, and this policy takes them to be free; "+
			"give its job prices.resize and cluster.max_resizes_per_day.")
	}
	const differs = "limits.%s is %d, but the policy was trained and scored with %s %d; the %s one holds."
	if s.Floor > 0 && s.Floor != p.Spec.MinNodes {
		warnings = append(warnings, fmt.Sprintf(differs, "floor", s.Floor, "min_nodes", p.Spec.MinNodes, "higher"))
	}
	if s.Ceiling > 0 && s.Ceiling != p.Spec.MaxNodes {
		warnings = append(warnings, fmt.Sprintf(differs, "ceiling", s.Ceiling, "max_nodes", p.Spec.MaxNodes, "lower"))
	}
	return warnings, nil
}
