//go:build integration

package export_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/tideline/tideline/export"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/trainer"
)

func TestIntegrationPythonGetsOurValuesFromONNXAndSafetensors(t *testing.T) {
	peers := os.Getenv("TIDELINE_PEERS")
	if peers == "" {
		t.Fatal("set TIDELINE_PEERS to a Python environment with onnx, onnxruntime and safetensors, " +
			"or use make test-integration")
	}
	for _, task := range []string{"scaling", "placement"} {
		data := testkit.Must(os.ReadFile(trainedPath(task)))
		file := testkit.Must(policy.Parse(data))
		rows := likelyRows(file.Network, 1000)
		want := make([]float32, len(rows)*file.Network.Outputs())
		testkit.Check(file.Network.Forward(file.Network.NewWorkspace(), slices.Concat(rows...), want))

		var got struct {
			ONNX, Safetensors []float32
			Metadata          map[string]string
		}
		model := testkit.WriteFile(t, "model.onnx", testkit.Must(export.ONNX(data)))
		inputs := testkit.WriteFile(t, "rows.json", testkit.Must(json.Marshal(rows)))
		python := filepath.Join(peers, "bin", "python")
		printed := runIn(t, ".", python, "testdata/evaluate.py", trainedPath(task), model, inputs)
		testkit.Check(json.Unmarshal([]byte(printed), &got))
		for reader, values := range map[string][]float32{"ONNX Runtime": got.ONNX, "safetensors": got.Safetensors} {
			if len(values) != len(want) {
				t.Fatalf("%s, %s: %d values, want %d", task, reader, len(values), len(want))
			}
			worst := 0.0
			for i, value := range values {
				worst = max(worst, math.Abs(float64(value-want[i]))/max(1, math.Abs(float64(want[i]))))
			}
			t.Logf("%s, %s: off by up to %.2g", task, reader, worst)
			if !(worst < 1e-4) {
				t.Errorf("%s, %s: the values are not the runtime's", task, reader)
			}
		}

		var features, actions []string
		testkit.Check(json.Unmarshal([]byte(got.Metadata["features"]), &features))
		testkit.Check(json.Unmarshal([]byte(got.Metadata["actions"]), &actions))
		if !slices.Equal(features, file.Features) || len(actions) != file.Network.Outputs() ||
			got.Metadata["task"] != task || got.Metadata["policy_checksum"] != file.Checksum {
			t.Errorf("%s: the metadata is %v", task, got.Metadata)
		}
		if task != trainer.ScalingTask {
			continue
		}
		names := func(name string, change int) bool { return testkit.Must(strconv.Atoi(name)) == change }
		if !slices.EqualFunc(actions, testkit.Must(trainer.OpenPolicy(file)).Spec().Actions, names) {
			t.Errorf("the actions are %v", actions)
		}
	}
}

func TestIntegrationONNXOfAPlannersNetworkGivesTheWholeValues(t *testing.T) {
	path := testkit.Repository("runtime/scaling/testdata/v3.safetensors")
	data := testkit.Must(os.ReadFile(path))
	var samples []struct{ Inputs, Values []float32 }
	file := testkit.Must(policy.Parse(data))
	testkit.Check(json.Unmarshal(file.Samples, &samples))
	var rows [][]float32
	var want []float32
	for _, sample := range samples {
		rows = append(rows, sample.Inputs)
		want = append(want, sample.Values...)
	}
	var got struct{ ONNX []float32 }
	model := testkit.WriteFile(t, "model.onnx", testkit.Must(export.ONNX(data)))
	inputs := testkit.WriteFile(t, "rows.json", testkit.Must(json.Marshal(rows)))
	python := filepath.Join(os.Getenv("TIDELINE_PEERS"), "bin", "python")
	testkit.Check(json.Unmarshal([]byte(runIn(t, ".", python, "testdata/evaluate.py", path, model, inputs)), &got))
	if len(want) == 0 || len(got.ONNX) != len(want) {
		t.Fatalf("got %d values for %d", len(got.ONNX), len(want))
	}
	// The features stop at a planned value of −25, so a worse choice comes out as that, and must still lose.
	floor := -25 / math.Sqrt(26)
	firstPlanned, choices := slices.Index(file.Features, "planned_1"), len(samples[0].Values)
	for i, sample := range samples {
		values := got.ONNX[i*choices:][:choices]
		for choice, value := range values {
			hopeless := float64(sample.Inputs[firstPlanned+choice]) < floor+1e-5
			if hopeless && value == slices.Max(values) ||
				!hopeless && math.Abs(float64(value-sample.Values[choice])) > 1e-3 {
				t.Errorf("sample %d: got %v, want %v", i, values, sample.Values)
			}
		}
	}
}

// likelyRows draws raw features with the spread that a network was trained on.
func likelyRows(network *trainer.Network, count int) [][]float32 {
	offset, scale, _ := network.Values()
	random, rows := rand.New(rand.NewPCG(1, 1)), make([][]float32, count)
	for row := range rows {
		for i := range offset {
			rows[row] = append(rows[row], offset[i]+float32(random.NormFloat64())/scale[i])
		}
	}
	return rows
}
