package mlp

import "github.com/tideline/tideline/train/internal/torch"

// Pass holds the activations of a number of rows, each [members, width, rows]:
// MKL takes three times as long over a product whose last dimension is a few outputs.
type Pass struct {
	Activations []torch.Tensor // the input first
	Gradients   []torch.Tensor // at each layer's output
	transposed  []torch.Tensor // each layer's input
	shape       Shape
	rows        int
}

// NewPass returns one that reads a tensor of [members, rows, inputs] values.
func NewPass(a *torch.Arena, shape Shape, input torch.Tensor, rows int) Pass {
	p := Pass{shape: shape, rows: rows}
	p.Activations = append(p.Activations, input.View(shape.Members, rows, shape.Widths[0]).Transposed())
	for _, width := range shape.Widths[1:] {
		p.Activations = append(p.Activations, a.Floats(shape.Members, width, rows))
	}
	return p
}

// WithGradients returns the pass with room to go backward.
func (p Pass) WithGradients(a *torch.Arena) Pass {
	for i, width := range p.shape.Widths[1:] {
		p.transposed = append(p.transposed, p.Activations[i].Transposed())
		p.Gradients = append(p.Gradients, a.Floats(p.shape.Members, width, p.rows))
	}
	return p
}

// Output returns the last activations, as [members, outputs, rows].
func (p Pass) Output() torch.Tensor { return p.Activations[len(p.Activations)-1] }

// OutputGradient is for the caller to fill in before Backward. It has the shape of Output.
func (p Pass) OutputGradient() torch.Tensor { return p.Gradients[len(p.Gradients)-1] }

// Forward runs the input through a population.
func (p Pass) Forward(network Parameters) {
	for i, weights := range network.Weights {
		if i > 0 {
			p.Activations[i].Rectify()
		}
		p.Activations[i+1].Affine(weights, p.Activations[i], network.Biases[i])
	}
}

// Backward carries OutputGradient back through the last forward pass, into gradient.
// It is written out because autograd's graph costs more than these small products.
func (p Pass) Backward(network, gradient Parameters) {
	for i := len(network.Weights) - 1; i >= 0; i-- {
		gradient.Weights[i].MatMul(p.Gradients[i], p.transposed[i])
		gradient.Biases[i].Sum(p.Gradients[i], 2)
		if i > 0 {
			p.Gradients[i-1].MatMul(network.transposed[i], p.Gradients[i])
			p.Gradients[i-1].KeepWherePositive(p.Activations[i])
		}
	}
}
