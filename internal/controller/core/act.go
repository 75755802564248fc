package core

import (
	"fmt"
	"regexp"
	"time"
)

// notPlain is kept out of keys, which end up in headers, arguments and file names.
var notPlain = regexp.MustCompile(`^[.-]|[^A-Za-z0-9.-]`)

// Order names an absolute size, so that carrying it out twice does no more than once.
type Order struct {
	Service string `json:"service"`
	Key     string `json:"key"` // the same for every attempt
	From    int    `json:"from"`
	To      int    `json:"to"`
	Reason  string `json:"reason"`
	Message string `json:"-"`
}

// Outcome is how an attempt to deliver an order ended.
type Outcome string

// The outcomes. Unanswered is the one after which the order may still take effect.
const (
	Applied    Outcome = "applied"  // the target is known to want the new size
	Accepted   Outcome = "accepted" // it should come to
	Refused    Outcome = "refused"  // the cluster is no longer as it was read, and nothing was changed
	Failed     Outcome = "failed"
	Unanswered Outcome = "unanswered"
)

// act turns a size into an order, or says why not.
func (s *situation) act(v Verdict) (Verdict, *Order) {
	c, now := s.core, s.in.Now
	resize := &c.memory.Resize
	inDoubt := resize.Stage == failed && now.Before(resize.Doubt)
	// The order in doubt is repeated wherever it is a part of what is wanted now.
	partOfIt := (v.Nodes-resize.To)*(resize.To-resize.From) > 0
	again := resize.Stage == failed && (v.Nodes == resize.To || inDoubt && partOfIt)
	switch {
	case v.Nodes == s.size.Nodes:
		return v, nil
	case !c.settings.Acting:
		return verdict(s.size.Nodes, "shadow", "Shadow mode: the size would go from %d to %d. %s",
			s.size.Nodes, v.Nodes, v.Message), nil
	case !s.in.Leading:
		return s.hold("standby", "this replica does not hold the lease"), nil
	case again && now.Sub(resize.Tried) < c.backOff()-s.policy.Spec.Step/2:
		return s.hold("back_off", "the order for %d nodes has failed %d times, and is repeated every %v",
			resize.To, resize.Attempts, c.backOff()), nil
	case again:
		resize.move(ordered)
		v.Nodes = resize.To
	case inDoubt:
		return s.hold("in_doubt", "the order for %d nodes got no answer, and may still take effect", resize.To), nil
	default:
		c.memory.Nodes = s.in.Target.Wanted // an order that this one overtakes may have come half way
		c.begin(now, ordered, v.Nodes)
		resize.Key = fmt.Sprintf("%s-%s-%d-%d", notPlain.ReplaceAllString(c.settings.Service, "_"),
			s.in.Row.Time.UTC().Format("20060102T150405Z"), resize.From, resize.To)
	}
	if v.Reason == reasonWithdrawn {
		c.memory.Withdrawn, c.memory.WithdrawnTo = now, resize.To
		c.say(true, reasonWithdrawn, "%s", v.Message)
	}
	resize.Attempts++
	resize.Tried = now
	c.memory.BusyRow = s.in.Row.Time
	c.sending, c.resizedFrom = true, resize.From
	return v, &Order{c.settings.Service, resize.Key, resize.From, resize.To, v.Reason, v.Message}
}

// backOff doubles from one step up to five minutes.
func (c *Core) backOff() time.Duration {
	if c.policy == nil {
		return 0
	}
	step := c.policy.Spec.Step
	return max(step, min(step<<min(max(c.memory.Resize.Attempts-1, 0), 10), 5*time.Minute))
}

// Sent takes the outcome of an attempt.
func (c *Core) Sent(now time.Time, key string, outcome Outcome) {
	resize := &c.memory.Resize
	if resize.Key != key {
		return
	}
	c.sending = false
	if !resize.move(trigger(outcome)) {
		return
	}
	switch outcome {
	case Applied:
		c.memory.Nodes = resize.To
	case Refused:
		// Any earlier cooldown had passed, and an order that changed nothing starts none.
		c.memory.BusyRow = time.Time{}
	case Unanswered:
		resize.Tried, resize.Doubt = now, now.Add(c.settings.TimeLimit)
	case Failed:
		resize.Tried = now
	}
}
