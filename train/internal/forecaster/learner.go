// Package forecaster trains the runtime's quantile forecaster by pinball loss: beforehand on many loads,
// and then for a job on its own. Both are the same batched computation, on the CPU and on CUDA.
package forecaster

import (
	"context"
	"fmt"

	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/torch"
)

// roundUpdates is how many updates pass between two looks at the context.
const roundUpdates = 50

// schedule says how a population learns. The rate climbs for the first twentieth, and then falls to zero.
type schedule struct {
	updates, batch    int
	rate, weightDecay float64
}

func (s schedule) rateAt(update int) float64 {
	done := float64(update) / float64(s.updates)
	return s.rate * min(20*done, (1-done)/0.95+1/float64(s.updates))
}

// member is one network of a population, with the examples that it learns from.
type member struct {
	seed     uint64
	start    []trainer.Layer
	examples *Examples
	// It draws from a number of them, starting at first and going on from the top after the last.
	first, count int
}

// learner holds a population and all its examples on the device. Nothing leaves it between updates.
type learner struct {
	shape              mlp.Shape
	network, gradient  mlp.Parameters
	optimiser          *mlp.Optimiser
	sampler            *mlp.Sampler
	pass               mlp.Pass
	inputs, targets    torch.Tensor // a row for each example
	place, tableRows   torch.Tensor // [members, batch] and the same flat: where each draw lies in those
	drawn              torch.Tensor // the sampler's rows, as [members, batch]
	offset, length     torch.Tensor // [members, 1]: where a member's examples lie
	batch, batchTarget torch.Tensor
	target             torch.Tensor // batchTarget, as [members, 1, batch]
	slope, lean        torch.Tensor // [1, quantiles, 1]
}

// learn trains a population, and returns each member's layers. tick is told of the updates as they are made.
func learn(
	ctx context.Context, device torch.Device, members []member, s schedule, tick func(updates int),
) ([][]trainer.Layer, error) {
	arena := torch.NewArena(device)
	defer arena.Close()
	var l *learner
	err := arena.Do(func() { l = newLearner(arena, members, s) })
	for done := 0; done < s.updates && err == nil; done += roundUpdates {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		end := min(done+roundUpdates, s.updates)
		err = arena.Do(func() {
			for update := done + 1; update <= end; update++ {
				l.update(s.rateAt(update), update)
			}
		})
		tick(end - done)
	}
	if err != nil {
		return nil, fmt.Errorf("training the forecaster: %w", err)
	}
	flat := make([]float32, l.shape.Count())
	err = arena.Do(func() { torch.Read(l.network.Flat, flat) })
	learned := make([][]trainer.Layer, len(members))
	for i := range members {
		learned[i] = l.shape.Layers(flat, i)
	}
	return learned, err
}

func newLearner(a *torch.Arena, members []member, s schedule) *learner {
	const inputs = trainer.ForecasterInputs
	count := len(members)
	l := &learner{shape: mlp.Shape{Members: count, Widths: []int{inputs}}}
	for _, layer := range members[0].start {
		l.shape.Widths = append(l.shape.Widths, len(layer.Bias))
	}
	flat := make([]float32, l.shape.Count())
	var seeds []uint64
	var firsts, counts []int64
	for i, m := range members {
		l.shape.SetLayers(flat, i, m.start)
		seeds = append(seeds, m.seed)
		firsts = append(firsts, int64(m.first))
		counts = append(counts, int64(m.count))
	}
	l.network = mlp.NewParameters(a, l.shape)
	torch.Write(l.network.Flat, flat)
	l.gradient = mlp.NewParameters(a, l.shape)
	l.optimiser = mlp.NewOptimiser(a, mlp.Adam, l.shape, s.weightDecay)
	l.sampler = mlp.NewSampler(a, seeds, s.batch)
	l.sampler.SetRanges(firsts, counts)
	l.upload(a, members)

	l.drawn = l.sampler.Rows.View(count, s.batch)
	l.place = a.Ints(count, s.batch)
	l.tableRows = l.place.View(-1)
	l.batch = a.Floats(count*s.batch, inputs)
	l.batchTarget = a.Floats(count * s.batch)
	l.target = l.batchTarget.View(count, 1, s.batch)
	l.pass = mlp.NewPass(a, l.shape, l.batch, s.batch).WithGradients(a)
	l.weighQuantiles(a, s.batch)
	return l
}

// upload puts each set of examples on the device once, however many members share it.
func (l *learner) upload(a *torch.Arena, members []member) {
	const chunk = 1 << 22 // values; a write copies them on the host first
	at, total := map[*Examples]int{}, 0
	var offsets, lengths []int64
	for _, m := range members {
		if _, placed := at[m.examples]; !placed {
			at[m.examples] = total
			total += m.examples.Len()
		}
		offsets = append(offsets, int64(at[m.examples]))
		lengths = append(lengths, int64(m.examples.Len()))
	}
	l.inputs = a.Floats(total, trainer.ForecasterInputs)
	l.targets = a.Floats(total)
	for examples, row := range at {
		torch.WriteAt(l.targets, row, examples.targets)
		for from := 0; from < len(examples.inputs); from += chunk {
			part := examples.inputs[from:min(from+chunk, len(examples.inputs))]
			torch.WriteAt(l.inputs, row*trainer.ForecasterInputs+from, part)
		}
	}
	l.offset = a.Ints(len(members), 1)
	l.length = a.Ints(len(members), 1)
	torch.Write(l.offset, offsets)
	torch.Write(l.length, lengths)
}

// weighQuantiles prepares the pinball loss's gradient, which is sign(output − target)/2 + 1/2 − p for the odds p.
func (l *learner) weighQuantiles(a *torch.Arena, batch int) {
	var slopes, leans []float32
	for _, p := range trainer.Odds() {
		weight := weightOf(p) / float64(batch)
		slopes = append(slopes, float32(weight/2))
		leans = append(leans, float32(weight*(0.5-p)))
	}
	l.slope = a.Floats(1, trainer.Quantiles, 1)
	l.lean = a.Floats(1, trainer.Quantiles, 1)
	torch.Write(l.slope, slopes)
	torch.Write(l.lean, leans)
}

// update takes the number-th gradient step for every member, each on a fresh batch.
func (l *learner) update(rate float64, number int) {
	l.sampler.Draw()
	l.place.Remainder(l.drawn, l.length)
	l.place.Add(l.place, l.offset)
	l.batch.SelectRows(l.inputs, l.tableRows)
	l.batchTarget.SelectRows(l.targets, l.tableRows)

	l.pass.Forward(l.network)
	gradient := l.pass.OutputGradient()
	gradient.Sub(l.pass.Output(), l.target)
	gradient.Sign(gradient)
	gradient.AddProduct(l.lean, gradient, l.slope)
	l.pass.Backward(l.network, l.gradient)
	l.optimiser.Step(l.network.Flat, l.gradient.Flat, rate, number)
}
