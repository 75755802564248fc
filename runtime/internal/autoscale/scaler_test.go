package autoscale

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/reason"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
	"github.com/tideline/tideline/runtime/internal/network"
)

// fingerprint hashes the bits of every feature and value over a trace.
func fingerprint(s *Scaler, observations []Observation) string {
	hash := sha256.New()
	for _, o := range observations {
		decision := s.Decide(o.Time, o)
		fmt.Fprint(hash, decision.Nodes, decision.Reason)
		switch decision.Reason {
		case reason.Learned:
			_ = binary.Write(hash, binary.LittleEndian, slices.Concat(s.chooser.Inputs, s.chooser.Values))
		case reason.Planned:
			_ = binary.Write(hash, binary.LittleEndian, s.chooser.Values)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// The hash pins each feature's formula, which released policies rely on. The first release gives the same one.
// make test-portable runs this and the next on amd64, arm64, arm and wasm.
func TestFeaturesKeepTheirFormulas(t *testing.T) {
	s, hash := fullPolicy(16).NewScaler(), sha256.New()
	for _, o := range trace(5000) {
		s.Decide(o.Time, o)
		inputs := s.State().Inputs
		_ = binary.Write(hash, binary.LittleEndian, inputs)
	}
	if got, want := fmt.Sprintf("%x", hash.Sum(nil)[:8]), "a34c7388566cff38"; got != want {
		t.Errorf("the features hash to %s, want %s", got, want)
	}
}

func TestEveryProcessorDecidesAlike(t *testing.T) {
	p := fullPolicy(16)
	p.spec.Served = true
	if got, want := fingerprint(p.NewScaler(), monitored(trace(5000))), "cc4da5e3588d3249"; got != want {
		t.Errorf("the decisions hash to %s, want %s", got, want)
	}
}

// monitored adds what the guard reads, with spells of slower and faster nodes, and spells without utilisation.
func monitored(observations []Observation) []Observation {
	for i := range observations {
		o := &observations[i]
		o.LatencyMS = float64(10 + i%97*(i%89)/100)
		if perNode := []float64{100, 60, 0, 150}[i/300%4]; perNode > 0 {
			o.Utilisation = min(o.Load/(perNode*float64(o.Nodes)), 1)
		}
	}
	return observations
}

func TestGoroutinesShareAPolicy(t *testing.T) {
	p, observations := fullPolicy(16), trace(600)
	prints := make([]string, 8)
	var group sync.WaitGroup
	for i := range prints {
		group.Add(1)
		go func() {
			defer group.Done()
			prints[i] = fingerprint(p.NewScaler(), observations)
		}()
	}
	group.Wait()
	if len(slices.Compact(prints)) != 1 {
		t.Errorf("the goroutines decided differently: %v", prints)
	}
}

func TestDecideDoesNotAllocate(t *testing.T) {
	s, observations := fullPolicy(16).NewScaler(), monitored(trace(3000))
	observations[50].Load, observations[60].Load = math.NaN(), 1e9
	next := 0
	if allocations := testing.AllocsPerRun(1, func() {
		for _, o := range observations[next:][:len(observations)/2] {
			s.Decide(o.Time, o)
		}
		next += len(observations) / 2
	}); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestOverlappingPodsDecideWithoutAllocatingAndSurviveARestart(t *testing.T) {
	p, observations := must(load("../../scaling/testdata/v2-pods.safetensors")), trace(1000)
	for i := range observations {
		o := &observations[i]
		o.Load *= 20
		o.Nodes *= 60
		o.Ready = o.Nodes + 20*(i%5-3)
		o.Utilisation = min(o.Load/float64(25*o.Ready), 1)
	}
	first, second := p.NewScaler(), p.NewScaler()
	next := 0
	allocations := testing.AllocsPerRun(600, func() {
		first.Decide(observations[next].Time, observations[next])
		next++
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
	if err := second.RestoreHistory(must(first.SaveHistory())); err != nil {
		t.Fatal(err)
	}
	if fingerprint(first, observations[next:]) != fingerprint(second, observations[next:]) {
		t.Error("the restored scaler differs")
	}
}

func TestRestoredHistoryGivesTheSameBits(t *testing.T) {
	p, observations := fullPolicy(16), monitored(trace(20000))
	for _, saved := range []int{0, 100, 19000} { // the last is after the ring has wrapped
		first, second := p.NewScaler(), p.NewScaler()
		fingerprint(first, observations[:saved])
		if err := second.RestoreHistory(must(first.SaveHistory())); err != nil {
			t.Fatal(err)
		}
		if rest := observations[saved:][:600]; fingerprint(first, rest) != fingerprint(second, rest) {
			t.Errorf("saved after %d observations, the restored scaler differs", saved)
		}
	}
}

func TestHistorySurvivesAChangeOfPolicy(t *testing.T) {
	settings := testSpec()
	settings.CooldownSteps = 5
	old := shrinker(settings).NewScaler()
	decide(old, 0, 12, 100)
	decide(old, 1, 10, 100)
	settings.Metrics = []spec.Metric{{Name: "new", Covered: spec.Range{Min: 0, Max: 1}}}
	changed := shrinker(settings).NewScaler()
	if err := changed.RestoreHistory(must(old.SaveHistory())); err != nil {
		t.Fatal(err)
	}
	for data, cause := range map[string]string{
		`{"format":"tideline-history","format_version":1,"observ`:                "damaged",
		`{"format":"tideline-history","format_version":2}`:                       "version 2",
		`{"format":"tideline-history","format_version":1,"observations":[null]}`: "observation 0: the load is missing",
	} {
		if err := changed.RestoreHistory([]byte(data)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
	o := Observation{Time: at(2), Load: 100, Nodes: 10, Metrics: map[string]float64{"new": 1}}
	expect(t, changed.Decide(o.Time, o), 10, reason.Cooldown)
}

func TestRewindAndRepeatsLeaveNoTrace(t *testing.T) {
	p, observations := fullPolicy(16), monitored(trace(3000))
	plain, restless := p.NewScaler(), p.NewScaler()
	for _, o := range observations[:2500] {
		plain.Decide(o.Time, o)
		early := o
		early.Time, early.Load, early.Nodes = o.Time.Add(-time.Second), 1, 3
		restless.Decide(early.Time, early)
		restless.Decide(o.Time, o)
		early.Time = o.Time.Add(3 * testStep)
		restless.Decide(early.Time, early)
		restless.Rewind(o.Time)
	}
	if fingerprint(plain, observations[2500:]) != fingerprint(restless, observations[2500:]) {
		t.Error("the scalers differ")
	}
}

func TestShortGapRepeatsTheLoadAndLongOneStartsAfresh(t *testing.T) {
	settings := testSpec()
	settings.Forecast = &spec.Forecast{Lead: 1, Floor: 50}
	p := must(New(settings, []string{"mean_8", "movement_8"}, nil, nil))
	inputs := func(loads map[int]float64) []float32 {
		s := p.NewScaler()
		for step := range 10 {
			if load, seen := loads[step]; seen {
				decide(s, step, 8, load)
			}
		}
		inputs := s.State().Inputs
		return inputs
	}
	got := inputs(map[int]float64{5: 500, 9: 300})
	want := inputs(map[int]float64{5: 500, 6: 500, 7: 500, 8: 500, 9: 300})
	if !slices.Equal(got, want) || got[0] <= 0 {
		t.Errorf("over a short gap: %v, want %v", got, want)
	}
	if got := inputs(map[int]float64{4: 500, 9: 300}); !slices.Equal(got, []float32{0, 0}) {
		t.Errorf("after a long gap: %v", got)
	}
}

// BenchmarkDecide times a whole decision as a default policy makes it, with four weeks of
// history, on a network of the same size as the peer's 18-64-64-9.
func BenchmarkDecide(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	settings := fullPolicy().spec
	settings.Metrics, settings.Actions = nil, []int{-8, -4, -2, -1, 0, 1, 2, 4, 8}
	features := featureNames[len(featureNames)-18:]
	layers := []network.Layer{exactLayer(random, 18, 64), exactLayer(random, 64, 64), exactLayer(random, 64, 9)}
	net := must(network.New(make([]float32, 18), exactValues(random, 18, 1), layers))
	s := must(New(settings, features, net, nil)).NewScaler()
	history := trace(9000)
	fingerprint(s, history)
	o := history[len(history)-1]
	o.Resizing = false
	b.ReportAllocs()
	b.ResetTimer()
	learned := 0
	for i := range b.N {
		// The load rises and falls, or the guard would take it for flat and decide in the network's place.
		o.Time, o.Load = o.Time.Add(testStep), float64(300+16*min(i%56, 56-i%56))
		if s.Decide(o.Time, o).Reason == reason.Learned {
			learned++
		}
	}
	if learned < b.N*9/10 {
		b.Fatalf("the network made %d of %d decisions", learned, b.N)
	}
}

func TestTheDailyLimitCountsAnyonesResizesAndOutlastsARestart(t *testing.T) {
	settings := testSpec()
	settings.Resize.MostPerDay = 4
	lowLoad := must(New(settings, nil, nil, nil))
	s := lowLoad.NewScaler()
	for step, nodes := range []int{12, 11} {
		if d := decide(s, step, nodes, 200); d.Change >= 0 {
			t.Fatalf("got %+v", d)
		}
	}
	expect(t, decide(s, 2, 10, 200), 10, reason.DailyLimit)
	expect(t, decide(s, 3, 10, 800), 14, reason.Rule)
	decide(s, 4, 14, 800)

	restarted := lowLoad.NewScaler()
	if err := restarted.RestoreHistory(must(s.SaveHistory())); err != nil {
		t.Fatal(err)
	}
	// The first shrink was ordered after step 0, and a day has 288.
	for step := 5; step < 288; step++ {
		expect(t, decide(restarted, step, 15, float64(1300+step%2*50)), 15, reason.DailyLimit)
	}
	expect(t, decide(restarted, 288, 15, 1300), 19, reason.Rule)
}
