package core

import (
	"encoding/json"
	"time"

	"github.com/tideline/tideline/runtime/scaling"
)

var historyMark = Mark{"tideline-controller-history", 1}

// History is the runtime's history, with what its loads mean.
type History struct {
	Mark
	Step   time.Duration `json:"step_ns"`
	Signal string        `json:"signal"`
	Scale  float64       `json:"scale"`
	// Recent are the last loads, up to Until, of which the last Unbroken had no gap between them.
	Recent   []float64       `json:"recent"`
	Until    time.Time       `json:"until"`
	Unbroken int             `json:"unbroken"`
	Runtime  json.RawMessage `json:"runtime"`
}

// History returns what Use needs to carry on under another policy or in another process. It is nil without a policy.
func (c *Core) History() (*History, error) {
	if c.policy == nil {
		return nil, nil
	}
	saved, err := c.scaler.SaveHistory()
	return &History{
		Mark: historyMark, Step: c.policy.Spec.Step, Signal: c.policy.Signal, Scale: c.policy.Scale,
		Recent: append([]float64{}, c.signal.recent...), Until: c.signal.until, Unbroken: c.signal.unbroken, Runtime: saved,
	}, err
}

// Use puts a policy in service, even if the history, which may be nil, turns out to be of no use.
// One in other units is dropped, as it would teach the policy a wrong past.
func (c *Core) Use(p *Policy, history *History) error {
	if c.twin != nil {
		_ = c.twin.Use(p, history) // the same error follows
	}
	c.policy, c.scaler, c.signal = p, p.runtime.NewScaler(), signal{}
	if history == nil {
		return nil
	}
	if err := history.Check(historyMark); err != nil || history.Signal != p.Signal || history.Scale != p.Scale {
		return err
	}
	if err := c.scaler.RestoreHistory(history.Runtime); err != nil {
		return err
	}
	c.signal = signal{recent: append([]float64{}, history.Recent...), until: history.Until, unbroken: history.Unbroken}
	return nil
}

// Until returns the time of the last usable row.
func (c *Core) Until() time.Time { return c.signal.until }

// Recall adds rows that were missed, oldest first, without deciding.
func (c *Core) Recall(rows []Row) {
	if c.twin != nil {
		c.twin.Recall(rows)
	}
	for _, row := range rows {
		if c.policy.Usable(row) {
			// Without a size the rule would forget what it wanted within its window, and shrink too soon.
			o := c.policy.observe(row, c.memory.heading(), false)
			c.signal.add(row.Time, o.Load, c.policy.Spec.Step)
			_ = c.scaler.Observe(o) // a row that the runtime refuses is a gap
		}
	}
}

// Since returns the time of the oldest row, or zero if there is none.
func (h *History) Since() time.Time {
	var saved struct{ Observations [1]scaling.Observation }
	_ = json.Unmarshal(h.Runtime, &saved) // Use reports a damaged one
	return saved.Observations[0].Time
}

// Deepen puts rows, oldest first, before all that the history has.
func (c *Core) Deepen(rows []Row) error {
	if c.twin != nil {
		_ = c.twin.Deepen(rows) // the same error follows
	}
	var saved struct{ Observations []scaling.Observation }
	data, err := c.scaler.SaveHistory()
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil || len(saved.Observations) == 0 {
		return err
	}
	// A row that the runtime refuses is a gap.
	deeper, first := c.policy.runtime.NewScaler(), saved.Observations[0]
	for _, row := range rows {
		if row.Time.Before(first.Time) {
			_ = deeper.Observe(c.policy.observe(row, first.Nodes, false))
		}
	}
	for _, o := range saved.Observations {
		_ = deeper.Observe(o)
	}
	c.scaler = deeper
	return nil
}

// signal is the recent loads, from which a faulty monitor shows.
type signal struct {
	recent   []float64
	until    time.Time
	unbroken int
}

func (s *signal) add(at time.Time, load float64, step time.Duration) {
	const kept = 32
	if at.Equal(s.until) {
		return
	}
	if s.unbroken++; at.Sub(s.until) > step || at.Before(s.until) {
		s.unbroken = 1
	}
	if s.until = at; finite(load) {
		s.recent = append(s.recent[max(len(s.recent)-kept+1, 0):], load)
	}
}

// rising reports whether nine steps in ten rose. A sum of counters falls now and then, when one of them restarts.
func (s *signal) rising() bool {
	rises := 0
	for i := 1; i < len(s.recent); i++ {
		if s.recent[i] > s.recent[i-1] {
			rises++
		}
	}
	return 10*rises >= 9*(len(s.recent)-1)
}

func (s *signal) halved() bool {
	last := len(s.recent) - 1
	return last > 0 && s.recent[last] < s.recent[last-1]/2
}
