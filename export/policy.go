// Package export writes a policy out: as a policy file, signed or not, as an ONNX model, or as Go source.
package export

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/trainer"
)

// Encode returns file as a safetensors file; the same content gives the same bytes.
// It works out the checksum itself. A file without a Version gets the first.
func Encode(file *policy.File) ([]byte, error) { return encode(file, nil) }

// encode signs the file if there is a key.
func encode(file *policy.File, key ed25519.PrivateKey) ([]byte, error) {
	var offset, scale []float32
	var layers, forecaster []trainer.Layer
	if file.Network != nil {
		offset, scale, layers = file.Network.Values()
	}
	if file.Forecaster != nil {
		_, _, forecaster = file.Forecaster.Values()
	}
	blankChecksum := "sha256:" + strings.Repeat("0", 2*sha256.Size)
	metadata := map[string]string{
		"format": trainer.PolicyFormat, "format_version": strconv.Itoa(max(file.Version, 1)),
		"task": file.Task, "checksum": blankChecksum,
	}
	blankSignature := "ed25519:" + strings.Repeat("0", 2*ed25519.SignatureSize)
	if key != nil {
		metadata["signature"] = blankSignature
	}
	err := addAsJSON(metadata, map[string]any{
		"features": file.Features, "normalisation": map[string][]float32{"offset": offset, "scale": scale},
		"spec": file.Spec, "samples": file.Samples, "provenance": file.Provenance,
	})
	if err != nil {
		return nil, err
	}
	data, err := safetensors(metadata, layers, forecaster)
	if err != nil {
		return nil, err
	}
	fill := func(name, blank, value string) {
		entry := `"` + name + `":"`
		data = bytes.Replace(data, []byte(entry+blank), []byte(entry+value), 1)
	}
	if key != nil {
		fill("signature", blankSignature, "ed25519:"+hex.EncodeToString(ed25519.Sign(key, data)))
	}
	sum := sha256.Sum256(data)
	fill("checksum", blankChecksum, "sha256:"+hex.EncodeToString(sum[:]))
	if _, err := policy.Parse(data); err != nil {
		return nil, err
	}
	return data, nil
}

// addAsJSON puts each value into metadata, which takes only text.
func addAsJSON(metadata map[string]string, values map[string]any) error {
	for name, value := range values {
		text, err := json.Marshal(value)
		if err != nil {
			return fmt.Errorf("the policy's %s: %w", name, err)
		}
		metadata[name] = string(text)
	}
	return nil
}

func safetensors(metadata map[string]string, layers, forecaster []trainer.Layer) ([]byte, error) {
	entries := map[string]any{"__metadata__": metadata}
	var body bytes.Buffer
	add := func(name string, values []float32, shape ...int) {
		from := body.Len()
		_ = binary.Write(&body, binary.LittleEndian, values) // a buffer takes any float32
		entries[name] = map[string]any{"dtype": "F32", "shape": shape, "data_offsets": []int{from, body.Len()}}
	}
	addLayers := func(prefix string, layers []trainer.Layer) {
		for i, layer := range layers {
			outputs := len(layer.Bias)
			add(fmt.Sprintf("%s%d.weight", prefix, i), layer.Weights, len(layer.Weights)/outputs, outputs)
			add(fmt.Sprintf("%s%d.bias", prefix, i), layer.Bias, outputs)
		}
	}
	addLayers(trainer.NetworkTensors, layers)
	addLayers(trainer.ForecasterTensors, forecaster)
	header, err := json.Marshal(entries)
	if err != nil {
		return nil, err
	}
	// Readers that map the file want the tensors aligned.
	for len(header)%8 != 0 {
		header = append(header, ' ')
	}
	data := binary.LittleEndian.AppendUint64(nil, uint64(len(header)))
	return append(append(data, header...), body.Bytes()...), nil
}
