package dqn

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/torch"
)

// randomTable has some actions that are not allowed, with a prior that would make them the best.
func randomTable(states, inputs, actions int) *Table {
	random, table := rand.New(rand.NewPCG(uint64(states), 1)), new(Table)
	for range states * inputs {
		table.Inputs = append(table.Inputs, float32(random.NormFloat64()))
	}
	for i := range states * actions {
		o := Outcome{
			Prior: random.Float32(), Reward: random.Float32(), Discount: 0.99, Next: random.Int32N(int32(states)),
			Weight: 1,
		}
		if i%actions == 1 && random.IntN(3) == 0 {
			o.Weight, o.Prior = 0, 9
		}
		table.Outcomes = append(table.Outcomes, o)
	}
	return table
}

func tableConfig(device torch.Device, table *Table, inputs, actions int, states ...int) Config {
	c := Config{
		Algorithm: Double, Optimiser: mlp.Adam, Device: device, Members: members(len(states)),
		Inputs: inputs, Hidden: []int{32, 32}, Outputs: actions, Batch: 256, TargetEvery: 1000, Centring: 1,
	}
	for i := range c.Members {
		c.Members[i].Table = table
		c.Members[i].States = states[i]
	}
	return c
}

func newTabled(tb testing.TB, config Config) *TableLearner {
	l := must(NewTableLearner(config))
	tb.Cleanup(l.Close)
	return l
}

// valuesOf returns the prior plus what a member's network adds, by the runtime's kernel.
func (l *TableLearner) valuesOf(network mlp.Parameters, member int) []float32 {
	c, m := l.config, l.config.Members[member]
	flat := make([]float32, c.shape().Count())
	check(l.arena.Do(func() { torch.Read(network.Flat, flat) }))
	net := must(trainer.NewNetwork(m.Offset, m.Scale, c.shape().Layers(flat, member)))
	values := make([]float32, m.States*c.Outputs)
	check(net.Forward(net.NewWorkspace(), m.Table.Inputs[:m.States*c.Inputs], values))
	for i := range values {
		values[i] += m.Table.Outcomes[i].Prior
	}
	return values
}

// The second member may learn from only a part of the table.
func TestEpisodesOnTheDeviceAreThoseOfANaiveWalk(t *testing.T) {
	const states, actions = 200, 3
	table := randomTable(states, 4, actions)
	onEachDevice(t, func(t *testing.T, device torch.Device) {
		for _, algorithm := range []Algorithm{Simple, Full, Double} {
			config := tableConfig(device, table, 4, actions, states, 190)
			config.Algorithm = algorithm
			l := newTabled(t, config)
			check(l.Update(50, 0.01)) // the online network leaves the target behind
			check(l.Update(0, 0))
			goals := make([]float32, 2*states*actions)
			check(l.arena.Do(func() { torch.Read(l.goal, goals) }))
			for member, m := range config.Members {
				online, target := l.valuesOf(l.online, member), l.valuesOf(l.target, member)
				chooser := map[Algorithm][]float32{Simple: online, Full: target, Double: online}[algorithm]
				judge := map[Algorithm][]float32{Simple: online, Full: target, Double: target}[algorithm]
				var want []float32
				for at := range m.States * actions {
					want = append(want, walk(table, m.States, at, chooser, judge)-table.Outcomes[at].Prior)
				}
				assertClose(t, string(algorithm), goals[member*states*actions:], want, 1e-4)
			}
		}
	})
}

// walk takes one action, then 128 of the chooser's, and then the judge's word for the rest.
func walk(table *Table, states, at int, chooser, judge []float32) (sum float32) {
	actions, discount := len(chooser)/states, float32(1)
	for range 1 + 1<<doublings {
		o := table.Outcomes[at]
		sum += discount * o.Reward
		discount *= o.Discount
		if int(o.Next) >= states {
			return sum
		}
		at = int(o.Next) * actions
		for other := at + 1; other < (int(o.Next)+1)*actions; other++ {
			if table.Outcomes[other].Weight > 0 && chooser[other] > chooser[at] {
				at = other
			}
		}
	}
	return sum + discount*judge[at]
}

// The prior always holds. Where the input is positive, the other action pays 2 a step later, for 1 now.
func TestItStartsFromThePriorAndLearnsWhatThatMisses(t *testing.T) {
	const states = 100
	table := new(Table)
	for state := range states {
		table.Inputs = append(table.Inputs, float32(state%2*2-1))
		next := int32(state+1) % states
		invested := next
		if state%2 == 1 {
			invested = states
		}
		table.Outcomes = append(table.Outcomes, Outcome{Discount: 0.9, Next: next, Weight: 1},
			Outcome{Prior: -0.5, Reward: -1, Discount: 0.9, Next: invested, Weight: 1})
	}
	table.Inputs = append(table.Inputs, 0)
	table.Outcomes = append(table.Outcomes, Outcome{Reward: 2, Discount: 0.9, Next: 1, Weight: 1}, Outcome{})
	onEachDevice(t, func(t *testing.T, device torch.Device) {
		l := newTabled(t, tableConfig(device, table, 1, 2, states+1))
		if first := l.valuesOf(l.online, 0)[:4]; !slices.Equal(first, []float32{0, -0.5, 0, -0.5}) {
			t.Errorf("the first values are %v", first)
		}
		for range 5 {
			check(l.Update(100, 0.003))
		}
		if v := l.valuesOf(l.online, 0); v[0] <= v[1] || v[3] <= v[2] {
			t.Errorf("the values are %v", v[:4])
		}
	})
}

func TestATableLearnerGoesOnFromWhatItSaved(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device torch.Device) {
		config := tableConfig(device, randomTable(50, 4, 3), 4, 3, 50, 40)
		config.TargetEvery = 15
		first, second := newTabled(t, config), newTabled(t, config)
		check(first.Update(20, 0.01))
		var saved bytes.Buffer
		check(first.Save(&saved, 0, 2))
		check(second.Restore(&saved, 0, 2))
		check(first.Update(20, 0.01))
		check(second.Update(20, 0.01))
		assertClose(t, "values", second.valuesOf(second.online, 1), first.valuesOf(first.online, 1), 1e-5)
	})
}

// BenchmarkTables times an update of some services as one population, with its share of playing their episodes.
// Each has ten days of rows.
func BenchmarkTables(b *testing.B) {
	const states, inputs, actions, round = 28_800, 24, 8, 100
	table := randomTable(states, inputs, actions)
	for device, sizes := range map[torch.Device][]int{torch.CPU: {1, 4}, torch.CUDA: {1, 64, 1024}} {
		for _, services := range sizes {
			b.Run(fmt.Sprintf("%s/%d", device, services), func(b *testing.B) {
				skipWithout(b, device)
				l := newTabled(b, tableConfig(device, table, inputs, actions,
					slices.Repeat([]int{states}, services)...))
				check(l.Update(1, 1e-3))
				must(l.Standings())
				b.ResetTimer()
				for done := 0; done < b.N; done += round {
					check(l.Update(min(round, b.N-done), 1e-3))
				}
				must(l.Standings()) // waits for the device
			})
		}
	}
}
