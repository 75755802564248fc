package mlp

import (
	"math"

	"github.com/tideline/tideline/train/internal/torch"
)

// Method turns gradients into steps.
type Method string

// The methods, with PyTorch's default constants.
const (
	Adam    Method = "adam"
	RMSProp Method = "rmsprop"
)

const (
	adamMeanDecay      = 0.9
	adamSquareDecay    = 0.999
	rmsPropSquareDecay = 0.99
	optimiserEpsilon   = 1e-8
	// A dead unit's mean gradient would decay into subnormal numbers, on which processors crawl.
	gradientFloor = 1e-15
)

// Optimiser keeps its moments in tensors of its own, which libtorch's could not save.
type Optimiser struct {
	kind                  Method
	weightDecay           float64
	Mean, Square, scratch torch.Tensor
	// Single values: libtorch is slower to take a Go number than a tensor.
	floor, epsilonSquared, stepSize torch.Tensor
}

// NewOptimiser returns one that shrinks the parameters by a share of the rate at each step.
func NewOptimiser(a *torch.Arena, kind Method, shape Shape, weightDecay float64) *Optimiser {
	count := shape.Count()
	o := &Optimiser{
		kind: kind, weightDecay: weightDecay,
		Mean: a.Floats(count), Square: a.Floats(count), scratch: a.Floats(count),
		floor: a.Floats(1), epsilonSquared: a.Floats(1), stepSize: a.Floats(1),
	}
	o.floor.Fill(gradientFloor)
	o.epsilonSquared.Fill(optimiserEpsilon * optimiserEpsilon)
	return o
}

// Step takes the number-th step, counted from 1. Epsilon is under the square root.
func (o *Optimiser) Step(values, gradient torch.Tensor, rate float64, number int) {
	if o.weightDecay > 0 {
		o.stepSize.Fill(1 - rate*o.weightDecay)
		values.Mul(values, o.stepSize)
	}
	direction, squareDecay := gradient, rmsPropSquareDecay
	if o.kind == Adam {
		o.scratch.Add(gradient, o.floor)
		o.Mean.Approach(o.scratch, 1-adamMeanDecay)
		// Both moments start at zero; correcting the rate for that saves two passes.
		rate *= math.Sqrt(1-math.Pow(adamSquareDecay, float64(number))) / (1 - math.Pow(adamMeanDecay, float64(number)))
		direction, squareDecay = o.Mean, adamSquareDecay
	}
	o.scratch.AddProduct(o.epsilonSquared, gradient, gradient)
	o.Square.Approach(o.scratch, 1-squareDecay)
	o.scratch.InverseSqrt(o.Square)
	o.scratch.Mul(o.scratch, direction)
	o.stepSize.Fill(-rate)
	values.AddProduct(values, o.scratch, o.stepSize)
}
