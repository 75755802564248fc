package torch

import (
	"unsafe"

	"github.com/sugarme/gotch/libtch"
)

// Autograd differentiates a population's perceptrons with libtorch's own engine.
// It is the reference to which tests hold the learner's explicit backward pass.
//
// parameters alternate weights [members, out, in] and biases [members, out, 1].
// The loss is the sum of squares of (outputs × project − goal), and the result has
// a gradient for each parameter.
func Autograd(parameters []Tensor, inputs, project, goal Tensor) []Tensor {
	a := inputs.arena
	skipAutograd(false)
	defer skipAutograd(true)
	leaves := make([]Tensor, len(parameters))
	for i, parameter := range parameters {
		libtch.AtgDetach(a.result, parameter.handle)
		libtch.AtgSetRequiresGrad(a.result, a.keep().handle, 1)
		leaves[i] = a.keep()
	}
	x := inputs
	for i := 0; i < len(leaves); i += 2 {
		if i > 0 {
			libtch.AtgRelu(a.result, x.handle)
			x = a.keep()
		}
		libtch.AtgBmm(a.result, leaves[i].handle, x.handle)
		libtch.AtgAdd(a.result, a.keep().handle, leaves[i+1].handle)
		x = a.keep()
	}
	const sumOfSquares = 2
	libtch.AtgReshape(a.result, x.Transposed().handle, []int64{project.size(0), 1, project.size(1)}, 3)
	libtch.AtgBmm(a.result, a.keep().handle, project.handle)
	libtch.AtgMseLoss(a.result, a.keep().handle, goal.handle, sumOfSquares)
	libtch.AtBackward(a.keep().handle, 0, 0)
	check()
	gradients := make([]Tensor, len(leaves))
	for i, leaf := range leaves {
		libtch.AtgGrad(a.result, leaf.handle)
		gradients[i] = a.keep()
	}
	return gradients
}

func (t Tensor) size(dimension int) int64 {
	shape := make([]int64, libtch.AtDim(t.handle))
	libtch.AtShape(t.handle, unsafe.Pointer(&shape[0]))
	return shape[dimension]
}
