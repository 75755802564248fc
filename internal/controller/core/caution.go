package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/tideline/tideline/runtime/scaling"
	"github.com/tideline/tideline/runtime/trainer"
)

// The cautious rule is HPA's, with more room and more patience than is usual.
const (
	cautiousTarget = 0.6
	cautiousWindow = 15 * time.Minute
)

// The causes of a Caution.
const (
	PromiseBroken = "promise"
	PolicyOld     = "age"
)

// Caution says why the policy is not trusted alone. It is zero while it is.
type Caution struct {
	Cause   string `json:"cause"`
	Message string `json:"message"`
}

// watch is how a core keeps an eye on its policy.
type watch struct {
	promise promiseKeeper
	rule    threshold
	cause   string // as last announced
}

// watchItself judges the row, and announces any change of trust.
func (s *situation) watchItself() Caution {
	c := s.core
	if s.policy == nil {
		return Caution{}
	}
	// In shadow mode the service level is someone else's doing.
	if c.settings.Acting && s.informed && !s.in.Row.Late {
		if how := c.watch.promise.judge(s); how != "" {
			c.memory.Broken, c.memory.BrokenHow = s.in.Now, how
		}
	}
	caution := s.caution()
	switch caution.Cause {
	case c.watch.cause:
	case "":
		c.say(false, "trusted", "The policy decides alone again.")
	default:
		c.say(true, "cautious", "The cautious rule takes over: %s.", caution.Message)
	}
	c.watch.cause = caution.Cause
	return caution
}

func (s *situation) caution() Caution {
	const day = 24 * time.Hour
	p, m, maxAge := s.policy, s.core.memory, s.core.settings.MaxAge
	mended := m.Broken.Add(time.Duration(p.judgedRows()) * p.Spec.Step)
	if s.core.settings.Acting && s.in.Now.Before(mended) {
		return Caution{PromiseBroken, fmt.Sprintf("%s; unless that happens again, this ends at %s",
			m.BrokenHow, mended.UTC().Format("2006-01-02 15:04 UTC"))}
	}
	if age := s.in.Now.Sub(p.DataUntil); maxAge > 0 && age > maxAge {
		return Caution{PolicyOld, fmt.Sprintf("the policy's data is %.0f days old, and policy.max_age is %.3g days",
			age.Hours()/day.Hours(), maxAge.Hours()/day.Hours())}
	}
	return Caution{}
}

// ownLimits are the runtime's reasons that the cautious rule keeps to as well.
var ownLimits = []scaling.Reason{
	scaling.ReasonResizing, scaling.ReasonCooldown, scaling.ReasonDailyLimit, scaling.ReasonLimit,
}

// beCautious puts the cautious rule under a recommendation. A policy that asks for more still gets it.
func (s *situation) beCautious(v Verdict, caution Caution) Verdict {
	if caution.Cause == "" || !s.informed || slices.Contains(ownLimits, scaling.Reason(v.Reason)) {
		return v
	}
	spec, nodes := &s.policy.Spec, s.size.Nodes
	rule := trainer.Rule{Target: min(cautiousTarget, spec.Rule.Target), Overshoot: true}
	least := nodes
	if work, known := s.work(); known {
		least += rule.Change(spec, nodes, s.core.watch.rule.wants(s, rule.Target, cautiousWindow, nodes, work))
	}
	if v.Nodes >= least {
		return v
	}
	s.chosen = least
	return verdict(least, "cautious", "The cautious rule wants %d nodes, to be %.0f%% busy, since %s.",
		least, 100*rule.Target, caution.Message)
}
