package core

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tideline/tideline/internal/controller/policytest"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/runtime/trainer"
)

const warmRows = 40

// drawSpec returns a spec with a list of actions or any, and with one resize at a time or overlapping ones.
func drawSpec(t *rapid.T, step time.Duration) trainer.Spec {
	spec := policytest.Spec(step)
	if rapid.Bool().Draw(t, "any size") {
		spec.Actions = nil
	}
	spec.Resize = trainer.Resize{
		BootSteps:  rapid.IntRange(0, 3).Draw(t, "boot"),
		DrainSteps: rapid.IntRange(0, 3).Draw(t, "drain"),
		Overlap:    rapid.Bool().Draw(t, "overlap"),
	}
	return spec
}

// drawWorld returns a policy and a trace that seldom gives the controller's own guards cause to act.
func drawWorld(t *rapid.T) (*Policy, simulate.World) {
	spec := drawSpec(t, rapid.SampledFrom([]time.Duration{time.Second, 5 * time.Minute}).Draw(t, "step"))
	spec.Served = rapid.Bool().Draw(t, "served")
	spec.Prices = trainer.Prices{Unserved: 0.1, Node: 1}
	if !spec.Resize.Overlap {
		spec.CooldownSteps = rapid.IntRange(0, 3).Draw(t, "cooldown")
		spec.Resize.Serial = rapid.Bool().Draw(t, "serial")
		spec.Resize.Drag = 0.1
	}
	times := 1
	if spec.AnySize() && rapid.Bool().Draw(t, "hundreds of nodes") {
		times = 50
	}
	spec.MaxNodes *= times
	spec.InitialNodes *= times
	spec.Covered.Max *= float64(times)

	world, load := simulate.World{Scale: 1, Spec: spec}, 500.0
	for row := range warmRows + 60 {
		change := rapid.Float64Range(0.8, 1.4).Draw(t, "change")
		if row%4 == 0 {
			change = 0.8
		}
		load = min(max(load*change, 60), 1500)
		at := start.Add(time.Duration(row) * spec.Step)
		world.Rows = append(world.Rows, simulate.Row{Time: at, Load: load * float64(times), Factor: 1})
	}
	return testkit.Must(NewPolicy(policytest.File(spec))), world
}

// warmed returns a core with the simulator's past. Under a served signal, that is what the policy would have served.
func warmed(settings Settings, p *Policy, world simulate.World) *Core {
	c := New(settings)
	testkit.Check(c.Use(p, nil))
	world.Run(simulate.Window{To: warmRows}, simulate.Running(p.runtime), func(step *simulate.Step) {
		seen := step.Seen
		c.Recall([]Row{{Time: seen.Time, Values: values{"load": seen.Load, "throughput": seen.Load}}})
	})
	return c
}

func runSimulator(p *Policy, world simulate.World, watch func(*simulate.Step)) {
	world.Run(simulate.Window{From: warmRows, To: len(world.Rows)}, simulate.Running(p.runtime), watch)
}

// isCautious reports whether a broken promise has brought in the cautious rule. A rare trace is that steep.
func isCautious(c *Core) bool { return c.watch.cause != "" }

// pods is a cluster that keeps a time for each node, and so shares nothing with the runtime's model.
type pods struct{ readyAt, goneAt []time.Time }

func (p *pods) resize(now time.Time, to int, done time.Time) {
	for len(p.readyAt) < to {
		p.readyAt = append(p.readyAt, done)
	}
	for _, ready := range p.readyAt[to:] {
		if !ready.After(now) {
			p.goneAt = append(p.goneAt, done)
		}
	}
	p.readyAt = p.readyAt[:to]
}

func (p *pods) read(now time.Time) *Reading {
	pending := func(times []time.Time) (count int) {
		for _, at := range times {
			if at.After(now) {
				count++
			}
		}
		return count
	}
	wanted := len(p.readyAt)
	return &Reading{
		Wanted: wanted, Ready: wanted - pending(p.readyAt), Present: wanted + pending(p.goneAt), Stateless: true,
	}
}

// A cluster that takes its job's boot and drain times, and a moment to hear of an order,
// must look to the policy exactly as the simulated one did, and get the same orders.
func TestThePolicySeesWhatTheSimulatorShowedIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, world := drawWorld(t)
		step, c := p.Spec.Step, warmed(Settings{Acting: true, TimeLimit: time.Minute}, p, world)
		cluster := pods{readyAt: make([]time.Time, p.Spec.InitialNodes)}
		runSimulator(p, world, func(want *simulate.Step) {
			now := want.Seen.Time.Add(step / 20)
			row := Row{Time: want.Seen.Time, Values: values{"load": want.Load, "throughput": want.Throughput}}
			got := c.Step(Input{Now: now, Row: row, Target: cluster.read(now), Pause: Off, Leading: true})
			if isCautious(c) {
				t.Skip("the simulator has no cautious rule")
			}
			// Under overlap the policy goes by the ready nodes alone.
			sameResizing := got.Seen.Resizing == want.Seen.Resizing || p.Spec.Resize.Overlap
			sameSize := got.Seen.Nodes == want.Seen.Nodes && got.Seen.Ready == want.Seen.Ready
			if !sameSize || !sameResizing || got.Done.Nodes != want.Decision.Nodes {
				t.Fatalf("row %d: saw %+v and did %+v, where the simulator saw %+v and did %+v",
					want.Row, got.Seen, got.Done, want.Seen, want.Decision)
			}
			if got.Serving != 0 && got.Serving != want.Size.Serving {
				t.Fatalf("row %d: recorded %d nodes, where %d served", want.Row, got.Serving, want.Size.Serving)
			}
			if c.Stuck(now) {
				t.Fatalf("row %d: a resize that is on time counts as stuck: %+v", want.Row, c.Memory())
			}
			if got.Order != nil {
				c.Sent(now, got.Order.Key, Applied)
				steps := p.Spec.Resize.Steps(got.Order.From, got.Order.To-got.Order.From)
				takes := time.Duration(steps)*step + step/100
				cluster.resize(now, got.Order.To, now.Add(takes))
			}
			soon := now.Add(Slack(step) / 2)
			c.Look(soon, *cluster.read(soon))
		})
	})
}

func TestShadowModeCostsWhatTheSimulatorSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, world := drawWorld(t)
		if !p.Spec.Resize.Overlap && rapid.Bool().Draw(t, "ring") {
			world.Spec.Resize.SettleSteps, world.Spec.Resize.SettleDrag, world.Spec.Prices.Resize = 2, 0.2, 3
			p = testkit.Must(NewPolicy(policytest.File(world.Spec)))
		}
		// The simulated cluster borrows such a policy's forecasts, which is exact for an offered load.
		if !p.Spec.Served && rapid.Bool().Draw(t, "planner") {
			p = testkit.Must(NewPolicy(policytest.Planning(world.Spec)))
		}
		c, nodes := warmed(Settings{TimeLimit: time.Minute}, p, world), p.Spec.InitialNodes
		reading := Reading{Wanted: nodes, Ready: nodes, Present: nodes}
		var got *Comparison
		var policyCost, actualCost float64
		runSimulator(p, world, func(want *simulate.Step) {
			if isCautious(c.twin.core) {
				return // the simulator has no such rule
			}
			actual := world.Serve(want.Row, trainer.Steady(nodes))
			policyCost += want.Cost
			actualCost += actual.Cost
			monitored := values{"load": want.Load, "throughput": actual.Throughput, "nodes": float64(nodes)}
			row := Row{Time: want.Seen.Time, Values: monitored}
			r := c.Step(Input{Now: row.Time, Row: row, Target: &reading, Pause: Off, Leading: true})
			if r.Order != nil {
				t.Fatalf("shadow mode gave the order %+v", r.Order)
			}
			got = r.Shadow
		})
		off := max(math.Abs(got.Policy.Cost-policyCost), math.Abs(got.Actual.Cost-actualCost))
		if off > 1e-6 || got.Actual.Resizes != 0 {
			t.Fatalf("got %+v, want costs of %v and %v", got, policyCost, actualCost)
		}
	})
}
