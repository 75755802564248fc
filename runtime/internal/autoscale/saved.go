package autoscale

import (
	"encoding/json"
	"fmt"
)

const (
	historyFormat  = "tideline-history"
	historyVersion = 1
	maxHistorySize = 256 << 20
)

type savedHistory struct {
	Format       string        `json:"format"`
	Version      int           `json:"format_version"`
	Observations []Observation `json:"observations"`
}

// SaveHistory returns the raw observations that the scaler keeps, as JSON.
func (s *Scaler) SaveHistory() ([]byte, error) {
	return json.Marshal(savedHistory{historyFormat, historyVersion, s.Observations()})
}

// Observations returns those that the scaler keeps, oldest first.
func (s *Scaler) Observations() []Observation { return s.history.Observations() }

// RestoreHistory replaces the scaler's history with one that SaveHistory returned,
// under this policy or any other. After an error the scaler is as it was.
func (s *Scaler) RestoreHistory(data []byte) error {
	if len(data) > maxHistorySize {
		return fmt.Errorf("the saved history is larger than %d MiB", maxHistorySize>>20)
	}
	var saved savedHistory
	if err := json.Unmarshal(data, &saved); err != nil {
		return fmt.Errorf("the saved history is damaged: %w", err)
	}
	if saved.Format != historyFormat || saved.Version < 1 || saved.Version > historyVersion {
		return fmt.Errorf("the saved history has format %q, version %d; this runtime reads %s up to version %d",
			saved.Format, saved.Version, historyFormat, historyVersion)
	}
	fresh := s.policy.NewScaler()
	_ = fresh.SetCalendar(s.ahead.events) // they have been checked
	for i, o := range saved.Observations {
		o.Metrics = s.policy.completeMetrics(&o)
		if err := fresh.Observe(o); err != nil {
			return fmt.Errorf("the saved history's observation %d: %w", i, err)
		}
	}
	*s = *fresh
	s.Bands() // catches up on the calibration, which the next decision would have to
	return nil
}

// completeMetrics stands in for those that an earlier policy did not keep, which are no reason to lose the load.
func (p *Policy) completeMetrics(o *Observation) (metrics map[string]float64) {
	if len(p.spec.Metrics) > 0 {
		metrics = map[string]float64{}
	}
	for i, metric := range p.spec.Metrics {
		value, kept := o.Metrics[metric.Name]
		switch {
		case kept && (value >= 0 || metric.Covered.Min < 0):
		case i == p.signal && o.Load >= 0:
			value = o.Load
		default:
			value = (metric.Covered.Min + metric.Covered.Max) / 2
		}
		metrics[metric.Name] = value
	}
	return metrics
}
