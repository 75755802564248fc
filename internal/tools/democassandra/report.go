package main

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/report"
)

// The targets.
const agreement, leastSaving = 0.10, 0.05

// result is result.json.
type result struct {
	Policy             arm `json:"policy"`
	Rule               arm `json:"rule"`
	LostWrites         int `json:"lost_writes"`
	AcknowledgedWrites int `json:"acknowledged_writes"`
	// Both are simulated. The live rule runs inside the guard, as any policy does.
	UnguardedRuleCost float64 `json:"unguarded_rule_cost"`
	OptimumCost       float64 `json:"optimum_cost"`
	Seed              uint64  `json:"seed"` // of the load's noise
}

// arm is one way to run the ring.
type arm struct {
	Kind          string  `json:"kind"`
	LiveCost      float64 `json:"live_cost"`
	SimulatedCost float64 `json:"simulated_cost"`
	Live          parts   `json:"live"`
	Simulated     parts   `json:"simulated"`

	name, file      string
	live, simulated track
}

// parts are what a cost is made of.
type parts struct {
	NodeSeconds   float64 `json:"node_seconds"`
	UnservedShare float64 `json:"unserved_share"`
	Resizes       int     `json:"resizes"`
}

// track is a run, row by row.
type track struct{ nodes, throughput []float64 }

func (a *arm) miss() float64 { return a.SimulatedCost/a.LiveCost - 1 }

func (r *result) saving() float64 { return 1 - r.Policy.LiveCost/r.Rule.LiveCost }

// targets says how the run stands to each.
func (r *result) targets() (figures report.Figures) {
	add := func(met bool, label, value, target string) {
		tone := map[bool]report.Tone{true: report.Good, false: report.Bad}[met]
		figures = append(figures, report.Figure{Label: label, Value: value, Detail: target, Tone: tone})
	}
	add(r.saving() >= leastSaving, "Saving against the rule, live", fmt.Sprintf("%.1f%%", 100*r.saving()),
		fmt.Sprintf("the target is at least %.0f%%", 100*leastSaving))
	for _, a := range []*arm{&r.Policy, &r.Rule} {
		add(math.Abs(a.miss()) <= agreement, "Simulator's miss on the "+a.name, fmt.Sprintf("%+.1f%%", 100*a.miss()),
			fmt.Sprintf("the target is within %.0f%%", 100*agreement))
	}
	add(r.LostWrites == 0, "Lost writes", fmt.Sprint(r.LostWrites),
		fmt.Sprintf("of %d that were acknowledged", r.AcknowledgedWrites))
	return figures
}

func (r *result) costs() report.Table {
	table := report.Table{Columns: []string{"run", "cost", "node-seconds", "unserved", "resizes"}}
	add := func(name string, cost float64, p parts) {
		table.Rows = append(table.Rows, report.Row{Name: name, Cells: []string{
			fmt.Sprintf("%.0f", cost), fmt.Sprintf("%.0f", p.NodeSeconds),
			fmt.Sprintf("%.2f%%", 100*p.UnservedShare), fmt.Sprint(p.Resizes),
		}})
	}
	for _, a := range []*arm{&r.Policy, &r.Rule} {
		add(a.name+", live", a.LiveCost, a.Live)
		add(a.name+", predicted", a.SimulatedCost, a.Simulated)
	}
	return table
}

func (r *result) String() string {
	var text strings.Builder
	columns, costs := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0), r.costs()
	fmt.Fprintln(columns, strings.Join(costs.Columns, "\t"))
	for _, row := range costs.Rows {
		fmt.Fprintf(columns, "%s\t%s\n", row.Name, strings.Join(row.Cells, "\t"))
	}
	fmt.Fprintln(columns)
	for _, f := range r.targets() {
		word := map[report.Tone]string{report.Good: "met", report.Bad: "MISSED"}[f.Tone]
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\n", word, f.Label, f.Value, f.Detail)
	}
	_ = columns.Flush() // a builder cannot fail
	return text.String()
}

func (d *demo) section(title string, a *arm) report.Section {
	var seconds, load []float64
	for row := 1; row <= dayRows; row++ {
		seconds = append(seconds, float64(row)*step.Seconds())
		load = append(load, d.demand.at(row))
	}
	chart := func(title string, live, simulated []float64, more ...report.Series) report.Chart {
		series := []report.Series{
			{Name: "live", Colour: report.Blue, Values: live},
			{Name: "predicted", Colour: report.Orange, Style: report.Dashed, Values: simulated},
		}
		return report.Chart{Title: title, XLabel: "seconds", X: seconds, Series: append(more, series...)}
	}
	offered := report.Series{Name: "offered", Colour: report.Grey, Style: report.Area, Values: load}
	return report.Section{Title: title, Blocks: []report.Block{report.Pair{
		chart("Nodes billed", a.live.nodes, a.simulated.nodes),
		chart("Requests served each second", a.live.throughput, a.simulated.throughput, offered),
	}}}
}

// report fails only for lost writes. The other targets are measurements, which a busy machine can spoil.
func (d *demo) report() error {
	r := &d.result
	prices := report.Note(fmt.Sprintf("A node costs 1 a second, an unserved request %g, and a resize %d. "+
		"Simulated, the rule without Tideline's guard costs %.0f, and perfect foresight %.0f.",
		unservedPrice, resizePrice, r.UnguardedRuleCost, r.OptimumCost))
	page := report.Page{
		Name:    "A live Cassandra ring",
		Subject: fmt.Sprintf("%d to %d nodes under YCSB, for %v", minNodes, maxNodes, dayRows*step),
		Verdict: report.Verdict{
			Headline: fmt.Sprintf("The policy cost %.0f, and the tuned threshold rule %.0f",
				r.Policy.LiveCost, r.Rule.LiveCost),
			Blocks: []report.Block{r.targets(), r.costs(), prices},
		},
		Behaviour: []report.Section{d.section("The policy", &r.Policy), d.section("The threshold rule", &r.Rule)},
	}
	if err := output.Write(d.Folder, output.JSON("result.json", r), page.File()); err != nil {
		return err
	}
	d.say("done")
	fmt.Printf("\n%s\nThe report is %s/report.html, beside result.json.\n", r, folder)
	if r.LostWrites > 0 {
		return fmt.Errorf("%d acknowledged writes were lost", r.LostWrites)
	}
	return nil
}
