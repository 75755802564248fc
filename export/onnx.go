package export

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tideline/tideline/runtime/trainer"
)

// ONNX 1.8 has all that a perceptron needs, and every runtime in use reads it.
const (
	onnxIRVersion = 7
	onnxOpset     = 13
	onnxFloat     = 1
	// onnxMetadataVersion is that of the keys in a model's metadata.
	onnxMetadataVersion = "1"
)

// ONNX returns the network in a policy file as an ONNX model, from rows of features to rows
// of values, with the normalisation inside. Features, masks and the guard are left to its caller.
func ONNX(data []byte) ([]byte, error) {
	file, actions, err := load(data)
	if err != nil {
		return nil, err
	}
	if file.Network == nil {
		return nil, errors.New("the policy is a planner or a tuned rule, with no network for ONNX to hold; " +
			"export it as Go source, or train with agent.export: network")
	}
	metadata := map[string]string{
		"format": "tideline-onnx", "format_version": onnxMetadataVersion,
		"task": file.Task, "policy_checksum": file.Checksum,
	}
	err = addAsJSON(metadata, map[string]any{
		"features": file.Features, "actions": actions, "spec": file.Spec, "provenance": file.Provenance,
	})
	if err != nil {
		return nil, err
	}
	// ModelProto: ir_version, producer_name, producer_version, graph, opset_import and metadata_props.
	model := message{}.number(1, onnxIRVersion).text(2, "tideline").text(3, file.Provenance.Build).
		nested(7, graph(file.Task, file.Network)).nested(8, message{}.number(2, onnxOpset))
	for _, name := range slices.Sorted(maps.Keys(metadata)) {
		model = model.nested(14, message{}.text(1, name).text(2, metadata[name]))
	}
	return model, nil
}

// graph returns a GraphProto: its nodes, name, initializers, input and output.
func graph(name string, network *trainer.Network) message {
	const input, output = "features", "values"
	var g message
	last := input
	// apply adds a NodeProto (input, output, op_type) that takes the last one's result and some constants.
	apply := func(operator, result string, constants ...constant) {
		node := message{}.text(1, last)
		for _, c := range constants {
			g, node = g.nested(5, c.tensor()), node.text(1, c.name)
		}
		g, last = g.nested(1, node.text(2, result).text(4, operator)), result
	}
	offset, scale, layers := network.Values()
	apply("Sub", "centred", constant{"offset", offset, []int{len(offset)}})
	apply("Mul", "normalised", constant{"scale", scale, []int{len(scale)}})
	for i, layer := range layers {
		prefix, outputs := fmt.Sprintf("layers_%d_", i), len(layer.Bias)
		weights := constant{prefix + "weight", layer.Weights, []int{len(layer.Weights) / outputs, outputs}}
		bias := constant{prefix + "bias", layer.Bias, []int{outputs}}
		if i == len(layers)-1 {
			apply("Gemm", output, weights, bias)
		} else {
			apply("Gemm", prefix+"sum", weights, bias)
			apply("Relu", prefix+"output")
		}
	}
	return g.text(2, name).nested(11, rowsOf(input, network.Inputs())).nested(12, rowsOf(output, network.Outputs()))
}

type constant struct {
	name   string
	values []float32
	shape  []int
}

// tensor returns a TensorProto: dims, data_type, name and raw_data.
func (c constant) tensor() (m message) {
	for _, size := range c.shape {
		m = m.number(1, size)
	}
	raw, _ := binary.Append(nil, binary.LittleEndian, c.values) // it takes any float32
	return m.number(2, onnxFloat).text(8, c.name).nested(9, raw)
}

// rowsOf returns the ValueInfoProto of any number of rows of floats.
func rowsOf(name string, width int) message {
	shape := message{}.nested(1, message{}.text(2, "rows")).nested(1, message{}.number(1, width))
	tensorType := message{}.number(1, onnxFloat).nested(2, shape)
	return message{}.text(1, name).nested(2, message{}.nested(1, tensorType))
}

// message is an encoded protocol buffer, to which each method appends a field by its number in onnx.proto.
type message []byte

func (m message) number(field protowire.Number, value int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

func (m message) text(field protowire.Number, value string) message {
	return m.nested(field, []byte(value))
}

func (m message) nested(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}
