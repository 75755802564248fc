// Package mlp is a population of perceptrons on libtorch, as one batched product: their parameters, both passes,
// the optimiser and the drawing of batches. The Q-learners and the forecaster's trainer are built from it.
package mlp

import (
	"math"
	"math/rand/v2"

	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/torch"
)

// Shape is that of a population. Widths lists the inputs, each hidden layer, and the outputs.
type Shape struct {
	Members int
	Widths  []int
}

// Span locates one layer in a population's flat values: all members' weights, then all their biases.
type Span struct{ In, Out, WeightsAt, BiasesAt int }

// Spans returns each layer's.
func (s Shape) Spans() (all []Span) {
	at := 0
	for i, out := range s.Widths[1:] {
		in := s.Widths[i]
		all = append(all, Span{in, out, at, at + s.Members*in*out})
		at += s.Members * (in + 1) * out
	}
	return all
}

// Count returns the number of the population's parameters.
func (s Shape) Count() int {
	last := s.Spans()[len(s.Widths)-2]
	return last.BiasesAt + s.Members*last.Out
}

// Of returns one member's part of flat values, without copying it. Its weights have a row for each output.
func (s Span) Of(flat []float32, member int) (weights, biases []float32) {
	return flat[s.WeightsAt+member*s.In*s.Out:][:s.In*s.Out], flat[s.BiasesAt+member*s.Out:][:s.Out]
}

// Layers returns one member's as the runtime lays them out.
func (s Shape) Layers(flat []float32, member int) (layers []trainer.Layer) {
	for _, span := range s.Spans() {
		weights, biases := span.Of(flat, member)
		layer := trainer.Layer{Weights: make([]float32, len(weights)), Bias: biases}
		for i, weight := range weights {
			layer.Weights[i%span.In*span.Out+i/span.In] = weight
		}
		layers = append(layers, layer)
	}
	return layers
}

// SetLayers undoes Layers.
func (s Shape) SetLayers(flat []float32, member int, layers []trainer.Layer) {
	for at, span := range s.Spans() {
		weights, biases := span.Of(flat, member)
		copy(biases, layers[at].Bias)
		for i := range weights {
			weights[i] = layers[at].Weights[i%span.In*span.Out+i/span.In]
		}
	}
}

// Draw gives a member its first values, uniformly within ±1/√inputs.
// They are drawn in Go, so that they depend on the seed alone.
func (s Shape) Draw(flat []float32, member int, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	for _, span := range s.Spans() {
		bound := 1 / math.Sqrt(float64(span.In))
		weights, biases := span.Of(flat, member)
		for _, values := range [][]float32{weights, biases} {
			for j := range values {
				values[j] = float32((2*random.Float64() - 1) * bound)
			}
		}
	}
}

// Parameters are a population's weights and biases, as views of one flat tensor,
// so that the optimiser needs one call for all of them.
type Parameters struct {
	Flat            torch.Tensor
	Weights, Biases []torch.Tensor // [members, out, in] and [members, out, 1]
	transposed      []torch.Tensor
}

// NewParameters returns zeros.
func NewParameters(a *torch.Arena, shape Shape) Parameters {
	members := shape.Members
	p := Parameters{Flat: a.Floats(shape.Count())}
	for _, s := range shape.Spans() {
		weights := p.Flat.Narrow(0, s.WeightsAt, members*s.In*s.Out).View(members, s.Out, s.In)
		p.Weights = append(p.Weights, weights)
		p.transposed = append(p.transposed, weights.Transposed())
		p.Biases = append(p.Biases, p.Flat.Narrow(0, s.BiasesAt, members*s.Out).View(members, s.Out, 1))
	}
	return p
}
