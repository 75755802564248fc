package scaling

import (
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale"
	"github.com/tideline/tideline/runtime/internal/autoscale/reason"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

// Observation is what a controller saw over one step.
type Observation struct {
	// Time is when the step ended, by the metric's own timestamp. Zero means no metric.
	Time time.Time `json:"time"`
	// Load is the mean per second over the step: offered load or, where the policy's
	// Spec says Served, throughput. Give NaN if it is missing, never 0.
	// A policy that learned from logs takes it from Metrics instead, if it needs it at all.
	Load float64 `json:"load"`
	// Nodes is the cluster's size; during a resize, the size that it is going to.
	Nodes int `json:"nodes"`
	// Resizing says that nodes are still booting or draining.
	Resizing bool `json:"resizing,omitempty"`
	// Ready is the number of nodes that served, for a policy whose resizes overlap.
	// Without it, nodes are taken to boot as fast as its job said.
	Ready int `json:"ready,omitempty"`
	// Utilisation is the busy share of the serving nodes, from 0 to 1. With it the guard
	// follows what a node serves now. 0 or NaN means unknown, here and in the next two.
	Utilisation float64 `json:"utilisation,omitempty"`
	// Throughput is the part of an offered Load that was served.
	Throughput float64 `json:"throughput,omitempty"`
	// LatencyMS may be a mean or a percentile, so long as it stays the same one.
	LatencyMS float64 `json:"latency_ms,omitempty"`
	// Metrics has a value for each of the Spec's Metrics; most policies have none.
	Metrics map[string]float64 `json:"metrics,omitempty"`
}

// Decision is the size that the cluster should have, and why.
type Decision struct {
	Nodes   int
	Change  int // from the observed size; 0 means hold
	Reason  Reason
	Message string // a sentence for the operator; Explain adds the numbers
	// Saturated says that the cluster has all the load that it can serve, or more.
	Saturated bool
	// Distressed says that it is saturated, slow or failing requests, and so must not shrink.
	Distressed bool
	Expected   Expectation
}

// Explain returns the Message with the numbers behind it, such as "Growing: more nodes are expected to be worth
// their price. By 14:10 UTC a load of 4100 is expected, and at 99% odds no more than 4800, which needs 12 nodes."
// It allocates, which is why Decide leaves it to be asked for.
func (d Decision) Explain() string { return (*autoscale.Decision)(&d).Explain() }

// Expectation is what a decision foresaw: a Load by the time By, at some Odds no more than High,
// and the Nodes that this needs. Only a policy that plans has Odds.
type Expectation = autoscale.Expectation

// Event is something that people know ahead: it lasts From one time Until another,
// and brings a Factor times the usual load, or needs MinNodes. Its Name is for messages.
type Event = spec.Event

// Reason is a stable code, fit for a metric's label. It is a string.
type Reason = reason.Code

// Who chose a size.
const (
	ReasonLearned   = reason.Learned   // the network
	ReasonPlanned   = reason.Planned   // the planner alone
	ReasonRule      = reason.Rule      // the policy is a tuned rule
	ReasonFallback  = reason.Fallback  // the rule stood in for the network
	ReasonUncovered = reason.Uncovered // the policy's logs have nothing like this state, so nothing shrinks
)

// Why the guard overruled that choice.
const (
	ReasonSaturated  = reason.Saturated  // the cluster has all the load that it can serve
	ReasonDistress   = reason.Distress   // it is slow, or failing requests
	ReasonProbe      = reason.Probe      // it grows, to see whether its throughput follows
	ReasonHeadroom   = reason.Headroom   // the nodes or the load are not as in training, so HPA's size is the least
	ReasonSteady     = reason.Steady     // the load is flat
	ReasonSuddenDrop = reason.SuddenDrop // the load has vanished, as in an outage
	ReasonEvent      = reason.Event      // the calendar asks for more nodes
	ReasonLimit      = reason.Limit      // the observed size was not allowed
	ReasonDailyLimit = reason.DailyLimit // the last 24 hours have had all the resizes that the job allows
)

// Why there was no choice to make.
const (
	ReasonMissing  = reason.Missing
	ReasonInvalid  = reason.Invalid
	ReasonStale    = reason.Stale
	ReasonResizing = reason.Resizing
	ReasonCooldown = reason.Cooldown
)
