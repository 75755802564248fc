package train_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/runtime/trainer"
)

func TestDERPScenarios(t *testing.T) {
	for name, want := range map[string]struct{ optimum, share float64 }{
		"derp-simple": {55593, 0.995}, "derp-complex": {65900, 0.985},
	} {
		run := runScaling(t, testkit.Repository("configs", name+".yaml"))
		optimum, learned := run.Policies["optimum"].Reward, run.Policies["learned"].Reward
		if math.Round(optimum) != want.optimum || learned < want.share*optimum || run.Policy.Kind != "network" {
			t.Errorf("%s: a %s earns %v of an optimum of %v", name, run.Policy.Kind, learned, optimum)
		}
		planned := runScaling(t, testkit.Repository("configs", name+".yaml"), "agent.export=best")
		if got := planned.Policies["learned"].Reward; got < want.share*optimum {
			t.Errorf("%s: with a planner it earns %v of an optimum of %v", name, got, optimum)
		}
	}
}

func TestRivalsAgreeWithAnIndependentImplementation(t *testing.T) {
	var expected map[string]map[string]float64
	testkit.Check(json.Unmarshal(testkit.Must(os.ReadFile(testkit.Shared(t, "bench/scaling/expected.json"))),
		&expected))
	meanRatio := map[string]float64{}
	for name, want := range expected {
		run := runScaling(t, testkit.Shared(t, "bench/scaling/"+name+".yaml"), "agent.preset=instant")
		for _, exact := range []string{"optimum", "hpa"} {
			got := run.Policies[exact].Cost
			if math.Abs(got/want[exact]-1) > 1e-6 || float64(run.Test.Rows) != want["steps"] {
				t.Errorf("%s: %s costs %v over %d rows, want %v", name, exact, got, run.Test.Rows, want)
			}
		}
		for _, tuned := range []string{"hpa-tuned", "predictive"} {
			ratio := run.Policies[tuned].Cost / want[tuned]
			// The reference's best HPA for taxi has a window of hours, which Kubernetes refuses.
			if name == "taxi" && tuned == "hpa-tuned" {
				ratio = 1
			}
			meanRatio[tuned] += ratio / float64(len(expected))
		}
	}
	if max(meanRatio["hpa-tuned"], meanRatio["predictive"]) > 1.02 {
		t.Errorf("the tuned rivals are weak: %v", meanRatio)
	}
}

func TestTheOptimumOfPodsAgreesWithAnIndependentImplementation(t *testing.T) {
	var expected map[string]map[string]struct{ Cost float64 }
	text := testkit.Must(os.ReadFile(testkit.Shared(t, "bench/services/expected.json")))
	testkit.Check(json.Unmarshal(text, &expected))
	for _, path := range testkit.Must(filepath.Glob(filepath.Join(testkit.Shared(t, "bench/services"),
		"*-pods.yaml"))) {
		name := strings.TrimSuffix(filepath.Base(path), ".yaml")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := runScaling(t, path, "agent.preset=instant")
			got, want := run.Policies["optimum"].Cost, expected[name]["optimum"].Cost
			if !(math.Abs(got/want-1) <= 1e-6) {
				t.Errorf("it costs %v, want %v", got, want)
			}
		})
	}
}

func TestHundredsOfPodsFollowTheLoad(t *testing.T) {
	run := runScaling(t, quickJob(t, generatedDemand()), "cluster.capacity_per_node=12", "cluster.max_nodes=2000",
		"cluster.initial_nodes=600", "cluster.actions=any", "cluster.resize=overlap", "cluster.drain=0s",
		"reward.throughput=1")
	largest := 0
	for row, d := range run.decisions[1:] {
		largest = max(largest, d.Billed)
		// The boot is one row.
		if before := run.decisions[row]; d.Billed != before.Wanted || d.Serving != min(d.Billed, before.Billed) {
			t.Fatalf("%+v follows %+v", d, before)
		}
	}
	learned := run.Policies["learned"].Cost
	if largest < 600 || learned > run.Policies["hpa"].Cost || learned < run.Policies["optimum"].Cost {
		t.Errorf("with up to %d pods: %+v", largest, run.Policies)
	}
}

func TestCassandraFromTraceToASeparateProgram(t *testing.T) {
	for name, c := range map[string]struct {
		demand  string
		step    time.Duration
		scale   float64
		initial int
	}{
		"cassandra":      {"traces/cassandra/sweep-april.parquet", time.Minute, 1, 8},
		"cassandra-taxi": {"traces/demand/taxi.parquet", 30 * time.Minute, 0.5, 14},
	} {
		run := runScaling(t, testkit.Shared(t, "bench/scaling/"+name+".yaml"))
		cost := run.Policies["learned"].Cost
		if cost >= min(run.Policies["hpa-tuned"].Cost, run.Policies["static"].Cost) {
			t.Errorf("%s: %+v", name, run.Policies)
		}

		// The program gets the earlier loads as history, and then runs the cluster as the test did.
		demand, _, err := dataset.Source{Path: testkit.Shared(t, c.demand)}.Resample(c.step, dataset.Load)
		testkit.Check(err)
		var observations []trainer.Observation
		for row, at := range demand.Times {
			if !at.After(run.Test.From) {
				observations = append(observations, trainer.Observation{
					Time: at, Load: c.scale * demand.Columns[dataset.Load][row],
				})
			}
		}
		observations[len(observations)-1].Nodes = c.initial
		nodes := c.initial
		var want []string
		for _, row := range run.decisions {
			if row.Serving != row.Billed {
				nodes = row.Wanted
			}
			observations = append(observations, trainer.Observation{
				Time: row.Time, Load: row.Load, Nodes: nodes, Resizing: row.Serving != row.Billed,
			})
			want = append(want, fmt.Sprintln(row.Wanted, row.Reason))
		}
		_, got, _ := strings.Cut(runController(t, run.policyPath, observations), "\n")
		if got != strings.Join(want, "") {
			t.Errorf("%s: the separate program decided\n%s", name, got)
		}
	}
}

// runController builds testdata/controller as a module of its own, without cgo, and runs it.
func runController(t *testing.T, policyPath string, observations []trainer.Observation) string {
	const runtimeModule = "github.com/tideline/tideline/runtime"
	module := fmt.Sprintf("module controller\ngo 1.22\nrequire %s v0.0.0\nreplace %[1]s => %q\n",
		runtimeModule, testkit.Repository("runtime"))
	command := exec.CommandContext(t.Context(), "go", "run", ".", policyPath)
	command.Dir = filepath.Dir(testkit.WriteFile(t, "go.mod", []byte(module)))
	testkit.Check(os.CopyFS(command.Dir, os.DirFS("testdata/controller")))
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	command.Stdin = bytes.NewReader(testkit.Must(json.Marshal(observations)))
	printed, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	return string(printed)
}
