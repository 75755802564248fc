package forecaster

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/torch"
)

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

// Every input is 0, and the targets of each quarter are uniform from its number to the next.
func TestEachMemberLearnsTheQuantilesOfItsOwnExamples(t *testing.T) {
	examples := new(Examples)
	for i := range 4000 {
		examples.add(&example{target: float32(i) / 1000})
	}
	start := []trainer.Layer{{
		Weights: make([]float32, trainer.ForecasterInputs*trainer.Quantiles), Bias: make([]float32, trainer.Quantiles),
	}}
	onEachDevice(t, func(t *testing.T, device torch.Device) {
		members := []member{
			{seed: 1, start: start, examples: examples, first: 1000, count: 1000},
			{seed: 2, start: start, examples: examples, first: 3000, count: 2000}, // the last quarter, and the first
		}
		s := schedule{updates: 1500, batch: 256, rate: 0.03}
		learned := testkit.Must(learn(t.Context(), device, members, s, func(int) {}))
		for q, odds := range trainer.Odds() {
			wrapped := 2*odds + 2*math.Floor(2*odds)
			first, second := float64(learned[0][0].Bias[q]), float64(learned[1][0].Bias[q])
			if math.Abs(first-1-odds) > 0.04 || odds != 0.5 && math.Abs(second-wrapped) > 0.04 {
				t.Errorf("at %v they give %.3f and %.3f, want %.3f and %.3f", odds, first, second, 1+odds, wrapped)
			}
		}
	})
}

func generatedExamples(seed uint64, count int) *Examples {
	examples, random := new(Examples), rand.New(rand.NewPCG(seed, 77))
	for examples.Len() < count {
		examples.addLoad(generate(random), random)
	}
	return examples
}

// This fails if the runtime's inputs change and `make forecaster` has not been run.
func TestTheShippedWeightsAreSmallAndHoldOnLoadsThatTheyNeverSaw(t *testing.T) {
	if len(shipped) > 300_000 {
		t.Errorf("they take %d bytes", len(shipped))
	}
	examples := generatedExamples(1234, 40_000)
	outputs := make([]float32, examples.Len()*trainer.Quantiles)
	testkit.Check(Shipped().Forward(Shipped().NewWorkspace(), examples.inputs, outputs))
	for q, odds := range trainer.Odds() {
		var under float64
		for row, target := range examples.targets {
			if target <= outputs[row*trainer.Quantiles+q] {
				under++
			}
		}
		share, rarer := under/float64(examples.Len()), min(odds, 1-odds)
		if math.Abs(share-odds) > 0.15*rarer+0.003 {
			t.Errorf("%.4f of the loads are under the quantile of %v", share, odds)
		}
	}
}

func TestPretrainingLearnsAndRepeatsItself(t *testing.T) {
	wave := generate(rand.New(rand.NewPCG(1, 1))).values
	run := func(updates int) *trainer.Network {
		p := Pretraining{Pool: [][]float64{wave}, Updates: updates, Seed: 1, Device: torch.CPU, Log: progress.New(nil)}
		return testkit.Must(Pretrain(t.Context(), p))
	}
	examples, trained := generatedExamples(5, 5000), run(300)
	before, after := examples.loss(run(1), 0, examples.Len()), examples.loss(trained, 0, examples.Len())
	if after > 0.6*before || !reflect.DeepEqual(trained, run(300)) {
		t.Errorf("the loss went from %.0f to %.0f, or a second run differs", before, after)
	}
}

func taskOf(seed uint64, rows int, load func(row int, random *rand.Rand) float64) *Task {
	spec := &trainer.Spec{
		Step: PoolStep, Forecast: &trainer.Forecast{Lead: 2}, Planner: &trainer.Planner{Floor: 10, Ends: []int{1, 2}},
	}
	random := rand.New(rand.NewPCG(seed, 1))
	var signal []trainer.Observation
	for row := range rows {
		at := time.Unix(1_800_000_000, 0).Add(time.Duration(row) * PoolStep)
		signal = append(signal, trainer.Observation{Time: at, Load: load(row, random)})
	}
	return NewTask(spec, signal, 0, seed)
}

// sawtooth has a period of five steps, which is no cycle that the inputs know.
func sawtooth(row int, random *rand.Rand) float64 {
	return float64(100+40*(row%5)) + random.NormFloat64()
}

func TestFineTuningLearnsAServicesOwnHabitAndLeavesAShortHistoryAlone(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device torch.Device) {
		tasks := []*Task{taskOf(1, 300, sawtooth), taskOf(2, 3000, sawtooth)}
		tuned := testkit.Must(FineTune(t.Context(), device, tasks, 200))
		later := &taskOf(3, 3000, sawtooth).examples
		before, after := later.loss(Shipped(), 0, later.Len()), later.loss(tuned[1].All, 0, later.Len())
		if tuned[0].All != Shipped() || after > before/2 {
			t.Errorf("the loss went from %.0f to %.0f, or the short one was tuned", before, after)
		}
	})
}

// BenchmarkFineTune times an update of some services as one population, with a member for each of their folds.
func BenchmarkFineTune(b *testing.B) {
	for device, sizes := range map[torch.Device][]int{torch.CPU: {1, 4}, torch.CUDA: {1, 64, 1024}} {
		for _, services := range sizes {
			b.Run(fmt.Sprintf("%s/%d", device, services), func(b *testing.B) {
				skipWithout(b, device)
				var sum time.Duration
				for range b.N {
					sum += testkit.Must(TimeUpdate(device, services*Folds))
				}
				b.ReportMetric(float64(sum)/float64(b.N), "ns/op")
			})
		}
	}
}
