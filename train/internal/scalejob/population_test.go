package scalejob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/internal/store/checkpoint"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/train/internal/dqn"
	"github.com/tideline/tideline/train/internal/forecaster"
	"github.com/tideline/tideline/train/internal/task"
	"github.com/tideline/tideline/train/internal/torch"
)

// tinyProblem loads a service that trains in a moment.
func tinyProblem(t *testing.T, seed int64, set ...string) *problem {
	path := testkit.WriteFile(t, "job.yaml", []byte(`task: scaling
demand: {path: demand.parquet, step: 30m}
cluster: {capacity_per_node: 900, min_nodes: 3, max_nodes: 24, boot: 30m}
reward: {throughput: 0.01, nodes: 1}
agent: {inputs: planned, updates: 450, warm_up: 100, batch: 12, replay: 300, hidden: [9], export: network}`))
	demand := dataset.Service{Seed: seed, Span: 4 * 24 * time.Hour, Step: 30 * time.Minute, Peak: 12000}.Demand()
	write := func(w io.Writer) error { return dataset.WriteMetrics(w, demand) }
	testkit.Check(output.WriteFile(filepath.Join(filepath.Dir(path), "demand.parquet"), write))
	document := testkit.Must(job.Load(path, set))
	run := task.Run{Document: document, Device: torch.CPU, Threads: 1, Log: progress.New(nil), Out: t.TempDir()}
	return testkit.Must(load(run))
}

func populationsOf(problems ...*problem) (populations []*population) {
	for _, p := range problems {
		populations = append(populations, newPopulation(p, []*simulate.World{&p.world}))
	}
	return populations
}

func trainAlone(ctx context.Context, p *problem) trained { return trainTogether(ctx, []*problem{p})[0] }

// tripwire is a log that cancels a context once training has gone some way.
type tripwire struct {
	percent int
	cancel  func()
}

func (w tripwire) Write(line []byte) (int, error) {
	var percent int
	if _, err := fmt.Sscanf(string(line), "training: %d%%", &percent); err == nil && percent >= w.percent {
		w.cancel()
	}
	return len(line), nil
}

func interruptedAt(t *testing.T, p *problem, percent int) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	p.run.Log = progress.New(tripwire{percent, cancel})
	p.run.Resume = true
	return ctx
}

func TestAPolicyDependsOnNeitherItsCompanyNorTheThreads(t *testing.T) {
	problems := []*problem{
		tinyProblem(t, 1),
		tinyProblem(t, 2, "agent.learning_rate=1e6"),
		tinyProblem(t, 3, "agent.members=5"),
		tinyProblem(t, 4, "agent.hidden=[5, 7]"),
		tinyProblem(t, 5, "agent.inputs=engineered", "agent.replay=10000000",
			"agent.batch=65536", "agent.hidden=[512, 512, 512]"),
	}
	problems[0].run.Threads = 3
	together := trainTogether(t.Context(), problems)
	diverged, tooLarge := together[1].err, together[4].err
	if !errors.Is(diverged, dqn.ErrDiverged) || tooLarge == nil || !strings.Contains(tooLarge.Error(), "GiB") {
		t.Errorf("the two bad problems gave %v and %v", diverged, tooLarge)
	}
	problems[0].run.Threads = 1
	for _, i := range []int{0, 2, 3} {
		alone := trainAlone(t.Context(), problems[i])
		if alone.err != nil || !bytes.Equal(alone.exported.data, together[i].exported.data) {
			t.Errorf("problem %d gives another policy alone (%v, %v)", i, alone.err, together[i].err)
		}
	}
}

// This is the path of a GPU, on the CPU.
func TestJobsThatShareALearnerFailAlone(t *testing.T) {
	const engineered = "agent.inputs=engineered"
	sound := tinyProblem(t, 1, engineered)
	all := populationsOf(sound, tinyProblem(t, 2, engineered), tinyProblem(t, 3, engineered, "agent.hidden=[5]"))
	for _, p := range all {
		testkit.Check(errors.Join(p.openCheckpoints(t.Context()), p.prepare(t.Context(), 0)))
	}
	all[1].members[0].setup.rewardUnit *= 1e-30 // so that its rewards are absurd
	trainNetworks(t.Context(), all, 2, true)
	testkit.Check(errors.Join(all[0].err, all[2].err, all[0].choose(t.Context(), 0)))
	got, want := all[0].choices[0].learning[2].Loss, trainAlone(t.Context(), sound).choice.learning[2].Loss
	if !errors.Is(all[1].err, dqn.ErrDiverged) || math.Abs(got-want) > 1e-3*want {
		t.Errorf("beside a member that gave %v, an early loss is %v; alone it is %v", all[1].err, got, want)
	}
}

func TestASharedLearnerResumesShardsThatHadGotUnequallyFar(t *testing.T) {
	first, second, late := tinyProblem(t, 1), tinyProblem(t, 2), tinyProblem(t, 3)
	stopped := populationsOf(first, second)
	learn(interruptedAt(t, first, 40), stopped, true)

	first.run.Log = progress.New(nil)
	second.run.Resume, late.run.Resume = true, true
	resumed := populationsOf(late, second, first)
	learn(t.Context(), resumed, true)
	for i, p := range resumed {
		if p.err != nil || len(p.choices[0].learning) != 5 {
			t.Fatalf("job %d: %v, with %+v", i, p.err, p.choices)
		}
	}
	before, after := stopped[1].actors[0].state.Curves[0].Points, resumed[1].choices[0].learning
	if !errors.Is(stopped[1].err, context.Canceled) || len(before) == 0 || !slices.Equal(before, after[:len(before)]) {
		t.Errorf("%v, with the curve %v", stopped[1].err, before)
	}
}

func TestResumingGivesTheBytesAndCurveOfAnUnbrokenRun(t *testing.T) {
	for _, set := range [][]string{
		{"agent.members=3"},
		{"demand.signal=served", "cluster.cooldown=1h", "demand.features=read_share"},
		{"cluster.actions=any", "cluster.resize=overlap", "cluster.boot=1h"},
		{"agent.preset=paper", "agent.inputs=raw"},
		{"agent.inputs=engineered", "agent.members=3"},
		{"agent.inputs=engineered", "demand.signal=served", "cluster.cooldown=1h", "demand.features=read_share"},
		{"agent.inputs=engineered", "cluster.actions=any", "cluster.resize=overlap", "cluster.boot=1h"},
	} {
		p := tinyProblem(t, 1, set...)
		want := trainAlone(t.Context(), p)
		testkit.Check(errors.Join(want.err, checkpoint.Clear(p.run.Out)))
		for _, percent := range []int{10, 30, 50, 80, 100} {
			if err := trainAlone(interruptedAt(t, p, percent), p).err; !errors.Is(err, context.Canceled) {
				t.Fatalf("%v at %d%%: %v", set, percent, err)
			}
			if len(testkit.Must(os.ReadDir(filepath.Join(p.run.Out, "checkpoint")))) == 0 {
				t.Fatalf("%v at %d%%: nothing was saved", set, percent)
			}
		}
		p.run.Log = progress.New(nil)
		got := trainAlone(t.Context(), p)
		sameCurve := reflect.DeepEqual(got.choice.learning, want.choice.learning)
		if got.err != nil || !bytes.Equal(got.exported.data, want.exported.data) || !sameCurve {
			t.Fatalf("%v: another policy or curve (%v)", set, got.err)
		}
		last, validation := got.choice.learning[len(got.choice.learning)-1], got.choice.validation
		// Under a served signal a planner's curve is of recorded forecasts, and its validation of live ones.
		alike := last.Score == validation.NetworkCost || p.world.Spec.Served && p.job.Agent.Plans()
		if last.Updates != 450 || !alike || !(last.Loss > 0) {
			t.Errorf("%v: the curve ends at %+v, and the validation is %+v", set, last, validation)
		}
	}
}

// On the CPU this is the path of a GPU too: one population for all the fine-tuning, and one for all the networks.
func TestAFleetOnEitherDeviceGetsThePoliciesOfItsServicesAlone(t *testing.T) {
	for _, device := range []torch.Device{torch.CPU, torch.CUDA} {
		t.Run(device.String(), func(t *testing.T) {
			if device == torch.CUDA && !torch.HasCUDA() {
				t.Skip("no GPU, or not built with CUDA=1")
			}
			set := []string{"demand.step=5m", "demand.max_gap=1h", "agent.fine_tune=50"}
			problems := []*problem{
				tinyProblem(t, 1, set...), tinyProblem(t, 2, append(set, "demand.until=2026-01-08")...),
			}
			var alone []*scorecard.Validation
			for _, p := range problems {
				alone = append(alone, trainAlone(t.Context(), p).choice.validation)
				p.run.Device = device
			}
			together := populationsOf(problems...)
			learn(t.Context(), together, true)
			for i, p := range together {
				testkit.Check(p.err)
				got, want := p.choices[0].validation, alone[i]
				tuned := p.setups[0].foresight.tuned.All != forecaster.Shipped()
				off := math.Abs(got.PlannerCost/want.PlannerCost-1) + math.Abs(got.NetworkCost/want.NetworkCost-1)
				if !tuned || off > 0.03 {
					t.Errorf("service %d: %+v, and alone %+v", i, got, want)
				}
			}
		})
	}
}

func TestACheckpointFromBeforeThePlannerIsFinishedAsItBegan(t *testing.T) {
	then := tinyProblem(t, 1, "agent.inputs=engineered", "agent.export=best")
	want := trainAlone(t.Context(), then)
	testkit.Check(errors.Join(want.err, checkpoint.Clear(then.run.Out)))
	if err := trainAlone(interruptedAt(t, then, 50), then).err; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	resume := func(set ...string) trained {
		now := tinyProblem(t, 1, append(set, "agent.inputs=", "agent.export=")...)
		now.run.Out = then.run.Out
		now.run.Resume = true
		return trainAlone(t.Context(), now)
	}
	if err := resume("seed=2").err; !errors.Is(err, checkpoint.ErrOtherJob) {
		t.Errorf("another job gave %v", err)
	}
	if got := resume(); got.err != nil || !bytes.Equal(got.exported.data, want.exported.data) {
		t.Errorf("another policy (%v)", got.err)
	}
}
