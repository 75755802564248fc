// Package autoscale is the engine behind package scaling. It joins a service's history, the forecast,
// the guard and the policy's choice into one decision for each step.
package autoscale

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tideline/tideline/runtime/internal/autoscale/choice"
	"github.com/tideline/tideline/runtime/internal/autoscale/quantile"
	"github.com/tideline/tideline/runtime/internal/autoscale/reason"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
	"github.com/tideline/tideline/runtime/internal/network"
	"github.com/tideline/tideline/runtime/policy"
)

// Task is the task of a scaling policy's file.
const Task = "scaling"

// Policy is a network with its spec. It never changes, so any number of goroutines may share it.
type Policy struct {
	spec     spec.Spec
	features []string
	network  *network.Network
	// forecaster gives the planner its quantiles, unless a trainer has recorded them.
	forecaster *network.Network
	recorded   func(slot int64) *quantile.Bands
	missing    []*reason.Cause // for each of the spec's metrics
	signal     int             // the metric that is the load, or −1 where Observation.Load is
	live       bool
}

// New assembles a policy, whose parts must not change afterwards. It has a forecaster if its spec has a planner.
// With neither that nor a network, the spec's rule decides.
func New(s spec.Spec, features []string, net, forecaster *network.Network) (*Policy, error) {
	if err := s.Validate(len(features)); err != nil {
		return nil, fmt.Errorf("%w: %w", policy.ErrInvalid, err)
	}
	fits := forecaster != nil && forecaster.Inputs() == quantile.Inputs && forecaster.Outputs() == quantile.Count
	if s.Planner != nil && !fits || s.Planner == nil && forecaster != nil {
		return nil, fmt.Errorf("%w: a planner goes with a forecaster of %d inputs and %d outputs",
			policy.ErrInvalid, quantile.Inputs, quantile.Count)
	}
	if _, err := choice.New(&s, features, net); err != nil {
		return nil, err
	}
	p := &Policy{spec: s, features: features, network: net, forecaster: forecaster, signal: s.SignalIndex()}
	for _, metric := range s.Metrics {
		message := fmt.Sprintf("Holding: the metric %q is missing.", metric.Name)
		p.missing = append(p.missing, reason.Missing.Because(message))
	}
	return p, nil
}

// FromFile checks a file, and replays its samples.
func FromFile(file *policy.File) (*Policy, error) {
	if file.Task != Task {
		return nil, fmt.Errorf("%w: its task is %q, not %s", policy.ErrInvalid, file.Task, Task)
	}
	s, err := readSpec(file)
	if err != nil {
		return nil, err
	}
	p, err := New(s, file.Features, file.Network, file.Forecaster)
	if err != nil {
		return nil, err
	}
	if err := p.replay(file); err != nil {
		return nil, fmt.Errorf("%w: %w", policy.ErrInvalid, err)
	}
	return p, nil
}

// readSpec refuses a key that it does not know, since the policy was scored with whatever that key does.
func readSpec(file *policy.File) (s spec.Spec, err error) {
	if err := json.Unmarshal(file.Spec, &s); err != nil {
		return s, fmt.Errorf("%w: spec: %w", policy.ErrInvalid, err)
	}
	strict := json.NewDecoder(bytes.NewReader(file.Spec))
	strict.DisallowUnknownFields()
	if err := strict.Decode(new(spec.Spec)); err != nil {
		return s, fmt.Errorf("%w: spec: %w", policy.ErrNewerFormat, err)
	}
	if file.Version > 1 {
		return s, nil
	}
	if err := s.UpgradeVersion1(file.Provenance.Job); err != nil {
		return s, fmt.Errorf("%w: %w", policy.ErrInvalid, err)
	}
	return s, nil
}

// Spec returns the policy's settings, whose slices must be left as they are.
func (p *Policy) Spec() spec.Spec { return p.spec }

// Replaying returns the policy with its forecasts taken from a record, by slot. That spares a trainer
// from making them again for each setting that it tries, and lets it use ones that never saw their own future.
func (p *Policy) Replaying(recorded func(slot int64) *quantile.Bands) *Policy {
	replaying := *p
	replaying.recorded = recorded
	return &replaying
}

// liveRewindRoom is enough for a controller, which takes back only a row whose samples were late.
const liveRewindRoom = 8

// Live returns the policy with smaller scalers, whose guards start afresh after a rewind by more than a few steps.
func (p *Policy) Live() *Policy {
	live := *p
	live.live = true
	return &live
}

// WithSpec returns the same networks under other settings.
func (p *Policy) WithSpec(s spec.Spec) (*Policy, error) {
	return New(s, p.features, p.network, p.forecaster)
}

// WithoutNetwork returns what is left to decide if the network is taken out: the planner, or else the rule.
func (p *Policy) WithoutNetwork() *Policy {
	alone := *p
	alone.features = nil
	alone.network = nil
	return &alone
}

// RuleAlone returns a policy with the same limits and guard, in which the rule decides.
func (p *Policy) RuleAlone() *Policy {
	alone := p.WithoutNetwork()
	alone.spec.Planner = nil
	alone.forecaster = nil
	alone.recorded = nil
	return alone
}
