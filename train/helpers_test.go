package train_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/train"
)

// scalingRun is what a scaling job left.
type scalingRun struct {
	policyPath, summary string
	decisions           []decisionRow
	Test                struct {
		From time.Time
		Rows int
	}
	Policy   struct{ Kind string }
	Policies map[string]struct {
		Cost, Reward float64
		Settings     string
	}
	Forecast struct {
		Rows       int
		AboveShare float64 `json:"above_share"`
		BelowShare float64 `json:"below_share"`
	}
	Warnings []string
}

type decisionRow struct {
	Time        time.Time `parquet:"time,timestamp(microsecond)"`
	Load        float64   `parquet:"load"`
	Serving     int       `parquet:"nodes_serving"`
	Billed      int       `parquet:"nodes_billed"`
	Throughput  float64   `parquet:"throughput"`
	Reason      string    `parquet:"reason"`
	Wanted      int       `parquet:"nodes_wanted"`
	Explanation string    `parquet:"explanation"`
}

func runScaling(t *testing.T, job string, set ...string) *scalingRun {
	t.Helper()
	return runScalingOn(t, "cpu", job, set...)
}

func runScalingOn(t *testing.T, device, job string, set ...string) *scalingRun {
	t.Helper()
	out := t.TempDir()
	result, err := train.Run(t.Context(), train.Options{Job: job, Out: out, Set: set, Device: device})
	if err != nil {
		t.Fatal(err)
	}
	t.Log(result.Summary)
	run := &scalingRun{policyPath: filepath.Join(out, "policy.safetensors"), summary: result.Summary}
	run.decisions = testkit.Must(parquet.ReadFile[decisionRow](filepath.Join(out, "decisions.parquet")))
	testkit.Check(json.Unmarshal(testkit.Must(os.ReadFile(filepath.Join(out, "scorecard.json"))), run))
	return run
}

const quickStep = 15 * time.Minute

func generatedDemand() *dataset.Metrics {
	return dataset.Service{Seed: 1, Span: 10 * 24 * time.Hour, Step: quickStep, Peak: 12000}.Demand()
}

// quickJob writes a job that trains on a table in about a second.
func quickJob(t *testing.T, demand *dataset.Metrics) string {
	job := testkit.WriteFile(t, "job.yaml", []byte(`task: scaling
demand: {path: demand.parquet, step: 15m, test_from: 2026-01-13}
cluster: {capacity_per_node: 900, min_nodes: 3, max_nodes: 24, initial_nodes: 6, boot: 15m, drain: 15m}
reward: {throughput: 0.01, nodes: 1}
agent: {inputs: planned, fine_tune: 20, updates: 300, members: 1, hidden: [16, 16], export: network}`))
	var table bytes.Buffer
	testkit.Check(dataset.WriteMetrics(&table, demand))
	testkit.Check(os.WriteFile(filepath.Join(filepath.Dir(job), "demand.parquet"), table.Bytes(), 0o644))
	return job
}
