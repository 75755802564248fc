package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/gate"
	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/table/survey"
	"github.com/tideline/tideline/internal/testkit/rig"
)

// confirmed are the demo's answers to the lines that tideline init marks.
var confirmed = []string{
	"--set", "name=ring",
	"--set", fmt.Sprint("cluster.initial_nodes=", minNodes),
	// A day of this demand is over in minutes.
	"--set", "cluster.max_resizes_per_day=0",
	"--set", "demand.seasonal=false",
	"--set", "demand.max_gap=30s",
	"--set", "prices.node_hour=3600",
	"--set", fmt.Sprintf("prices.million_unserved=%.0f", 1e6*unservedPrice),
	"--set", fmt.Sprint("prices.resize=", resizePrice),
}

// record load-tests a staging ring, and imports the demand's past.
func (d *demo) record() error {
	d.say("starting a staging ring of %d nodes", minNodes)
	s, err := d.openSite("staging", 0)
	if err != nil {
		return err
	}
	if err := s.startPrometheus(); err != nil {
		return err
	}
	command, _ := json.Marshal(s.ring.YCSB("run", // text cannot fail
		"--target", "{rate}", "-p", "operationcount={operations}", "--interval", "2"))
	rates := fmt.Sprintf("[%g, %g, %g]", 0.6*nodeRate, 0.9*nodeRate, 1.2*nodeRate)
	if err := s.configure("record.yaml", map[string]any{"Command": string(command), "Rates": rates}); err != nil {
		return err
	}
	d.say("tideline record takes it to %d nodes and back, under YCSB; see record.log", maxNodes)
	if err := d.Tideline("record", s.in("record.yaml"), "--out", "sweep"); err != nil {
		return err
	}
	err = d.Tideline("import", "prometheus", "--url", "http://"+s.prometheusAddress, "--out", "demand.parquet",
		"--from", rig.Stamp(s.endOf(-pastRows)), "--to", rig.Stamp(s.endOf(0)), "--step", step.String(),
		"--query", "load="+demandQuery)
	if err != nil {
		return err
	}
	return s.close()
}

func (d *demo) train() error {
	d.say("training, gating and publishing a network, and tuning a threshold rule")
	err := d.Tideline("init", "demand.parquet", "--recordings", "sweep/recordings.parquet", "--out", "job.yaml")
	if err != nil {
		return err
	}
	night := []string{"nightly", "job.yaml", "--store", "store", "--out", "night",
		"--set", "agent.inputs=planned", "--set", "agent.export=network"}
	if err := d.Tideline(slices.Concat(night, confirmed)...); err != nil {
		return err
	}
	var verdict gate.Verdict
	if err := d.ReadJSON("night/gate.json", &verdict); err != nil {
		return err
	}
	d.say("%s: %s", verdict.Outcome, verdict.Reason)
	rule := []string{"train", "job.yaml", "--out", "threshold", "--set", "agent.export=threshold"}
	return d.Tideline(slices.Concat(rule, confirmed)...)
}

// predict simulates the live run before it is made. Its rows come after all that training saw.
func (d *demo) predict(a *arm) error {
	rowZero := d.began.Truncate(step)
	table := &dataset.Metrics{Columns: map[string][]float64{}}
	for row := -pastRows; row <= dayRows; row++ {
		table.Times = append(table.Times, rowZero.Add(time.Duration(row)*step))
		table.Columns[dataset.Load] = append(table.Columns[dataset.Load], d.demand.at(row))
	}
	write := func(w io.Writer) error { return dataset.WriteMetrics(w, table) }
	if err := output.WriteFile(d.Path("planned.parquet"), write); err != nil {
		return err
	}
	out := "predicted-" + a.name
	evaluate := []string{"evaluate", "job.yaml", "--policy", a.file, "--out", out,
		"--set", "demand.path=planned.parquet", "--set", "demand.test_from=" + rig.Stamp(rowZero)}
	if err := d.Tideline(slices.Concat(evaluate, confirmed)...); err != nil {
		return err
	}
	var card struct {
		Policy   struct{ Kind string }
		Policies map[string]scorecard.Score
	}
	if err := d.ReadJSON(out+"/scorecard.json", &card); err != nil {
		return err
	}
	score := card.Policies[scorecard.Learned]
	a.Kind, a.SimulatedCost = card.Policy.Kind, score.Cost
	a.Simulated = parts{score.NodeHours * time.Hour.Seconds(), score.UnservedShare, score.Resizes}
	d.result.UnguardedRuleCost = card.Policies[scorecard.HPATuned].Cost
	d.result.OptimumCost = card.Policies[scorecard.Optimum].Cost
	d.say("predicted: the %s, which is a %s, will cost %.0f", a.name, a.Kind, a.SimulatedCost)

	decisions := dataset.Source{Path: d.Path(out, "decisions.parquet")}
	rows, err := survey.Sample(decisions, math.MaxInt32, time.Time{}, "nodes_billed", dataset.Throughput)
	if err != nil {
		return err
	}
	a.simulated = track{rows.Columns["nodes_billed"], rows.Columns[dataset.Throughput]}
	return nil
}
