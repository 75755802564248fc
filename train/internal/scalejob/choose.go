package scalejob

import (
	"context"
	"math"

	"golang.org/x/sync/errgroup"

	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/internal/rival"
	"github.com/tideline/tideline/internal/scorecard"
	"github.com/tideline/tideline/internal/simulate"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/scaling"
)

// choice is the policy that came of learning one world.
type choice struct {
	policy     *scaling.Policy
	rules      *rules
	validation scorecard.Validation
	learning   []report.LearningPoint
}

// learnPolicies trains the job's members on each world, all as one population, and chooses a policy for each.
func (p *problem) learnPolicies(ctx context.Context, worlds ...*simulate.World) ([]choice, error) {
	p.Log.Say("tuning the rules on the %d rows before %s", p.earlier.To, stamp(p.job.Demand.TestFrom))
	members := p.job.Agent.Members
	choices, lessons := make([]choice, len(worlds)), make([]*lesson, len(worlds)*members)
	var group errgroup.Group
	group.SetLimit(p.Threads)
	for i, world := range worlds {
		group.Go(func() (err error) {
			if choices[i].rules, err = p.tuneRules(world); err != nil {
				return err
			}
			base, err := p.newLesson(world, choices[i].rules)
			for member := 0; member < members && err == nil; member++ {
				own := *base
				own.seed = uint64(p.job.Seed)<<16 + uint64(member) + 1
				if member == 0 {
					own.segments = choiceRows(world, p.validation.From)
				}
				lessons[i*members+member] = &own
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	networks, err := p.learn(ctx, lessons)
	for i := 0; i < len(worlds) && err == nil; i++ {
		err = p.choose(&choices[i], lessons[i*members], networks[i*members:][:members])
	}
	return choices, err
}

// choose decides between network and rule. The first member and a rule tuned like it have not
// seen the validation rows, so their costs there say whether learning pays on later days. If it
// does, the cheapest of the other members is taken, since those know the newest rows too.
func (p *problem) choose(c *choice, l *lesson, networks []*policy.Network) (err error) {
	world, before := l.world, simulate.Window{To: p.validation.From}
	var rule scaling.Rule
	if c.rules.best.Horizons > 0 {
		rule = rival.TunePredictive(world, before, c.rules.forecast)
	} else {
		rule = rival.TuneHPA(world, before)
	}
	byRule := p.validate(world, rival.ByRule(world, rule, c.rules.forecast).Contender)
	c.validation = scorecard.Validation{From: world.Rows[p.validation.From].Time, RuleCost: byRule}

	least := math.Inf(1)
	for member, network := range networks {
		candidate, err := scaling.New(l.spec, l.features, network)
		if err != nil {
			return err
		}
		switch cost := p.validate(world, simulate.Running(candidate)); {
		case member == 0:
			c.policy, c.validation.NetworkCost = candidate, cost
		case cost < least && (cost < byRule || c.validation.NetworkCost >= byRule):
			c.policy, least = candidate, cost
		}
	}
	if c.validation.NetworkCost >= byRule && p.job.Agent.Export == "best" {
		c.policy, err = scaling.New(l.spec, nil, nil)
	}
	return err
}

// validate returns a contender's cost on the validation rows. It comes to them
// under its own steam, so that the way from initial_nodes does not count.
func (p *problem) validate(world *simulate.World, contender simulate.Contender) (cost float64) {
	world.Run(p.earlier, contender, func(step *simulate.Step) {
		if step.Row >= p.validation.From {
			cost += step.Cost
		}
	})
	return cost
}
