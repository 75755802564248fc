package dqn

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/torch"
)

// onEachDevice runs a test on the CPU, and on CUDA where there is a GPU.
func onEachDevice(t *testing.T, test func(*testing.T, torch.Device)) {
	for _, device := range []torch.Device{torch.CPU, torch.CUDA} {
		t.Run(device.String(), func(t *testing.T) {
			skipWithout(t, device)
			test(t, device)
		})
	}
}

func skipWithout(tb testing.TB, device torch.Device) {
	if device == torch.CUDA && !torch.HasCUDA() {
		tb.Skip("no GPU, or not built with CUDA=1")
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func members(count int) []Member {
	all := make([]Member, count)
	for i := range all {
		all[i].Seed = uint64(i + 1)
	}
	return all
}

func smallConfig(device torch.Device) Config {
	return Config{
		Algorithm: Double, Optimiser: mlp.Adam, Device: device, Members: members(2),
		Inputs: 5, Hidden: []int{16, 12}, Outputs: 3, Branches: 3, Batch: 8, Replay: 50, TargetEvery: 1000,
	}
}

// filled returns a learner whose replay is full of random transitions.
func filled(tb testing.TB, config Config) *Learner {
	l := must(New(config))
	tb.Cleanup(l.Close)
	c := l.config
	for i, member := range c.Members {
		random := rand.New(rand.NewPCG(member.Seed, 9))
		normal := func(count int) []float32 {
			values := make([]float32, count)
			for j := range values {
				values[j] = float32(random.NormFloat64())
			}
			return values
		}
		for range c.Replay {
			transition := Transition{State: normal(c.Rows * c.Inputs)}
			for _, action := range random.Perm(c.Rows * c.Outputs)[:1+random.IntN(c.Branches)] {
				allowed := slices.Repeat([]bool{true}, c.NextRows*c.Outputs)
				allowed[random.IntN(len(allowed))] = false
				transition.Branches = append(transition.Branches, Branch{
					action, normal(1)[0], 0.9, normal(c.NextRows * c.Inputs), allowed,
				})
			}
			check(l.Add(i, transition))
		}
	}
	return l
}

func read[T float32 | int64](l *Learner, tensor torch.Tensor, count int) []T {
	values := make([]T, count)
	check(l.arena.Do(func() { torch.Read(tensor, values) }))
	return values
}

// assertClose compares relative to the largest wanted value.
func assertClose(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	size := math.Max(float64(slices.Max(want)), -float64(slices.Min(want)))
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance*size) || size == 0 {
			t.Fatalf("%s[%d] is %v, want %v", what, i, got[i], want[i])
		}
	}
}

func TestBackwardPassMatchesAutograd(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device torch.Device) {
		for _, shape := range []struct {
			rows, outputs int
			centring      float64
		}{{1, 3, 0}, {1, 3, 0.9}, {4, 1, 0.5}} {
			config := smallConfig(device)
			config.Rows = shape.rows
			config.NextRows = shape.rows
			config.Outputs = shape.outputs
			config.Centring = shape.centring
			l := filled(t, config)
			check(l.Update(3, 0.01))
			check(l.arena.Do(func() { l.replay.sample(); l.setGoals(); l.setGradient() }))
			want := autograd(l)
			for i, s := range l.config.shape().Spans() {
				count := len(config.Members) * s.Out
				assertClose(t, "weight gradient", read[float32](l, l.gradient.Weights[i], count*s.In),
					read[float32](l, want[2*i], count*s.In), 1e-5)
				assertClose(t, "bias gradient", read[float32](l, l.gradient.Biases[i], count),
					read[float32](l, want[2*i+1], count), 1e-5)
			}
		}
	})
}

// autograd states the loss as a sum of squares: for each branch, √(weight/2) times
// its error less the share of the state's mean error that centring takes away.
func autograd(l *Learner) (gradients []torch.Tensor) {
	c := l.config
	states, actions := len(c.Members)*c.Batch, c.Rows*c.Outputs
	action := read[int64](l, l.replay.action, states*c.Branches)
	weight := read[float32](l, l.replay.weight, states*c.Branches)
	goal := read[float32](l, l.goal, states*c.Branches)
	project, projectedGoal := make([]float32, states*actions*c.Branches), make([]float32, states*c.Branches)
	taken := float32(1 - math.Sqrt(1-c.Centring))
	for at := range goal {
		state, branch := at/c.Branches, at%c.Branches
		for other := state * c.Branches; other < (state+1)*c.Branches; other++ {
			factor := -taken * weight[other] * float32(c.Batch)
			if other == at {
				factor++
			}
			factor *= float32(math.Sqrt(float64(weight[at] / 2)))
			project[(state*actions+int(action[other]))*c.Branches+branch] += factor
			projectedGoal[at] += factor * goal[other]
		}
	}
	check(l.arena.Do(func() {
		var all []torch.Tensor
		for i := range l.online.Weights {
			all = append(all, l.online.Weights[i], l.online.Biases[i])
		}
		p, g := l.arena.Floats(states, actions, c.Branches), l.arena.Floats(states, 1, c.Branches)
		torch.Write(p, project)
		torch.Write(g, projectedGoal)
		gradients = torch.Autograd(all, l.now.Activations[0], p, g)
	}))
	return gradients
}

// runtimeValues runs every member's share of rows through the runtime's kernel.
func runtimeValues(l *Learner, network mlp.Parameters, rows []float32) []float32 {
	c := l.config
	flat := read[float32](l, network.Flat, c.shape().Count())
	each := len(rows) / len(c.Members)
	var values []float32
	for i, member := range c.Members {
		n := must(trainer.NewNetwork(member.Offset, member.Scale, c.shape().Layers(flat, i)))
		outputs := make([]float32, each/c.Inputs*c.Outputs)
		check(n.Forward(n.NewWorkspace(), rows[i*each:][:each], outputs))
		values = append(values, outputs...)
	}
	return values
}

func TestRuntimeValuesMatchLibtorch(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device torch.Device) {
		config := smallConfig(device)
		config.Hidden, config.Batch = []int{64, 128, 256}, 64
		l := filled(t, config)
		check(l.Update(50, 0.001))
		check(l.arena.Do(func() { l.now.Forward(l.online) }))
		rows := len(config.Members) * config.Batch
		got := runtimeValues(l, l.online, read[float32](l, l.replay.states.batch, rows*config.Inputs))
		want := read[float32](l, l.q, rows*config.Outputs)
		for row := range rows {
			assertClose(t, "Q", got[3*row:][:3], want[3*row:][:3], 1e-5)
		}
	})
}

func TestGoalsFollowEachAlgorithmAndItsMask(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device torch.Device) {
		for i, algorithm := range []Algorithm{Simple, Full, Double, Double} {
			config := smallConfig(device)
			config.Algorithm = algorithm
			if candidates := i == 3; candidates {
				config.Rows, config.NextRows, config.Outputs = 3, 3, 1
			}
			l := filled(t, config)
			check(l.Update(30, 0.01)) // the online network leaves the target behind
			check(l.arena.Do(func() { l.replay.sample(); l.setGoals() }))

			const actions = 3
			count := len(config.Members) * config.Batch * config.Branches
			next := read[float32](l, l.replay.nextStates.batch, count*l.config.NextRows*config.Inputs)
			online, target := runtimeValues(l, l.online, next), runtimeValues(l, l.target, next)
			chooser := map[Algorithm][]float32{Simple: online, Full: target, Double: online}[algorithm]
			judge := map[Algorithm][]float32{Simple: online, Full: target, Double: target}[algorithm]
			penalty := read[float32](l, l.replay.penalty, count*actions)
			discount := read[float32](l, l.replay.discount, count)
			want := read[float32](l, l.replay.reward, count)
			for i := range want {
				best := -1
				for at := i * actions; at < (i+1)*actions; at++ {
					if penalty[at] == 0 && (best < 0 || chooser[at] > chooser[best]) {
						best = at
					}
				}
				want[i] += discount[i] * judge[best]
			}
			assertClose(t, string(algorithm), read[float32](l, l.goal, count), want, 1e-5)
		}
	})
}

func TestOptimisersFollowTheirFormulas(t *testing.T) {
	for _, kind := range []mlp.Method{mlp.Adam, mlp.RMSProp} {
		config := smallConfig(torch.CPU)
		config.Optimiser = kind
		l := filled(t, config)
		count := l.config.shape().Count()
		want := read[float32](l, l.online.Flat, count)
		mean, square := make([]float64, count), make([]float64, count)
		for step := 1.0; step <= 5; step++ {
			check(l.Update(1, 0.01))
			for i, value := range read[float32](l, l.gradient.Flat, count) {
				g := float64(value)
				if kind == mlp.RMSProp {
					square[i] = 0.99*square[i] + 0.01*(g*g+1e-16)
					want[i] -= float32(0.01 * g / math.Sqrt(square[i]))
					continue
				}
				mean[i], square[i] = 0.9*mean[i]+0.1*g, 0.999*square[i]+0.001*(g*g+1e-16)
				want[i] -= float32(0.01 * mean[i] / (1 - math.Pow(0.9,
					step)) / math.Sqrt(square[i]/(1-math.Pow(0.999, step))))
			}
		}
		assertClose(t, string(kind), read[float32](l, l.online.Flat, count), want, 1e-5)
	}
}

// In one state, action 0 pays the member's prize and goes on; action 1 pays nothing and ends.
func TestMembersLearnTheirOwnValues(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device torch.Device) {
		config := smallConfig(device)
		config.Inputs, config.Outputs, config.Branches, config.TargetEvery = 1, 2, 1, 20
		config.Members[1].Offset, config.Members[1].Scale = []float32{3}, []float32{0.25}
		l := must(New(config))
		defer l.Close()
		state := []float32{1}
		for member, prize := range []float32{1, 2} {
			check(l.Add(member, Transition{state, []Branch{{0, prize, 0.5, state, []bool{true, true}}}}))
			check(l.Add(member, Transition{state, []Branch{{Action: 1}}}))
		}
		check(l.Update(800, 0.005))
		for member, network := range networks(l) {
			values := make([]float32, 2)
			check(network.Forward(network.NewWorkspace(), state, values))
			assertClose(t, "Q", values, []float32{2 * float32(member+1), 0}, 0.01)
		}
	})
}

func TestReplayKeepsTheNewestAndDrawsThemEvenly(t *testing.T) {
	config := smallConfig(torch.CPU)
	config.Members, config.Inputs, config.Replay, config.Batch = members(1), 1, 4, 4000
	l := must(New(config))
	defer l.Close()
	for i := range 10 {
		check(l.Add(0, Transition{[]float32{float32(i)}, []Branch{{}}}))
	}
	check(l.Update(1, 0.01))
	counts := map[float32]int{}
	for _, state := range read[float32](l, l.replay.states.batch, config.Batch) {
		counts[state]++
	}
	if len(counts) != 4 || min(counts[6], counts[7], counts[8], counts[9]) < 900 {
		t.Errorf("drew %v, want 6 to 9 about 1,000 times each", counts)
	}
}

func TestSameSeedsGiveTheSameNetworks(t *testing.T) {
	train := func() []*trainer.Network {
		l := filled(t, smallConfig(torch.CPU))
		check(l.Update(100, 0.01))
		return networks(l)
	}
	first := train()
	if !reflect.DeepEqual(first, train()) || reflect.DeepEqual(first[0], first[1]) {
		t.Error("a network must follow from its seed")
	}
}

func networks(l *Learner) Learned {
	learned, _, err := l.Networks()
	check(err)
	return learned
}

func TestDivergenceIsAnError(t *testing.T) {
	l := filled(t, smallConfig(torch.CPU))
	check(l.Update(20, 1e6))
	if _, _, err := l.Networks(); !errors.Is(err, ErrDiverged) {
		t.Errorf("got %v", err)
	}
}

func TestLibtorchErrorsAreReturned(t *testing.T) {
	l := filled(t, smallConfig(torch.CPU))
	if err := l.arena.Do(func() { l.q.MatMul(l.miss, l.miss) }); err == nil {
		t.Error("a product of mismatched shapes gave no error")
	}
}

func TestEpsilonFallsByTenths(t *testing.T) {
	for done, want := range map[float64]float64{0: 1, 0.09: 1, 0.15: 0.9, 0.99: 0.1, 1: 0} {
		if got := Epsilon(done); math.Abs(got-want) > 1e-9 {
			t.Errorf("Epsilon(%v) = %v, want %v", done, got, want)
		}
	}
}
