package export

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tideline/tideline/runtime/policy"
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
		kind := "tuned rule"
		if file.Forecaster != nil {
			kind = "planner"
		}
		return nil, fmt.Errorf("the policy is a %s, with no network for ONNX to hold; "+
			"export it as Go source, or train with agent.export: network", kind)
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
		nested(7, graph(file)).nested(8, message{}.number(2, onnxOpset))
	for _, name := range slices.Sorted(maps.Keys(metadata)) {
		model = model.nested(14, message{}.text(1, name).text(2, metadata[name]))
	}
	return model, nil
}

const graphInput, graphOutput = "features", "values"

// graphBuilder makes a GraphProto, one node after another.
type graphBuilder struct {
	message
	last string // the newest result
}

// node adds a NodeProto (input, output, op_type), of some earlier results and then some constants.
func (g *graphBuilder) node(operator, result string, inputs []string, constants ...constant) {
	var node message
	for _, input := range inputs {
		node = node.text(1, input)
	}
	for _, c := range constants {
		g.message = g.nested(5, c.tensor())
		node = node.text(1, c.name)
	}
	g.message = g.nested(1, node.text(2, result).text(4, operator))
	g.last = result
}

// apply adds a node that takes the newest result.
func (g *graphBuilder) apply(operator, result string, constants ...constant) {
	g.node(operator, result, []string{g.last}, constants...)
}

// graph returns a GraphProto: its nodes, name, initializers, input and output.
func graph(file *policy.File) message {
	g, network := &graphBuilder{last: graphInput}, file.Network
	offset, scale, layers := network.Values()
	g.apply("Sub", "centred", constant{"offset", offset, []int{len(offset)}})
	g.apply("Mul", "normalised", constant{"scale", scale, []int{len(scale)}})
	for i, layer := range layers {
		prefix, outputs := fmt.Sprintf("layers_%d_", i), len(layer.Bias)
		weights := constant{prefix + "weight", layer.Weights, []int{len(layer.Weights) / outputs, outputs}}
		bias := constant{prefix + "bias", layer.Bias, []int{outputs}}
		switch {
		case i < len(layers)-1:
			g.apply("Gemm", prefix+"sum", weights, bias)
			g.apply("Relu", prefix+"output")
		case file.Forecaster == nil:
			g.apply("Gemm", graphOutput, weights, bias)
		default:
			g.apply("Gemm", "correction", weights, bias)
			g.addPlannedValues(file.Features, outputs)
		}
	}
	return g.text(2, file.Task).nested(11, rowsOf(graphInput, network.Inputs())).
		nested(12, rowsOf(graphOutput, network.Outputs()))
}

// addPlannedValues makes the output a decision's whole values, where the network only corrects a planner.
// The features hold the planner's values softened, and y(|y| + √(y² + 4))/2 undoes that.
func (g *graphBuilder) addPlannedValues(features []string, outputs int) {
	correction, pick := g.last, make([]float32, len(features)*outputs)
	for output := range outputs {
		if input := slices.Index(features, fmt.Sprint("planned_", output+1)); input >= 0 {
			pick[input*outputs+output] = 1
		}
	}
	g.node("MatMul", "soft", []string{graphInput}, constant{"pick", pick, []int{len(features), outputs}})
	g.apply("Abs", "size")
	g.node("Mul", "square", []string{"soft", "soft"})
	g.apply("Add", "radicand", constant{"four", []float32{4}, []int{1}})
	g.apply("Sqrt", "root")
	g.node("Add", "factor", []string{"root", "size"})
	g.node("Mul", "twice", []string{"factor", "soft"})
	g.apply("Mul", "planned", constant{"half", []float32{0.5}, []int{1}})
	g.node("Add", graphOutput, []string{correction, "planned"})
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
