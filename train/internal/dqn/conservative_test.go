package dqn

import (
	"math"
	"testing"

	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/torch"
)

func TestConservativeGradientMatchesItsPenalty(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device torch.Device) {
		config := smallConfig(device)
		config.Conservatism, config.Branches = 0.7, 1
		l := filled(t, config)
		check(l.Update(3, 0.01))
		check(l.arena.Do(func() { l.replay.sample(); l.setGoals(); l.setGradient() }))
		states, actions := len(config.Members)*config.Batch, config.Outputs
		q := read[float32](l, l.q, states*actions)
		taken := read[int64](l, l.replay.action, states)
		goal := read[float32](l, l.goal, states)
		// loss is one state's, with one action's value nudged.
		loss := func(state, nudged int, by float64) float64 {
			values, sum := make([]float64, actions), 0.0
			for a := range values {
				values[a] = float64(q[state*actions+a])
				if a == nudged {
					values[a] += by
				}
				sum += math.Exp(values[a])
			}
			miss := values[taken[state]] - float64(goal[state])
			return (miss*miss/2 + config.Conservatism*(math.Log(sum)-values[taken[state]])) / float64(config.Batch)
		}
		want := make([]float32, len(q))
		for i := range want {
			want[i] = float32((loss(i/actions, i%actions, 1e-5) - loss(i/actions, i%actions, -1e-5)) / 2e-5)
		}
		assertClose(t, "gradient", read[float32](l, l.qGradient, len(want)), want, 1e-4)
	})
}

func TestConservatismDistrustsALuckyRareAction(t *testing.T) {
	for conservatism, want := range map[float64]int{0: 1, 0.2: 0} {
		l := must(New(Config{
			Algorithm: Double, Optimiser: mlp.Adam, Device: torch.CPU, Members: members(1), Conservatism: conservatism,
			Inputs: 1, Hidden: []int{4}, Outputs: 2, Batch: 256, Replay: 50, TargetEvery: 10,
		}))
		defer l.Close()
		for i := range 50 {
			branch := Branch{}
			if i == 0 {
				branch = Branch{Action: 1, Reward: 0.5}
			}
			check(l.Add(0, Transition{State: []float32{1}, Branches: []Branch{branch}}))
		}
		check(l.Update(400, 0.01))
		network, values := networks(l)[0], make([]float32, 2)
		check(network.Forward(network.NewWorkspace(), []float32{1}, values))
		if values[want] < values[1-want]+0.2 {
			t.Errorf("at %v the values are %v", conservatism, values)
		}
	}
}
