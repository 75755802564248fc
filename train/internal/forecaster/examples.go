package forecaster

import (
	"math"
	"math/rand/v2"

	"github.com/tideline/tideline/runtime/trainer"
)

// Examples are inputs of the forecaster, each with what then came.
type Examples struct {
	inputs  []float32
	targets []float32
}

// Len returns their number.
func (e *Examples) Len() int { return len(e.targets) }

// example is one row of Examples.
type example struct {
	inputs [trainer.ForecasterInputs]float32
	target float32
	scale  float32 // how much the load moves over such a time, as a share
}

// drawExample makes one from the step that an examiner looks at, given the loads after it. Its target is any one step
// of the stretch, so that the network learns the distribution over all of them. A negative load is not known.
func drawExample(
	examiner *trainer.Examiner, ahead trainer.Stretch, coming []float64, random *rand.Rand,
) (x example, known bool) {
	step := ahead.From + random.IntN(ahead.To-ahead.From+1)
	if step > len(coming) || !(coming[step-1] >= 0) {
		return x, false
	}
	x.target, x.scale = examiner.Example(ahead, coming[step-1], &x.inputs)
	return x, true
}

func (e *Examples) add(x *example) {
	e.targets = append(e.targets, x.target)
	e.inputs = append(e.inputs, x.inputs[:]...)
}

// weightOf evens out the quantiles' pull. The pinball loss's own gradient is tiny for most examples in the far tail.
func weightOf(odds float64) float64 { return 1 / math.Sqrt(max(odds*(1-odds), 0.005)) }

// loss sums the weighted pinball loss of a network over a range of the examples.
func (e *Examples) loss(network *trainer.Network, from, to int) (sum float64) {
	const width = trainer.ForecasterInputs
	outputs := make([]float32, (to-from)*trainer.Quantiles)
	if to > from && network.Forward(network.NewWorkspace(), e.inputs[from*width:to*width], outputs) != nil {
		return math.Inf(1)
	}
	for q, odds := range trainer.Odds() {
		weight := weightOf(odds)
		for row, target := range e.targets[from:to] {
			miss := float64(target - outputs[row*trainer.Quantiles+q])
			sum += weight * max(odds*miss, (odds-1)*miss)
		}
	}
	return sum
}
