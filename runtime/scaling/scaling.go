// Package scaling runs a Tideline policy that decides how many nodes a service should have.
//
// Load a Policy once, give each service a Scaler, and call Decide at every step.
// The package reads no clock and has no global state.
package scaling

import (
	"fmt"
	"slices"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
	"github.com/tideline/tideline/runtime/policy"
)

// Policy is a network with its guard and fallback rule. It never changes,
// so any number of goroutines may share it.
type Policy struct{ engine *autoscale.Policy }

// Load reads a policy file, checks it and replays its samples.
func Load(path string) (*Policy, error) {
	file, err := policy.Load(path)
	if err != nil {
		return nil, err
	}
	p, err := FromFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// Parse is Load for a file's bytes.
func Parse(data []byte) (*Policy, error) {
	file, err := policy.Parse(data)
	if err != nil {
		return nil, err
	}
	return FromFile(file)
}

// FromFile is Load for a file that package policy has read, as to check its signature.
func FromFile(file *policy.File) (*Policy, error) {
	engine, err := autoscale.FromFile(file)
	if err != nil {
		return nil, err
	}
	return &Policy{engine}, nil
}

// Spec is what a controller needs to know of a policy.
type Spec struct {
	Step time.Duration
	// Served says that the load to observe is throughput, which hides demand beyond capacity.
	Served bool

	MinNodes, MaxNodes, InitialNodes, MultipleOf int
	// Actions are the changes of size that it makes. Without any, it goes to any allowed size.
	Actions []int
	// Overlap says that it decides during a resize too.
	Overlap bool
	// Capacity.Of gives the load that some nodes served in training.
	Capacity spec.Capacity
	// Metrics are what each observation must carry besides the load.
	Metrics []Metric
}

// Metric is an input beside load and size.
type Metric struct{ Name string }

// Spec returns a copy of the policy's settings.
func (p *Policy) Spec() Spec {
	all := p.engine.Spec()
	shown := Spec{
		Step: all.Step, Served: all.Served, Actions: slices.Clone(all.Actions), Overlap: all.Resize.Overlap,
		MinNodes: all.MinNodes, MaxNodes: all.MaxNodes, InitialNodes: all.InitialNodes, MultipleOf: all.MultipleOf,
		Capacity: all.Capacity,
	}
	for _, metric := range all.Metrics {
		shown.Metrics = append(shown.Metrics, Metric{metric.Name})
	}
	return shown
}

// Scaler is one service's history under a policy. It is for one goroutine at a time.
type Scaler struct{ engine *autoscale.Scaler }

// NewScaler returns a scaler with no history, which can decide at once.
func (p *Policy) NewScaler() *Scaler { return &Scaler{p.engine.NewScaler()} }

// Decide records an observation and returns the size that the cluster should have.
// Call it once a step; a second call within a step replaces the first. It does not allocate.
func (s *Scaler) Decide(now time.Time, o Observation) Decision {
	return Decision(s.engine.Decide(now, autoscale.Observation(o)))
}

// Observe records a past observation without deciding, to fill the history at start.
// Observations go oldest first. Nodes may be 0 where the size is not known.
func (s *Scaler) Observe(o Observation) error { return s.engine.Observe(autoscale.Observation(o)) }

// SetCalendar replaces the events that the scaler prepares for, which at first are those of the policy's job.
// After an error they are as they were.
func (s *Scaler) SetCalendar(events []Event) error { return s.engine.SetCalendar(events) }

// SaveHistory returns the raw observations that the scaler keeps, as JSON.
func (s *Scaler) SaveHistory() ([]byte, error) { return s.engine.SaveHistory() }

// RestoreHistory replaces the scaler's history with one that SaveHistory returned,
// under this policy or any other. After an error the scaler is as it was.
func (s *Scaler) RestoreHistory(data []byte) error { return s.engine.RestoreHistory(data) }
