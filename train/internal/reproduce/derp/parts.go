package derp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/train/internal/reproduce/finding"
)

var (
	agents  = slices.Concat(Rivals, Networks, []string{Unforgetting, Tideline})
	colours = map[string]report.Colour{
		MDP: report.Orange, QLearning: report.Red, MDPDT: report.Green, QDT: report.Purple,
		Simple: report.Red, Full: report.Orange, Double: report.Purple, Unforgetting: report.Grey,
		Tideline: report.Blue,
	}
)

func stepsText(steps int) string { return report.Number(float64(steps)) + " steps" }

func (r *Results) parts() (parts []finding.Part) {
	for _, reference := range r.References {
		parts = append(parts, r.shares(reference), r.rewards(reference))
	}
	return append(parts, r.noise())
}

// byLength is a table of agents by lengths of training.
func (r *Results) byLength(scenario string, cell func(reward finding.Estimate) string) report.Table {
	table := report.Table{Columns: []string{"agent", "seeds"}}
	for _, steps := range r.lengths() {
		table.Columns = append(table.Columns, stepsText(steps))
	}
	for _, agent := range agents {
		seeds := finding.Distinct(r.lengths(), func(steps int) string {
			return strconv.Itoa(len(r.seeds(scenario, agent, steps)))
		})
		row := report.Row{Name: agent, Marked: agent == Tideline, Cells: []string{strings.Join(seeds, ", then ")}}
		for _, steps := range r.lengths() {
			var reward finding.Estimate
			if agent != Tideline || steps == r.shownLength() {
				reward = r.reward(scenario, agent, steps)
			}
			row.Cells = append(row.Cells, cell(reward))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// shownLength is that of the paper's own plots and of Tideline's trace, if it was run.
func (r *Results) shownLength() int {
	if slices.Contains(r.lengths(), TraceSteps) {
		return TraceSteps
	}
	return r.longest()
}

// lines plots an estimate's mean against the length of training.
func (r *Results) lines(
	title string, agents []string, estimate func(agent string, steps int) finding.Estimate,
) report.Chart {
	chart := report.Chart{Title: title, XLabel: "steps of training", Unit: "%"}
	for _, steps := range r.lengths() {
		chart.X = append(chart.X, float64(steps))
	}
	for _, agent := range agents {
		series := report.Series{Name: agent, Colour: colours[agent], Style: report.Joined}
		if agent == Tideline {
			series.Style = report.Dashed
		}
		for _, steps := range r.lengths() {
			series.Values = append(series.Values, estimate(agent, steps).Mean)
		}
		chart.Series = append(chart.Series, series)
	}
	return chart
}

func (r *Results) shares(reference Reference) finding.Part {
	percent := func(reward finding.Estimate) finding.Estimate { return reward.Times(100 / reference.Optimum.Reward) }
	share := func(agent string, steps int) finding.Estimate {
		return percent(r.reward(reference.Scenario, agent, steps))
	}
	note := "The earlier agents go on learning during the test, as in their authors' experiments. " +
		"Tideline's default learns from a trace of 5,000 rows and is given the simulator, which the others are not."
	note += " The paper's networks learn from their last 500 steps; the one with a whole replay forgets none."
	runs := finding.Where(r.Runs, func(run *Run) bool { return run.Scenario == reference.Scenario })
	if diverged := finding.Where(runs, func(run *Run) bool { return run.Diverged }); len(diverged) > 0 {
		note += fmt.Sprintf(" Networks that diverged, and are counted all the same: %d.", len(diverged))
	}
	if rules := finding.Where(runs, func(run *Run) bool { return run.Rule }); len(rules) > 0 {
		note += fmt.Sprintf(" Seeds for which Tideline exported its tuned rule: %d.", len(rules))
	}
	return finding.Part{
		Title: fmt.Sprintf("The %s scenario: per cent of the optimum", reference.Scenario), Note: note,
		Table: r.byLength(reference.Scenario, func(reward finding.Estimate) string { return percent(reward).Text(1) }),
		Charts: []report.Block{report.Pair{
			r.lines("The earlier agents", Rivals, share),
			r.lines("DERP's agents, beside MDP-DT and Tideline",
				slices.Concat(Networks, []string{Unforgetting, MDPDT, Tideline}), share),
		}},
	}
}

func (r *Results) rewards(reference Reference) finding.Part {
	// Ten requests to a node put the load on the axis of the sizes.
	const perNode = 10
	chart := report.Chart{
		Title: "Nodes as the test begins, after " + stepsText(r.shownLength()) + " (first seed)", XLabel: "step",
	}
	load := report.Series{Name: "load ÷ 10", Colour: report.Grey, Style: report.Area}
	for step, value := range reference.Load {
		chart.X, load.Values = append(chart.X, float64(step)), append(load.Values, value/perNode)
	}
	chart.Series = append(chart.Series, load)
	plot := func(series report.Series, nodes []int) {
		for _, n := range nodes {
			series.Values = append(series.Values, float64(n))
		}
		if len(nodes) == len(chart.X) {
			chart.Series = append(chart.Series, series)
		}
	}
	plot(report.Series{
		Name: "optimum", Colour: report.Grey, Style: report.Steps, Hidden: true,
	}, reference.Optimum.Nodes)
	for _, agent := range []string{MDPDT, Simple, Full, Double, Tideline} {
		for _, run := range r.seeds(reference.Scenario, agent, r.shownLength()) {
			plot(report.Series{
				Name: agent, Colour: colours[agent], Style: report.Steps, Hidden: agent == Simple || agent == Full,
			}, run.Nodes)
		}
	}
	return finding.Part{
		Title: fmt.Sprintf("The %s scenario: reward, where the optimum is %s",
			reference.Scenario, report.Number(reference.Optimum.Reward)),
		Table:  r.byLength(reference.Scenario, func(reward finding.Estimate) string { return reward.Text(0) }),
		Charts: []report.Block{chart}, Note: "Click a name below the plot to show or hide its line.",
	}
}

func (r *Results) noise() finding.Part {
	table := report.Table{
		Columns: []string{"agent", "actions decided, %", "cost, % of the optimum", "weight over the others'"},
	}
	var charts report.Pair
	watched := slices.Concat([]string{MDPDT}, Networks, []string{Tideline})
	for _, reference := range r.References {
		charts = append(charts, r.lines("Actions decided by noise: "+reference.Scenario, watched,
			func(agent string, steps int) finding.Estimate {
				return finding.Mean(r.seeds(reference.Scenario, agent, steps), swayedPercent)
			}))
		for _, agent := range watched {
			runs := r.seeds(reference.Scenario, agent, r.longest())
			cells := []string{
				finding.Mean(runs, swayedPercent).Text(1),
				finding.Mean(runs, r.noiseCost).Text(1),
				noiseWeight(runs).Text(2),
			}
			table.Rows = append(table.Rows, report.Row{
				Name: agent, Detail: "(" + reference.Scenario + ")", Marked: agent == Tideline, Cells: cells,
			})
		}
	}
	return finding.Part{
		Title: "The noise inputs, after " + stepsText(r.longest()), Charts: []report.Block{charts}, Table: table,
		Note: "Noise decides an action if drawing it again, and changing nothing else, changes the action. " +
			"Its cost is the reward gained by holding it at its mean. " +
			"Weights are those of the first layer, by their root mean square. " +
			"No agent learns during these tests.",
	}
}
