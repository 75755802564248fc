package scalejob

import (
	"io"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/internal/scaling/drill"
	"github.com/tideline/tideline/internal/scaling/rival"
	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/scaling"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/task"
)

// decision is a row of decisions.parquet.
type decision struct {
	Time         time.Time `parquet:"time,timestamp(microsecond)"`
	Load         float64   `parquet:"load"`
	NodesServing int64     `parquet:"nodes_serving"`
	NodesBilled  int64     `parquet:"nodes_billed"`
	Throughput   float64   `parquet:"throughput"`
	// What the policy answered on seeing this row.
	Reason      string `parquet:"reason,dict"`
	NodesWanted int64  `parquet:"nodes_wanted"`
	Explanation string `parquet:"explanation"`
}

// testRun is how the policy did on the test rows.
type testRun struct {
	track     *simulate.Track
	decisions []decision
	fallbacks int            // rows on which the rule had to decide for the network
	choices   report.Choices // states in which the network decided, for the report
	band      *bandWatch     // nil unless the policy plans
}

func runPolicy(w *simulate.World, test simulate.Window, loaded *trainer.Policy) *testRun {
	var scaler *trainer.Scaler // the one now running
	contender := simulate.Running(loaded)
	contender.Start = func() simulate.Controller {
		scaler = loaded.NewScaler()
		return scaler
	}
	run := new(testRun)
	if spec := loaded.Spec(); spec.Planner != nil {
		run.band = newBandWatch(w, test, &spec)
	}
	run.track = w.Follow(test, contender, func(step *simulate.Step) {
		run.decisions = append(run.decisions, decision{
			Time: step.Seen.Time, Load: step.Load, Throughput: step.Throughput,
			NodesServing: int64(step.Size.Serving), NodesBilled: int64(step.Size.Billed),
			Reason: string(step.Decision.Reason), NodesWanted: int64(step.Decision.Nodes),
			Explanation: step.Decision.Explain(),
		})
		if run.band != nil {
			run.band.add(step.Row, scaler.LeadBand())
		}
		switch step.Decision.Reason {
		case scaling.ReasonFallback:
			run.fallbacks++
		case scaling.ReasonLearned:
			run.choices.Add(func() ([]float32, []bool) {
				state := scaler.State()
				return state.Inputs, state.Allowed
			})
		}
	})
	return run
}

func (r *testRun) fallbackShare() float64 { return float64(r.fallbacks) / float64(r.track.Rows) }

func (r *testRun) writeDecisions(out io.Writer) error {
	return parquet.Write(out, r.decisions, parquet.Compression(&parquet.Zstd))
}

// scoreChoice is score for a policy that this run learned, whose report has its learning curve too.
func (p *problem) scoreChoice(c choice, file *policy.File) (*task.Result, error) {
	result, err := p.score(file, c.rules, c.validation)
	if err != nil {
		return nil, err
	}
	result.Report.Learning = c.learning
	result.Report.ScoreName = "Cost on the validation rows"
	return result, nil
}

// score runs a policy file and its rivals over the test rows.
func (p *problem) score(file *policy.File, r *rules, validation *scorecard.Validation) (*task.Result, error) {
	loaded, err := trainer.OpenPolicy(file)
	if err != nil {
		return nil, err
	}
	loaded = p.running(loaded)
	w, test := &p.world, p.windows.test
	own := runPolicy(w, test, loaded)
	p.warnOfDoubts(own)
	rivals, err := runRivals(w, p.windows, r, p.job.Cluster.Stateless)
	if err != nil {
		return nil, p.run.Document.Errorf("%w", err)
	}
	cold := simulate.Contender{Start: simulate.Running(loaded).Start}
	rivals[scorecard.LearnedCold] = rivalRun{w.Follow(test, cold, nil), "started without history"}
	if file.Network != nil && file.Forecaster != nil {
		alone := simulate.Running(loaded.WithoutNetwork())
		rivals[scorecard.Planner] = rivalRun{w.Follow(test, alone, nil), "the policy without its network"}
	}
	if p.hasRecorded() {
		rivals[scorecard.Recorded] = rivalRun{w.Replay(test, p.history.Sizes()), "what really ran"}
	}

	learned := scorecard.NewScore(w, p.job.Objective, own.track.Totals)
	if scorecard.KindOf(file) == scorecard.ByRule {
		learned.Settings = rival.Describe(loaded.Spec().Rule, w.Spec.Step)
	}
	card := &scorecard.Scorecard{
		Header: scorecard.CardHeader, Name: p.job.Name, Task: trainer.ScalingTask, Signal: p.job.Demand.Signal,
		Objective: p.job.Objective, ClusterModel: p.fit, Monitoring: p.monitored, Test: p.describeTest(),
		Unpriced: w.Aim.FewestNodes, NodeHourPrice: p.job.Prices.NodeHour,
		Policy: scorecard.Policy{
			Kind: scorecard.KindOf(file), Checksum: file.Checksum, FallbackShare: own.fallbackShare(),
			Validation: validation,
		},
		Policies: map[string]scorecard.Score{scorecard.Learned: learned},
		Warnings: p.run.Log.Warnings(),
		Drills:   runDrills(*w, loaded),
	}
	tracks := map[string]*simulate.Track{scorecard.Learned: own.track}
	for name, theirs := range rivals {
		score := scorecard.NewRivalScore(w, p.job.Objective, theirs.track, own.track)
		score.Settings = theirs.settings
		card.Policies[name] = score
		tracks[name] = theirs.track
	}
	p.addLevels(card, tracks)
	if err := p.addVerdict(card, tracks); err != nil {
		return nil, err
	}
	if w.ShowsUtilisation {
		card.BestHPA = rival.Manifest(&w.Spec, r.hpa, r.plain)
	}
	run := report.Scaling{
		Card: card, File: file, Policy: withEvents(loaded, nil), World: w, Test: test, Tracks: tracks,
		Choices: &own.choices,
	}
	if own.band != nil {
		card.Forecast = own.band.coverage()
		run.Band = own.band.band
	}
	page := p.page(run)
	files := []output.File{
		{Name: "decisions.parquet", Write: own.writeDecisions}, output.JSON(task.ScorecardFile, card),
	}
	return &task.Result{Summary: card.String(), Report: page, Files: files, Inferred: p.inferred}, nil
}

func (p *problem) warnOfDoubts(own *testRun) {
	if own.fallbackShare() > 0.05 {
		p.run.Log.Warn("on %.0f%% of the test rows the input was far outside training's, and the tuned rule decided",
			100*own.fallbackShare())
	}
	for _, doubt := range scorecard.Doubts(&p.world, p.windows.test, own.track) {
		p.run.Log.Warn("%s", doubt)
	}
}

// runDrills keeps HPA to the policy's own limits, which may be narrower than the job's.
func runDrills(world simulate.World, loaded *trainer.Policy) []drill.Result {
	own := loaded.Spec()
	world.Spec.MinNodes = own.MinNodes
	world.Spec.MaxNodes = own.MaxNodes
	world.Spec.MultipleOf = own.MultipleOf
	return drill.RunAll(&world, drilled(loaded))
}

func (p *problem) describeTest() scorecard.Test {
	rows := p.world.Rows[p.windows.test.From:p.windows.test.To]
	return scorecard.Test{From: rows[0].Time, To: rows[len(rows)-1].Time, Step: p.job.Demand.Step, Rows: len(rows) - 1}
}
