package core

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/controller/policytest"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/runtime/trainer"
)

// loop is a core in charge of a cluster that resizes at once.
type loop struct {
	core  *Core
	row   time.Time
	nodes int
	late  bool
}

type values = map[string]float64

func newLoop(spec trainer.Spec, acting bool, nodes int) *loop {
	l := &loop{core: New(Settings{Acting: acting, TimeLimit: time.Minute}), row: start, nodes: nodes}
	testkit.Check(l.core.Use(testkit.Must(NewPolicy(policytest.File(spec))), nil))
	return l
}

func (l *loop) reading() *Reading { return &Reading{Wanted: l.nodes, Ready: l.nodes, Present: l.nodes} }

func (l *loop) step(monitored values) Result {
	l.row = l.row.Add(l.core.policy.Spec.Step)
	row := Row{Time: l.row, Values: monitored, Late: l.late}
	r := l.core.Step(Input{Now: l.row, Row: row, Target: l.reading(), Pause: Off, Leading: true})
	if r.Order != nil {
		l.core.Sent(l.row, r.Order.Key, Applied)
		l.nodes = r.Order.To
		l.core.Look(l.row, *l.reading())
	}
	return r
}

func (l *loop) steps(count int, monitored values) (last Result) {
	for range count {
		last = l.step(monitored)
	}
	return last
}

func (l *loop) history() []trainer.Observation {
	var saved struct{ Observations []trainer.Observation }
	testkit.Check(json.Unmarshal(testkit.Must(l.core.History()).Runtime, &saved))
	return saved.Observations
}

func largeSpec() trainer.Spec {
	spec := policytest.Spec(5 * time.Minute)
	spec.MaxNodes, spec.Actions = 200, []int{-2, -1, 0, 1, 2, 4, 8}
	return spec
}

func TestTheSizeFollowsTheLoadUpAndDown(t *testing.T) {
	l := newLoop(policytest.Spec(time.Minute), true, 8)
	for _, load := range []float64{900, 200, 600} {
		l.steps(30, values{"load": load})
		want := int(load / 50)
		if l.nodes != want {
			t.Errorf("a load of %v ended at %d nodes, want %d", load, l.nodes, want)
		}
	}
}

// The rule wants nodes 80% busy, and full ones that serve 65 of their 100 look idle enough to shrink, again and again.
func TestSlowerNodesUnderAServedSignalAreGrownToTheLoad(t *testing.T) {
	const perNode, load = 65, 18 * 65
	spec := policytest.Spec(5 * time.Minute)
	spec.Served, spec.MaxNodes, spec.Rule.Target = true, 40, 0.8
	for _, nodes := range []int{4, 13, 15} {
		l := newLoop(spec, true, nodes)
		for step := range 400 {
			l.step(values{"throughput": min(load, perNode*float64(l.nodes))})
			if step >= 100 && (l.nodes < 17 || l.nodes > 26) {
				t.Fatalf("from %d nodes, step %d has %d, where 18 are needed", nodes, step, l.nodes)
			}
		}
	}
}

func TestNoSignOfDistressLetsTheClusterShrink(t *testing.T) {
	for _, distress := range []values{
		{"load": 2000, "throughput": 1000, "latency_ms": 2000},
		{"load": 2000, "throughput": 1000},
		{"load": 2000, "cpu": 124, "cpu_per_node": 2},
	} {
		l := newLoop(largeSpec(), true, 62)
		l.steps(10, values{"load": 3100})
		l.step(distress)
		if l.nodes < 62 {
			t.Errorf("with %v it went from 62 nodes to %d", distress, l.nodes)
		}
	}
}

func TestThePolicyIsShownWhatIsMonitored(t *testing.T) {
	for _, c := range []struct {
		monitored                        values
		utilisation, throughput, latency float64
	}{
		{values{"load": 400}, 0, 0, 0},
		{values{"load": 400, "cpu": 8, "cpu_per_node": 2, "throughput": 390, "latency_p99_ms": 80}, 0.5, 390, 80},
		{values{"load": 400, "cpu": 40, "cpu_per_node": 2, "latency_ms": 20, "latency_p99_ms": 80}, 1, 0, 20},
		{values{"load": 400, "utilisation": 0.3, "latency_ms": math.NaN(), "latency_p99_ms": 80}, 0.3, 0, 0},
		{values{"load": 400, "utilisation": 30, "throughput": 410}, 0, 400, 0},
	} {
		seen := newLoop(largeSpec(), true, 8).step(c.monitored).Seen
		if seen.Utilisation != c.utilisation || seen.Throughput != c.throughput || seen.LatencyMS != c.latency {
			t.Errorf("%v was shown as %+v", c.monitored, seen)
		}
	}
}

func TestASteepRampIsFollowedToItsEnd(t *testing.T) {
	l, load := newLoop(largeSpec(), true, 8), 400.0
	for load < 6900 {
		load = min(load*1.04, 6900)
		if l.step(values{"load": load}).Counter {
			t.Fatalf("%.0f was taken for a counter, at %d nodes", load, l.nodes)
		}
	}
	l.steps(2, values{"load": load})
	if l.nodes < 138 {
		t.Errorf("it ended at %d nodes, want 138", l.nodes)
	}
}

func TestALateRowGrowsTheClusterButEntersTheHistoryOnlyOnceWhole(t *testing.T) {
	l := newLoop(largeSpec(), true, 8)
	l.steps(5, values{"load": 400})
	l.late = true
	l.step(values{"load": 500})
	history := l.history()
	if l.nodes != 10 || len(history) != 5 {
		t.Fatalf("%d nodes, with the history %+v", l.nodes, history)
	}
	l.core.Recall([]Row{{Time: l.row, Values: values{"load": 700}}})
	history = l.history()
	if len(history) != 6 || history[5].Load != 700 || history[5].Nodes != 8 {
		t.Errorf("the history is %+v", history)
	}
}

func TestShadowModeJudgesTheRealClusterByWhatWasMeasured(t *testing.T) {
	spec := largeSpec()
	spec.Prices = trainer.Prices{Unserved: 0.1, Node: 1, Latency: 0.01}
	spec.Response.Latency = trainer.Curve{{0, 10}, {1, 100}}
	// The policy believes that 8 nodes serve 800. They serve 300, and so the simulated ones do too.
	got := newLoop(spec, false, 8).step(values{"load": 600, "throughput": 300, "latency_ms": 2000}).Shadow
	if got.Actual.Unserved != 300*300 || got.Actual.Cost != 30+8+20 || got.Policy.Unserved != 300*300 {
		t.Errorf("got %+v", got)
	}
}

func TestTheSimulatedClusterHasItsOwnUtilisationAndLatency(t *testing.T) {
	spec := largeSpec()
	spec.Response.Latency = trainer.Curve{{0, 10}, {1, 100}}
	l := newLoop(spec, false, 8)
	distress := values{"load": 600, "throughput": 400, "utilisation": 1, "latency_ms": 2000}
	before, after := l.steps(60, distress).Shadow, l.steps(20, distress).Shadow
	// A node serves 50, so 12 are needed. Shown the real cluster's distress, the policy would never stop growing.
	if after.Policy.Nodes < 12 || after.Policy.Nodes > 30 || after.Policy.Unserved-before.Policy.Unserved > 1 {
		t.Errorf("it went from %+v to %+v", before, after)
	}
}

func TestShadowModeUsesTheFittedModel(t *testing.T) {
	spec := largeSpec()
	spec.Response.Sharpness = 2
	// At three quarters of the capacity, that soft minimum serves 600 / 1.25.
	got := newLoop(spec, false, 8).step(values{"load": 600}).Shadow
	if math.Abs(got.Policy.Unserved-120*300) > 1e-3 {
		t.Errorf("got %+v", got)
	}
}

func TestShadowModeGivesNoCreditForFailuresThatAnySizeHas(t *testing.T) {
	got := newLoop(largeSpec(), false, 8).steps(10, values{"load": 500, "throughput": 495}).Shadow
	if got.Actual.Unserved != 5*300*10 || got.Policy.Unserved != got.Actual.Unserved {
		t.Errorf("got %+v", got)
	}
}

func TestAPolicyThatLearnedOnCPUIgnoresRequests(t *testing.T) {
	spec := largeSpec()
	spec.Served, spec.LoadIsCPU = true, true
	spec.Capacity.PerNode, spec.Covered = 2, trainer.Range{Min: 1, Max: 100}
	monitored := values{"cpu": 10, "cpu_per_node": 2, "load": 5000, "throughput": 5000}
	acting := newLoop(spec, true, 8)
	acting.steps(10, monitored)
	shadow := newLoop(spec, false, 8).steps(10, monitored).Shadow
	if acting.nodes != 10 || shadow.Policy.Nodes != 10 || shadow.Policy.Unserved+shadow.Actual.Unserved > 0 {
		t.Errorf("10 cores need 10 half-busy nodes; it has %d, and in shadow mode %+v", acting.nodes, shadow)
	}
}

func TestAPolicyThatNeedsUtilisationIsRefusedWithoutIt(t *testing.T) {
	spec := largeSpec()
	spec.Served, spec.NeedsUtilisation = true, true
	p := testkit.Must(NewPolicy(policytest.File(spec)))
	_, without := Settings{Service: "orders", Columns: []string{"throughput"}}.Check(p)
	_, with := Settings{Service: "orders", Columns: []string{"throughput", "cpu", "cpu_per_node"}}.Check(p)
	if without == nil || with != nil {
		t.Errorf("without CPU: %v; with it: %v", without, with)
	}
}
