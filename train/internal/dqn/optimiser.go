package dqn

import (
	"math"

	"github.com/tideline/tideline/train/internal/torch"
)

const (
	adamMeanDecay      = 0.9
	adamSquareDecay    = 0.999
	rmsPropSquareDecay = 0.99
	optimiserEpsilon   = 1e-8
	// A dead unit's moments would decay into subnormal numbers, on which processors crawl.
	gradientFloor = 1e-15
)

// optimiser keeps its moments in tensors of its own, which libtorch's could not save.
type optimiser struct {
	kind                  Optimiser
	weightDecay           float64
	mean, square, scratch torch.Tensor
}

func newOptimiser(a *torch.Arena, c Config) *optimiser {
	count := parameterCount(c)
	return &optimiser{c.Optimiser, c.WeightDecay, a.Floats(count), a.Floats(count), a.Floats(count)}
}

// step takes the number-th step, counted from 1.
func (o *optimiser) step(values, gradient torch.Tensor, rate float64, number int) {
	if o.weightDecay > 0 {
		values.Scale(1 - rate*o.weightDecay)
	}
	gradient.Shift(gradientFloor)
	direction, squareDecay, epsilon := gradient, rmsPropSquareDecay, optimiserEpsilon
	if o.kind == Adam {
		o.mean.Approach(gradient, 1-adamMeanDecay)
		// Both moments start at zero; correcting the scalars for that saves two passes.
		squareBias := math.Sqrt(1 - math.Pow(adamSquareDecay, float64(number)))
		rate *= squareBias / (1 - math.Pow(adamMeanDecay, float64(number)))
		direction, squareDecay, epsilon = o.mean, adamSquareDecay, epsilon*squareBias
	}
	o.scratch.Mul(gradient, gradient)
	o.square.Approach(o.scratch, 1-squareDecay)
	o.scratch.Sqrt(o.square)
	o.scratch.Shift(epsilon)
	o.scratch.Scale(-1 / rate)
	values.AddQuotient(direction, o.scratch)
}
