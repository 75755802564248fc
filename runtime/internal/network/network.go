// Package network runs a small perceptron, with the same bits on every processor.
package network

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// The limits of a network's shape.
const (
	MaxLayers = 16
	MaxWidth  = 2048
	// lanes is the kernel's unit: a layer's outputs are padded to a multiple of it.
	lanes = 8
)

var (
	errShape     = errors.New("inputs and outputs are not the same whole number of rows")
	errWorkspace = errors.New("the workspace is too small for this network")
	errNotFinite = errors.New("an input or output of the network is not finite")
)

// Layer is a fully connected layer. Weights has a row of len(Bias) values for each input.
type Layer struct {
	Weights []float32
	Bias    []float32
}

// Network is a perceptron with a ReLU after each layer but the last. It sees each
// input as (input − offset) × scale, and gives the same bits on every processor.
// It never changes, so goroutines may share it, each with its own Workspace.
type Network struct {
	offset, scale []float32
	layers        []paddedLayer
	widest        int
}

type paddedLayer struct {
	inputs, outputs int
	weights, bias   []float32
}

// Workspace holds a forward pass's intermediate values, so that it need not allocate.
type Workspace struct {
	front, back []float32
}

// New checks and copies a network's values.
func New(offset, scale []float32, layers []Layer) (*Network, error) {
	inputs := len(offset)
	if inputs < 1 || inputs > MaxWidth || len(scale) != inputs || !finite(offset) || !finite(scale) {
		return nil, fmt.Errorf("the normalisation needs a finite offset and scale for each of 1 to %d inputs", MaxWidth)
	}
	if len(layers) < 1 || len(layers) > MaxLayers {
		return nil, fmt.Errorf("a network has 1 to %d layers, not %d", MaxLayers, len(layers))
	}
	n := &Network{offset: slices.Clone(offset), scale: slices.Clone(scale), widest: inputs}
	for i, layer := range layers {
		outputs := len(layer.Bias)
		if outputs < 1 || outputs > MaxWidth || len(layer.Weights) != inputs*outputs {
			return nil, fmt.Errorf("layer %d has %d weights for %d inputs and %d outputs (1 to %d)",
				i, len(layer.Weights), inputs, outputs, MaxWidth)
		}
		if !finite(layer.Weights) || !finite(layer.Bias) {
			return nil, fmt.Errorf("layer %d has a weight that is not finite", i)
		}
		stride := (outputs + lanes - 1) / lanes * lanes
		padded := paddedLayer{inputs, outputs, make([]float32, inputs*stride), make([]float32, stride)}
		copy(padded.bias, layer.Bias)
		for row := range inputs {
			copy(padded.weights[row*stride:], layer.Weights[row*outputs:][:outputs])
		}
		n.layers = append(n.layers, padded)
		n.widest = max(n.widest, stride)
		inputs = outputs
	}
	return n, nil
}

// Unscaled is New for a network that takes its inputs as they are. It has a layer.
func Unscaled(layers []Layer) (*Network, error) {
	inputs := len(layers[0].Weights) / max(len(layers[0].Bias), 1)
	scale := make([]float32, inputs)
	for i := range scale {
		scale[i] = 1
	}
	return New(make([]float32, inputs), scale, layers)
}

// Inputs returns the length of one row of inputs.
func (n *Network) Inputs() int { return len(n.offset) }

// Outputs returns the length of one row of outputs.
func (n *Network) Outputs() int { return n.layers[len(n.layers)-1].outputs }

// Values returns a copy of what New was given.
func (n *Network) Values() (offset, scale []float32, layers []Layer) {
	for _, padded := range n.layers {
		layer := Layer{Bias: slices.Clone(padded.bias[:padded.outputs])}
		for row := range padded.inputs {
			layer.Weights = append(layer.Weights, padded.weights[row*len(padded.bias):][:padded.outputs]...)
		}
		layers = append(layers, layer)
	}
	return slices.Clone(n.offset), slices.Clone(n.scale), layers
}

// NewWorkspace returns scratch space for one goroutine's forward passes.
func (n *Network) NewWorkspace() *Workspace {
	return &Workspace{make([]float32, n.widest), make([]float32, n.widest)}
}

// Forward fills outputs with a row for each row of inputs: one for a single
// decision, or a batch of candidates. It does not allocate.
func (n *Network) Forward(w *Workspace, inputs, outputs []float32) error {
	in, out := n.Inputs(), n.Outputs()
	rows := len(inputs) / in
	if rows == 0 || len(inputs) != rows*in || len(outputs) != rows*out {
		return errShape
	}
	if w == nil || len(w.front) < n.widest {
		return errWorkspace
	}
	for row := range rows {
		from, to := w.front, w.back
		// A ReLU would turn NaN into a plausible zero.
		if !normalise(from[:in], inputs[row*in:], n.offset, n.scale) {
			return errNotFinite
		}
		for i := range n.layers {
			layer := &n.layers[i]
			dense(to[:len(layer.bias)], from[:layer.inputs], layer.weights, layer.bias, i < len(n.layers)-1)
			from, to = to, from
		}
		copy(outputs[row*out:], from[:out])
	}
	if !finite(outputs) {
		return errNotFinite
	}
	return nil
}

// normalise reports whether all its results are finite.
func normalise(into, inputs, offset, scale []float32) bool {
	inputs, offset, scale = inputs[:len(into)], offset[:len(into)], scale[:len(into)]
	var carries uint32
	for i := range into {
		value := (inputs[i] - offset[i]) * scale[i]
		into[i] = value
		carries |= exponentCarry(value)
	}
	return carries>>31 == 0
}

func finite(values []float32) bool {
	var carries uint32
	for _, value := range values {
		carries |= exponentCarry(value)
	}
	return carries>>31 == 0
}

// exponentCarry has its top bit set only for NaN and infinity, whose exponents are all ones.
func exponentCarry(value float32) uint32 { return math.Float32bits(value)&0x7f800000 + 0x00800000 }
