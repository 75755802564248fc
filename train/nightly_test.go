package train_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/gate"
	"github.com/tideline/tideline/internal/store"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/scaling"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train"
)

const (
	// Overrides that make the outcome certain, whatever was learned.
	anyCandidatePasses = "gate={margin: 0.99, stress_margin: 1000}"
	noCandidatePasses  = "gate.margin=-0.9"
)

// slowBootJob is one on which even a barely trained network is well ahead of tuned HPA, which no key lets it trail.
func slowBootJob(t *testing.T) string {
	job := quickJob(t, generatedDemand())
	text := strings.Replace(string(testkit.Must(os.ReadFile(job))), "boot: 15m", "boot: 1h", 1)
	testkit.Check(os.WriteFile(job, []byte(text), 0o644))
	return job
}

// nights runs one job or fleet again and again, on one store.
type nights struct {
	t               *testing.T
	job, store, out string
}

func newNights(t *testing.T, job string) *nights { return &nights{t, job, t.TempDir(), t.TempDir()} }

func january(day, hour int) time.Time {
	return time.Date(2026, time.January, day, hour, 0, 0, 0, time.UTC)
}

func (n *nights) options(now time.Time, set ...string) train.NightlyOptions {
	return train.NightlyOptions{
		Options: train.Options{Job: n.job, Out: n.out, Set: set, Device: "cpu"}, Store: n.store, Now: now,
	}
}

// run checks a night's outcome, and returns its verdict and whether it trained.
func (n *nights) run(want gate.Outcome, now time.Time, set ...string) (verdict gate.Verdict, trained bool) {
	n.t.Helper()
	var log strings.Builder
	options := n.options(now, set...)
	options.Log = &log
	_, err := train.Nightly(n.t.Context(), options)
	verdict = readVerdict(n.out)
	if verdict.Outcome != want || errors.Is(err, train.ErrHeld) != (want == gate.Held) {
		n.t.Fatalf("got %s (%v), want %s: %s", verdict.Outcome, err, want, verdict.Reason)
	}
	return verdict, strings.Contains(log.String(), "training")
}

func readVerdict(folder string) (verdict gate.Verdict) {
	testkit.Check(json.Unmarshal(testkit.Must(os.ReadFile(filepath.Join(folder, "gate.json"))), &verdict))
	return verdict
}

func (n *nights) shelf(service string) *store.Service {
	return testkit.Must(testkit.Must(store.Open(n.t.Context(), n.store)).Service(service))
}

func (n *nights) inService(service string) string {
	pointer, _ := n.shelf(service).Current(n.t.Context())
	return pointer.Version
}

func contents(folder string) map[string]string {
	files := map[string]string{}
	testkit.Check(fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = string(testkit.Must(os.ReadFile(filepath.Join(folder, name))))
		}
		return err
	}))
	return files
}

func TestNightsPublishHoldAndSkip(t *testing.T) {
	n := newNights(t, slowBootJob(t))
	first, _ := n.run(gate.PublishedRule, january(11, 0), noCandidatePasses)
	rule := testkit.Must(n.shelf("job").Policy(t.Context(), first.Version))
	if file := testkit.Must(policy.Parse(rule)); file.Network != nil || n.inService("job") != first.Version {
		t.Fatal("a first night without a winner did not put the tuned rule in service")
	}
	testkit.Must(scaling.Parse(rule))

	held, _ := n.run(gate.Held, january(12, 0), noCandidatePasses)
	files := contents(n.out)
	if n.inService("job") != first.Version || files["held.safetensors"] == "" || files["policy.safetensors"] != "" ||
		!strings.Contains(held.Reason, "gate.margin") {
		t.Fatalf("a held candidate was not kept apart, with its reason: %s", held.Reason)
	}
	if _, trained := n.run(gate.Held, january(12, 0), noCandidatePasses); trained {
		t.Error("a rerun of a held night trained again")
	}

	published, _ := n.run(gate.Published, january(13, 0), anyCandidatePasses)
	stored, results := contents(n.store), contents(n.out)
	n.out = t.TempDir()
	_, trained := n.run(gate.Published, january(13, 3), anyCandidatePasses)
	if trained || !reflect.DeepEqual(stored, contents(n.store)) {
		t.Error("a rerun on three hours of newer rows did the night again")
	}
	if contents(n.out)["policy.safetensors"] != results["policy.safetensors"] {
		t.Error("a rerun in a new folder did not get the published results")
	}

	// As after a kill between publishing and recording the night.
	testkit.Check(os.Remove(filepath.Join(n.store, "job", "night.json")))
	_, trained = n.run(gate.Published, january(13, 0), anyCandidatePasses)
	if trained || !reflect.DeepEqual(stored, contents(n.store)) {
		t.Error("a rerun did not complete the store as it would have been")
	}

	older, trained := n.run(gate.Held, january(12, 0), anyCandidatePasses)
	if trained || n.inService("job") != published.Version {
		t.Errorf("older data got past: %s", older.Reason)
	}
	_, _, err := n.shelf("job").Rollback(t.Context(), "", false, store.Note{})
	testkit.Check(err)
	if n.run(gate.Published, january(13, 0), anyCandidatePasses); n.inService("job") != first.Version {
		t.Error("a rerun undid a rollback")
	}

	testkit.Must(n.shelf("job").Pin(t.Context(), "", store.Note{}))
	n.run(gate.Held, january(14, 0), anyCandidatePasses)
	testkit.Must(n.shelf("job").Unpin(t.Context(), store.Note{}))
	n.run(gate.Published, january(14, 0), anyCandidatePasses)
}

func TestHeldOutRowsAreNewToThePolicyInService(t *testing.T) {
	n := newNights(t, slowBootJob(t))
	n.run(gate.Published, january(12, 0), anyCandidatePasses, "gate.hold_out=1d")
	n.run(gate.Published, january(13, 0), anyCandidatePasses, "gate.hold_out=5d")
	var card scalingRun
	testkit.Check(json.Unmarshal([]byte(contents(n.out)["scorecard.json"]), &card))
	if !card.Test.From.Equal(january(11, 0)) {
		t.Errorf("the test starts at %v, but the policy in service learned up to the 11th", card.Test.From)
	}
	// Its step no longer fits the job, so only the rule can be compared with.
	verdict, _ := n.run(gate.Published, january(14, 0), anyCandidatePasses, "demand.step=30m")
	if verdict.Against != gate.TunedRule || strings.Contains(fmt.Sprint(verdict.Checks), n.job) {
		t.Errorf("got %+v", verdict)
	}
}

func TestUnfitDataPublishesNothing(t *testing.T) {
	for check, spoil := range map[string]func(loads []float64){
		"fresh":    func(loads []float64) { fill(loads[len(loads)-200:], math.NaN()) },
		"complete": func(loads []float64) { fill(loads[len(loads)-100:len(loads)-1], math.NaN()) },
		"moving":   func(loads []float64) { fill(loads[len(loads)-120:], 0) },
	} {
		demand := generatedDemand()
		spoil(demand.Columns[dataset.Load])
		n := newNights(t, quickJob(t, demand))
		verdict, trained := n.run(gate.Held, january(15, 0), anyCandidatePasses)
		if trained || n.inService("job") != "" ||
			!strings.Contains(contents(n.out)["tideline.prom"],
				fmt.Sprintf(`check_passed{check=%q,service="job"} 0`, check)) {
			t.Errorf("%s: %s", check, verdict.Reason)
		}
	}
}

func fill(values []float64, value float64) {
	for i := range values {
		values[i] = value
	}
}

const hostileName = "../<b>\"x\"\n"

// splitFleet writes a fleet over one table, in which the service "broken" has a load past all limits.
func splitFleet(t *testing.T) string {
	type row struct {
		At      time.Time `parquet:"at,timestamp(microsecond)"`
		Service string    `parquet:"service"`
		Load    float64   `parquet:"load"`
	}
	var rows []row
	demand := generatedDemand()
	for i, at := range demand.Times {
		load := demand.Columns[dataset.Load][i]
		rows = append(rows, row{at, "orders", load}, row{at, hostileName + "y", load / 2},
			row{at, "broken", load * 1e30}, row{at, "", 1})
	}
	fleet := testkit.WriteFile(t, "fleet.yaml", []byte(`split_by: service
defaults:
  task: scaling
  demand: {path: all.parquet, step: 15m, columns: {time: at}}
  cluster: {capacity_per_node: 900, min_nodes: 3, max_nodes: 24, boot: 15m}
  reward: {throughput: 0.01, nodes: 1}
  agent: {updates: 200, warm_up: 500, hidden: [8], export: network}
jobs:
  - {name: orders, cluster: {max_nodes: 20}}
  - {name: misspelt, cluster: {max_node: 20}}`))
	var table bytes.Buffer
	testkit.Check(parquet.Write(&table, rows))
	testkit.Check(os.WriteFile(filepath.Join(filepath.Dir(fleet), "all.parquet"), table.Bytes(), 0o644))
	return fleet
}

func TestFleetFailsBadServicesAloneAndShardsAgree(t *testing.T) {
	whole := newNights(t, splitFleet(t))
	result, err := train.Nightly(t.Context(), whole.options(january(15, 0), anyCandidatePasses))
	if !fault.IsInput(err) || !strings.Contains(err.Error(), "2 of 4 services failed") ||
		!strings.Contains(result.Summary, "unknown key cluster.max_node") {
		t.Fatalf("got %v\n%s", err, result.Summary)
	}
	for service, want := range map[string]int{"orders": 20, hostileName + "y": 24} {
		file := testkit.Must(policy.Parse(testkit.Must(whole.shelf(service).Policy(t.Context(),
			whole.inService(service)))))
		spec := testkit.Must(trainer.OpenPolicy(file)).Spec()
		if own := spec.Peak > 10000; spec.MaxNodes != want || own != (service == "orders") {
			t.Errorf("%q did not get its own keys and rows: up to %d nodes and a load of %g",
				service, spec.MaxNodes, spec.Covered.Max)
		}
	}
	if readVerdict(filepath.Join(whole.out, "services", "broken")).Outcome != gate.Failed ||
		!strings.Contains(contents(whole.out)["index.html"], "services/orders/report.html") {
		t.Error("the results do not show every service")
	}

	sharded := newNights(t, whole.job)
	for shard := range 3 {
		options := sharded.options(january(15, 0), anyCandidatePasses)
		options.Shard, options.Shards, options.Threads = shard, 3, 1
		_, _ = train.Nightly(t.Context(), options)
	}
	if !reflect.DeepEqual(contents(whole.store), contents(sharded.store)) {
		t.Error("three shards left another store than one run")
	}
}

func TestPlacementPassesThroughTheGate(t *testing.T) {
	job := testkit.WriteFile(t, "cloud.yaml", fmt.Appendf(nil, `task: placement
tenants: {path: %q}
datacenter: {levels: [{count: 2, uplink: 400}, {count: 4, uplink: 200, cores: 1024, memory_gb: 4096}]}
gate: {window: 8h, completeness: 0.3, min_new_data: 1h}
agent: {members: 1, decisions: 200, updates: 50, other_trees: false}`,
		testkit.Repository("datasets", "tenants.parquet")))
	n := newNights(t, job)
	n.run(gate.PublishedRule, january(6, 12), noCandidatePasses)
	var card struct {
		Policies map[string]struct {
			Elasticity float64 `json:"mean_elasticity"`
		}
	}
	testkit.Check(json.Unmarshal([]byte(contents(n.out)["scorecard.json"]), &card))
	if rule := card.Policies["learned"].Elasticity; rule <= 0 || rule != card.Policies["greedy"].Elasticity {
		t.Errorf("the published rule is not the greedy search: %v", card.Policies)
	}
	n.run(gate.Held, january(6, 14), noCandidatePasses)
	if verdict, _ := n.run(gate.Published, january(6, 16), anyCandidatePasses); len(verdict.Checks) != 8 {
		t.Errorf("got the checks %v", verdict.Checks)
	}
}

func TestANightSignsWhatItPublishes(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	testkit.Check(err)
	n := newNights(t, slowBootJob(t))
	n.run(gate.PublishedRule, january(12, 0), noCandidatePasses)
	// The key makes it another night, so a rerun signs without waiting for new data.
	options := n.options(january(12, 0), anyCandidatePasses)
	options.SignKey = testkit.WriteFile(t, "key.pem", pem.EncodeToMemory(&pem.Block{
		Type: "PRIVATE KEY", Bytes: testkit.Must(x509.MarshalPKCS8PrivateKey(private)),
	}))
	testkit.Must(train.Nightly(t.Context(), options))
	stored := testkit.Must(n.shelf("job").Policy(t.Context(), n.inService("job")))
	_, err = policy.ParseSigned(stored, public)
	if err != nil || string(stored) != contents(n.out)["policy.safetensors"] {
		t.Errorf("the store and the output folder do not hold one signed file: %v", err)
	}
}

func TestAVersionDatedInTheFutureBlocksNoRealNight(t *testing.T) {
	// Trained on later rows, as after a night with a wrong --now, it has seen all that the next night holds out.
	n := newNights(t, slowBootJob(t))
	trained := runScaling(t, n.job)
	future := store.Candidate{
		Files:     map[string][]byte{store.PolicyFile: testkit.Must(os.ReadFile(trained.policyPath))},
		DataUntil: time.Now().AddDate(1, 0, 0),
	}
	testkit.Must(n.shelf("job").Publish(t.Context(), future))
	verdict, _ := n.run(gate.Published, january(12, 0), anyCandidatePasses)
	if n.inService("job") != verdict.Version || !strings.HasPrefix(verdict.Version, "20260112") {
		t.Errorf("%s is in service", n.inService("job"))
	}
	n.run(gate.Held, january(11, 0), anyCandidatePasses)
}

// onTraining runs a function whenever the log says that training is under way.
type onTraining func()

func (run onTraining) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("training")) {
		run()
	}
	return len(line), nil
}

func TestTheTextfileSaysPublishedThoughTheResultsCannotBeWritten(t *testing.T) {
	n := newNights(t, slowBootJob(t))
	options := n.options(january(12, 0), anyCandidatePasses)
	options.Log = onTraining(func() { testkit.Check(os.MkdirAll(filepath.Join(n.out, "scorecard.json"), 0o777)) })
	_, err := train.Nightly(t.Context(), options)
	if err == nil || !strings.Contains(err.Error(), n.inService("job")+" was published, but") {
		t.Errorf("got %v", err)
	}
	metrics := contents(n.out)["tideline.prom"]
	if !strings.Contains(metrics, `{outcome="published",service="job"} 1`) {
		t.Error(metrics)
	}
}
