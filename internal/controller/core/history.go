package core

import (
	"encoding/json"
	"maps"
	"time"

	"github.com/tideline/tideline/runtime/trainer"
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
	IsRate   bool            `json:"is_rate,omitempty"`
	Counter  bool            `json:"counter,omitempty"`
	Runtime  json.RawMessage `json:"runtime"`
}

// History returns what Use needs to carry on under another policy or in another process.
// It is nil without a policy.
func (c *Core) History() (*History, error) {
	if c.policy == nil {
		return nil, nil
	}
	saved, err := c.scaler.SaveHistory()
	return &History{
		Mark: historyMark, Step: c.policy.Spec.Step, Signal: c.policy.Signal, Scale: c.policy.Scale,
		Recent: append([]float64{}, c.signal.recent...), Until: c.signal.until, Unbroken: c.signal.unbroken,
		IsRate: c.signal.isRate, Counter: c.signal.counter, Runtime: saved,
	}, err
}

// Use puts a policy in service, even if the history, which may be nil, turns out to be of no use.
// One in other units is dropped, as it would teach the policy a wrong past.
func (c *Core) Use(p *Policy, history *History) error {
	c.policy, c.scaler, c.signal = p, c.newScaler(p), signal{}
	if c.twin != nil {
		c.twin.use(p, history, func() *trainer.Bands { return c.scaler.Bands() })
	}
	if history == nil {
		return nil
	}
	err := history.Check(historyMark)
	if err != nil || history.Signal != p.Signal || history.Scale != p.Scale {
		return err
	}
	if err := c.scaler.RestoreHistory(history.Runtime); err != nil {
		return err
	}
	c.signal = signal{
		recent: append([]float64{}, history.Recent...), until: history.Until, unbroken: history.Unbroken,
		isRate: history.IsRate, counter: history.Counter,
	}
	return nil
}

func (c *Core) newScaler(p *Policy) *trainer.Scaler {
	scaler := p.runtime.Live().NewScaler()
	if c.calendar != nil {
		_ = scaler.SetCalendar(c.calendar) // the events are valid
	}
	return scaler
}

// SetCalendar puts valid events in place of those of this and every later policy.
func (c *Core) SetCalendar(events []trainer.Event) {
	if c.twin != nil {
		c.twin.core.SetCalendar(events)
	}
	c.calendar = append([]trainer.Event{}, events...)
	if c.scaler != nil {
		_ = c.scaler.SetCalendar(events)
	}
}

// Until returns the time of the last usable row.
func (c *Core) Until() time.Time { return c.signal.until }

// LateRows is for how many steps a late row is waited for.
const LateRows = 32

// awaitSamples notes the cluster during a late row, for when that row is recalled.
func (c *Core) awaitSamples(row time.Time, size trainer.Size) {
	oldest := row.Add(-LateRows * c.policy.Spec.Step).UnixNano()
	maps.DeleteFunc(c.awaited, func(at int64, _ trainer.Size) bool { return at < oldest })
	c.awaited[row.UnixNano()] = size
}

// Recall adds rows that were missed or late, oldest first, without deciding.
func (c *Core) Recall(rows []Row) {
	if c.twin != nil {
		c.twin.core.Recall(c.policy.demands(rows))
	}
	for _, row := range rows {
		if row.Late || !c.policy.Usable(row) {
			continue
		}
		// The size is made up: without one the rule would forget what it wanted lately, and shrink too soon.
		o := c.policy.observe(row, c.memory.heading())
		size, known := c.awaited[row.Time.UnixNano()]
		if known {
			o = c.policy.observeMeasured(row, size)
		}
		c.signal.add(row.Time, o.Load, &c.policy.Spec)
		_ = c.scaler.Observe(o) // a row that the runtime refuses is a gap
	}
}

// Since returns the time of the history's oldest row, or zero if there is none.
func (c *Core) Since() time.Time {
	kept := c.scaler.Observations()
	if len(kept) == 0 {
		return time.Time{}
	}
	return kept[0].Time
}

// Deepen adds rows, oldest first, from before the history's newest. One that the runtime refuses is a gap.
func (c *Core) Deepen(rows []Row) {
	if c.twin != nil {
		c.twin.core.Deepen(c.policy.demands(rows))
	}
	kept := c.scaler.Observations()
	if len(kept) == 0 {
		return
	}
	c.scaler = c.newScaler(c.policy)
	for _, o := range kept {
		for ; len(rows) > 0 && !rows[0].Time.After(o.Time); rows = rows[1:] {
			if rows[0].Time.Before(o.Time) {
				_ = c.scaler.Observe(c.policy.observe(rows[0], o.Nodes))
			}
		}
		_ = c.scaler.Observe(o)
	}
}
