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
	resize := &s.memory.Resize
	inDoubt := resize.Stage == failed && s.Now.Before(resize.Doubt)
	// The order in doubt is repeated wherever it is a part of what is wanted now.
	again := resize.Stage == failed && (v.Nodes == resize.To || inDoubt && (v.Nodes-resize.To)*(resize.To-resize.From) > 0)
	switch {
	case v.Nodes == s.nodes:
		return v, nil
	case !s.settings.Acting:
		return verdict(s.nodes, "shadow", "Shadow mode: the size would go from %d to %d. %s", s.nodes, v.Nodes, v.Message), nil
	case !s.Leading:
		return s.hold("standby", "this replica does not hold the lease"), nil
	case again && s.Now.Sub(resize.Tried) < s.backOff()-s.policy.Spec.Step/2:
		return s.hold("back_off", "the order for %d nodes has failed %d times, and is repeated every %v", resize.To, resize.Attempts, s.backOff()), nil
	case again:
		resize.Stage, v.Nodes = sending, resize.To
	case inDoubt:
		return s.hold("in_doubt", "the order for %d nodes got no answer, and may still take effect", resize.To), nil
	default:
		*resize = s.begin(s.Now, sending, v.Nodes)
		resize.Key = fmt.Sprintf("%s-%s-%d-%d", notPlain.ReplaceAllString(s.settings.Service, "_"),
			s.Row.Time.UTC().Format("20060102T150405Z"), resize.From, resize.To)
	}
	resize.Attempts++
	resize.Tried, s.memory.BusyRow, s.sending, s.change = s.Now, s.Row.Time, true, [2]int{resize.From, resize.To}
	return v, &Order{s.settings.Service, resize.Key, resize.From, resize.To, v.Reason}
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
	if c.sending = false; resize.Stage != sending {
		return
	}
	switch outcome {
	case Applied:
		resize.Stage, c.memory.Nodes = running, resize.To
	case Accepted:
		resize.Stage = accepted
	case Refused:
		// Any earlier cooldown had passed, and an order that changed nothing starts none.
		*resize, c.memory.BusyRow = Resize{}, time.Time{}
	case Unanswered:
		resize.Stage, resize.Tried, resize.Doubt = failed, now, now.Add(c.settings.TimeLimit)
	default:
		resize.Stage, resize.Tried = failed, now
	}
}
