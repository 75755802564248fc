// Package core makes the controller's decisions. It has no clock and does no I/O: its caller brings the time and
// the readings, saves its Memory, and carries out its orders.
//
// Each step tracks the cluster, has the policy recommend a size, limits that size, and then acts on it.
package core

import (
	"fmt"
	"math"
	"time"

	"github.com/tideline/tideline/runtime/scaling"
)

// Settings are the operator's.
type Settings struct {
	Service string
	Acting  bool // false is shadow mode
	// Floor and Ceiling are 0 where the operator leaves them to the policy.
	Floor, Ceiling int
	// StuckAfter is 0 to follow from the policy's boot and drain times.
	StuckAfter    time.Duration
	RespectManual time.Duration
	// TimeLimit bounds one attempt to deliver an order.
	TimeLimit time.Duration
	// Lookback is the longest range in the queries, for which a gap goes on lowering their results.
	Lookback time.Duration
	Columns  []string // that the monitor gives, in lower case
}

// Row holds the means over (Time − step, Time]. A missing value is absent or NaN.
type Row struct {
	Time   time.Time
	Values map[string]float64
}

// Value returns NaN for a column that the row lacks.
func (r Row) Value(column string) float64 {
	if value, present := r.Values[column]; present {
		return value
	}
	return math.NaN()
}

// Reading is the cluster as its target shows it.
type Reading struct {
	Wanted  int // the size that was asked for, which a rollout's surge does not change
	Ready   int
	Present int // the nodes that exist, with those that are booting, leaving or surge
	Racks   int // 0 where the target has none
	// Resizing is the target's own word that nodes are joining or leaving.
	Resizing bool
	// Busy says why the target should get no order now, such as a rolling restart.
	Busy string
	// Undated marks a status that may still describe the size before the last order.
	Undated bool
	Paused  bool
}

// Switch is the position of the pause switch.
type Switch int

// The zero value is the cautious one.
const (
	Unreadable Switch = iota
	Off
	On
)

// Input is all that one step depends on.
type Input struct {
	Now    time.Time
	Row    Row
	Late   bool     // the samples behind the row's load stop short of its end
	Target *Reading // nil if it could not be read
	// Floor and Hold are the results of those queries: 0 without one, NaN if it gave no number.
	Floor, Hold float64
	Pause       Switch
	Leading     bool
}

// Verdict is a size, with a stable code and a sentence that say why.
type Verdict struct {
	Nodes   int    `json:"nodes"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func verdict(nodes int, reason, format string, args ...any) Verdict {
	return Verdict{nodes, reason, fmt.Sprintf(format, args...)}
}

// Result is what each stage made of a step.
type Result struct {
	Seen                       scaling.Observation
	Recommended, Limited, Done Verdict
	// Order is to be delivered once Memory is saved, and its outcome given to Sent.
	Order *Order
	// Informed says that the policy had all that it needs.
	Informed bool
	// Counter says that the signal is no rate, and must not be learned from.
	Counter bool
	// Serving is the number of nodes that served the whole row, or 0 if that changed or is unknown.
	Serving int
	Shadow  *Comparison // nil unless the row was scored in shadow mode
}

// Event is something that the operator should find in the log.
type Event struct {
	Warning       bool
	Code, Message string
}

// Core is one service's controller. It is for one goroutine at a time.
type Core struct {
	settings Settings
	policy   *Policy
	scaler   *scaling.Scaler
	signal   signal
	memory   Memory
	twin     *twin // in shadow mode

	reading          Reading // the latest
	sending          bool    // this process awaits the outcome of an attempt
	lastRow, lastNow time.Time
	serving          int    // since the last step, or 0
	change           [2]int // from and to, of the latest resize
	reportedStuck    bool
	events           []Event
}

// New returns a core that holds the size until it is given a policy.
func New(settings Settings) *Core {
	c := &Core{settings: settings}
	if !settings.Acting {
		c.twin = newTwin(settings)
	}
	return c
}

// Step takes one row, at or after its end.
func (c *Core) Step(in Input) Result {
	if in.Target != nil {
		c.Look(in.Now, *in.Target)
	}
	s := &situation{Core: c, Input: in, nodes: c.memory.heading()}
	if s.resizing = c.resizedDuring(in.Row.Time); s.resizing {
		c.memory.BusyRow = in.Row.Time
	}
	var r Result
	if in.Target != nil {
		r.Serving = c.serving
	}
	r.Recommended = s.recommend()
	r.Limited = s.limit(r.Recommended)
	r.Done, r.Order = s.act(r.Limited)
	r.Seen, r.Informed, r.Counter = s.seen, s.informed, s.counter
	// A policy from logs reads metrics such as CPU, which nobody can tell for a simulated size.
	if c.twin != nil && c.policy != nil && c.policy.Spec.Logs == nil {
		r.Shadow = c.twin.step(s)
	}
	c.lastRow, c.lastNow, c.serving = in.Row.Time, in.Now, 0
	if in.Target != nil {
		c.serving = min(in.Target.Ready, in.Target.Wanted, c.memory.heading())
	}
	return r
}

// Events returns what has happened since the last call.
func (c *Core) Events() (events []Event) {
	events, c.events = c.events, nil
	return events
}

func (c *Core) say(warning bool, code, format string, args ...any) {
	c.events = append(c.events, Event{warning, code, fmt.Sprintf(format, args...)})
}

// situation is one step on its way through the stages.
type situation struct {
	*Core
	Input
	nodes    int // the size or, during a resize, where it is going
	resizing bool

	seen              scaling.Observation
	informed, counter bool
}
