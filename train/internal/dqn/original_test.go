package dqn

import (
	"slices"
	"testing"

	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/torch"
)

func TestTheOriginalBlendsItsTargetAndDrawsNoRowTwice(t *testing.T) {
	o := must(NewOriginal(Config{
		Algorithm: Double, Optimiser: mlp.RMSProp, Device: torch.CPU, Members: members(1),
		Inputs: 2, Hidden: []int{8}, Outputs: 2, Batch: 18, Replay: 20, TargetEvery: 1,
	}))
	defer o.Close()
	for step := range 25 {
		if step == 17 && o.Update(0.01) == nil {
			t.Error("17 transitions made a batch of 18")
		}
		state := []float32{float32(step), 1}
		check(o.Add(0, Transition{state, []Branch{{step % 2, 1, 0.9, state, []bool{true, true}}}}))
	}
	count := o.config.shape().Count()
	want := read[float32](o.Learner, o.target.Flat, count)
	check(o.Update(0.01))
	for i, online := range read[float32](o.Learner, o.online.Flat, count) {
		want[i] += 0.001 * (online - want[i])
	}
	assertClose(t, "target", read[float32](o.Learner, o.target.Flat, count), want, 1e-6)

	drawn := read[int64](o.Learner, o.replay.sampler.Rows, 18)
	slices.Sort(drawn)
	if len(slices.Compact(drawn)) != 18 {
		t.Errorf("the batch is %v", drawn)
	}
}
