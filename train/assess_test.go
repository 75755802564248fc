package train_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/table"
	"github.com/tideline/tideline/internal/table/madeup"
	"github.com/tideline/tideline/internal/table/parquetfile"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/train"
)

var (
	smallFleet = madeup.Fleet{Services: 6, Span: 8 * 24 * time.Hour, Seed: 1}
	p99Within  = []string{"objective.unserved_share=0.0005", "objective.latency_p99_ms=150"}
)

func writeFleet(t *testing.T, services map[string]*table.Metrics) string {
	path := filepath.Join(t.TempDir(), "monitoring.parquet")
	testkit.Check(output.WriteFile(path, func(w io.Writer) (err error) {
		writer := parquetfile.NewFleetWriter(w, []string{
			table.Load, table.Throughput, table.Nodes, table.NodesWanted, table.CPU, table.CPUPerNode,
			table.LatencyP99MS,
		})
		for _, name := range slices.Sorted(maps.Keys(services)) {
			err = cmp.Or(err, writer.Write(name, services[name].Times, services[name].Columns))
		}
		return cmp.Or(err, writer.Close())
	}))
	return path
}

func assess(t *testing.T, services map[string]*table.Metrics, set ...string) (out, summary string) {
	t.Helper()
	out = t.TempDir()
	result, err := train.Assess(t.Context(), writeFleet(t, services), train.Options{Out: out, Set: set, Device: "cpu"})
	if err != nil {
		t.Fatal(err)
	}
	t.Log(result.Summary)
	return out, result.Summary
}

func resultOf(out, service, name string) []byte {
	return testkit.Must(os.ReadFile(filepath.Join(out, "services", service, name)))
}

func cardOf(out, service string) (card scorecard.Scorecard) {
	testkit.Check(json.Unmarshal(resultOf(out, service, "scorecard.json"), &card))
	return card
}

// truly plays the recommended sizes on what a service really does.
func truly(out string, service *madeup.Service) (unserved, slow, saving float64) {
	recorded := service.Recording()
	decisions := testkit.Must(parquet.ReadFile[decisionRow](filepath.Join(out, "services", service.Name,
		"decisions.parquet")))
	var load, served, billed, ran float64
	for _, d := range decisions {
		truth := service.Truth(d.Time, d.Serving)
		load += truth.Load
		served += truth.Throughput
		if truth.LatencyP99MS > 150 {
			slow++
		}
		row, _ := slices.BinarySearchFunc(recorded.Times, d.Time, time.Time.Compare)
		billed += float64(d.Billed)
		ran += recorded.Columns[table.NodesWanted][row]
	}
	return 1 - served/load, slow / float64(len(decisions)), 1 - billed/ran
}

func TestAFleetsVerdictsAreTrue(t *testing.T) {
	services := map[string]*table.Metrics{}
	for i := range smallFleet.Services {
		services[smallFleet.Service(i).Name] = smallFleet.Service(i).Recording()
	}
	out, _ := assess(t, services, p99Within...)
	adopted, watched := 0, testkit.Must(config.Load(filepath.Join(out, "controller.yaml"), nil)).Services
	for name := range services {
		card := cardOf(out, name)
		unserved, slow, saving := truly(out, smallFleet.Named(name))
		if math.Abs(card.Saving.Value-saving) > 0.001 || card.Test.To.Sub(card.Test.From) < 48*time.Hour {
			t.Errorf("%s: the saving is %v, and %v is printed, on %v", name, saving, card.Saving.Value, card.Test)
		}
		if card.Recommendation != scorecard.Adopt {
			continue
		}
		adopted++
		i := slices.IndexFunc(watched, func(c *config.Config) bool { return c.Service == name })
		if i < 0 || watched[i].Acting() || testkit.Must(policy.Load(watched[i].Policy.File)).Provenance.Name != name ||
			!strings.Contains(watched[i].Monitor.Prometheus.Queries[table.CPU], name) {
			t.Errorf("the controller's file does not watch %s with its own policy", name)
		}
		if unserved > 0.0005 || slow > 0.01 {
			t.Errorf("%s is adopted, and truly has %v unserved and %v slow", name, unserved, slow)
		}
	}
	if adopted < 3 || adopted != len(watched) || cardOf(out, madeup.Tight).Recommendation != scorecard.Keep {
		t.Errorf("%d services are adopted, and the one with nothing to save says %q",
			adopted, cardOf(out, madeup.Tight).Reason)
	}
	for name, warning := range map[string]string{
		madeup.Deployed: "more of a node", madeup.Troubled: "one false peak",
		madeup.CPUOnly: "latency was not recorded",
	} {
		if warnings := strings.Join(cardOf(out, name).Warnings, "\n"); !strings.Contains(warnings, warning) {
			t.Errorf("%s does not say %q, but %q", name, warning, warnings)
		}
	}
}

func TestTheWrittenFleetGoesToTrainAndNightly(t *testing.T) {
	good, sizeless, young := smallFleet.Service(0).Recording(), smallFleet.Service(1).Recording(), new(table.Metrics)
	delete(sizeless.Columns, table.Nodes)
	young.Times = good.Times[:20]
	young.Columns = map[string][]float64{
		table.Load: good.Columns[table.Load][:20], table.Nodes: good.Columns[table.Nodes][:20],
	}
	out, summary := assess(t, map[string]*table.Metrics{"good": good, "sizeless": sizeless, "young": young})
	for _, want := range []string{"sizeless: it has no values in a column nodes", "young: the trace is too short"} {
		if !strings.Contains(summary, want) || strings.Contains(summary, "tideline-tables") {
			t.Errorf("the summary lacks %q, or names a temporary file", want)
		}
	}
	// With no objective given, it is to serve as well as the recording did.
	card := cardOf(out, "good")
	recorded := card.Policies[scorecard.Recorded].LatencyP99MS
	if math.Abs(card.Objective.LatencyP99MS/recorded-1) > 0.1 {
		t.Errorf("the objective is %+v, where the p99 was within %v ms", card.Objective, recorded)
	}

	options := train.Options{Job: filepath.Join(out, "fleet.yaml"), Out: t.TempDir(), Device: "cpu"}
	testkit.Must(train.Run(t.Context(), options))
	if !slices.Equal(resultOf(out, "good", "decisions.parquet"), resultOf(options.Out, "good", "decisions.parquet")) {
		t.Error("train decides otherwise than assess did")
	}

	options.Out = t.TempDir()
	_, err := train.Nightly(t.Context(), train.NightlyOptions{
		Options: options, Store: t.TempDir(), Now: good.Times[len(good.Times)-1],
	})
	if err != nil && !errors.Is(err, train.ErrHeld) {
		t.Fatal(err)
	}
	tonight := cardOf(options.Out, "good")
	if tonight.Objective != card.Objective || tonight.Recommendation == "" || tonight.Test != card.Test {
		t.Errorf("the night has %+v on %v: %s", tonight.Objective, tonight.Test, tonight.Reason)
	}
	if index := contents(options.Out)["index.html"]; !strings.Contains(index, "Saved a month") {
		t.Error("the night's index shows no saving")
	}
}

func TestTheHeldOutDaysShapeNothingAndCanRefuteTheModel(t *testing.T) {
	same, changed := smallFleet.Service(0).Recording(), smallFleet.Service(0).Recording()
	lastDay := len(changed.Times) - 24*60
	for row := lastDay; row < len(changed.Times); row++ {
		changed.Columns[table.LatencyP99MS][row] *= 1.6
		changed.Columns[table.Load][row] *= 1.01
	}
	a, _ := assess(t, map[string]*table.Metrics{"a": same}, p99Within...)
	b, _ := assess(t, map[string]*table.Metrics{"a": changed}, p99Within...)
	before, after := cardOf(a, "a"), cardOf(b, "a")
	if *before.Policy.Validation != *after.Policy.Validation || before.BestHPA != after.BestHPA ||
		before.Policies[scorecard.Learned].Settings != after.Policies[scorecard.Learned].Settings {
		t.Error("the last day changed the policy or its rival")
	}
	if before.Recommendation != scorecard.Adopt || !strings.Contains(after.Reason, "has changed") {
		t.Errorf("as recorded: %s\nwith a slower last day: %s", before.Reason, after.Reason)
	}
}

func TestMisleadingMonitoringGetsNoSaving(t *testing.T) {
	altered := func(column string, change func(value, before float64) float64) *table.Metrics {
		recorded := madeup.Fleet{Services: 1, Span: 4 * 24 * time.Hour, Seed: 1}.Service(0).Recording()
		before := 0.0
		for row, value := range recorded.Columns[column] {
			before = change(value, before)
			recorded.Columns[column][row] = before
		}
		return recorded
	}
	hourly := altered(table.Load, func(value, _ float64) float64 { return value })
	for row := range hourly.Times {
		hourly.Times[row] = madeup.Start.Add(time.Duration(row) * time.Hour)
	}
	_, summary := assess(t, map[string]*table.Metrics{
		"counter":    altered(table.Load, func(value, before float64) float64 { return before + 60*value }),
		"millicores": altered(table.CPU, func(value, _ float64) float64 { return 1000 * value }),
		"slow":       altered(table.LatencyP99MS, func(value, _ float64) float64 { return 5 * value }),
		"hourly":     hourly,
	}, "objective.latency_p99_ms=150")
	for _, want := range []string{
		"counter: the load only ever rises", "millicores: cpu is far above", "slow: The objective is out of reach",
		"hourly: Rows of 1h hide", "Keep what runs today",
	} {
		if !strings.Contains(summary, want) {
			t.Errorf("the summary lacks %q", want)
		}
	}
}

func TestAssessRefusesSlipsBeforeItTrains(t *testing.T) {
	path := writeFleet(t, map[string]*table.Metrics{"a": smallFleet.Service(0).Recording()})
	for cause, set := range map[string]string{
		"unknown key objective.p99": "objective.p99=150", "nothing recorded": "demand.scale=2",
		"write 0.8": "objective.max_utilisation=80",
	} {
		_, err := train.Assess(t.Context(), path, train.Options{Out: t.TempDir(), Set: []string{set}})
		if !fault.IsInput(err) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", set, err)
		}
	}
	own := testkit.WriteFile(t, "fleet.yaml", []byte("jobs: [{name: mine}]"))
	_, err := train.Assess(t.Context(), path, train.Options{Out: filepath.Dir(own)})
	if !fault.IsInput(err) || string(testkit.Must(os.ReadFile(own))) != "jobs: [{name: mine}]" {
		t.Errorf("a user's own fleet.yaml was not left alone: %v", err)
	}
}
