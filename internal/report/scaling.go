package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/trainer"
)

// Scaling is a scaling policy that has been scored.
type Scaling struct {
	Card    *scorecard.Scorecard
	File    *policy.File
	Policy  *trainer.Policy
	World   *simulate.World
	Test    simulate.Window
	Tracks  map[string]*simulate.Track // at least of learned, hpa and optimum
	Choices *Choices                   // the network's, on the test rows
	Band    Band                       // if the card has a forecast
}

// Page lays out the run.
func (s Scaling) Page() Page {
	card := s.Card
	model := clusterModel(card.ClusterModel, s.World.Spec.Capacity)
	if card.Monitoring != nil {
		model = monitoringModel(card.Monitoring, card.Objective)
	}
	page := Page{
		Name:        card.Name,
		Subject:     Subject("Scaling", card.Test),
		Verdict:     scalingVerdict(card),
		Behaviour:   slices.Concat([]Section{s.overTime()}, s.forecast(), []Section{drills(card.Drills)}),
		Explanation: []Section{model, {"What the policy does", s.actionMap()}, {"Which inputs matter", s.inputs()}},
		Warnings:    card.Warnings,
		Provenance:  Provenance(s.File),
	}
	if card.Recommendation == "" {
		return page
	}
	// What really ran is the comparison that counts, so the simulated rules step back.
	rules := Section{"Against other rules", append([]Block{Text(page.Verdict.Headline)}, page.Verdict.Blocks...)}
	page.Explanation = slices.Concat([]Section{rules}, page.Behaviour, page.Explanation)
	page.Verdict = recordedVerdict(card)
	page.Behaviour = append([]Section{s.againstRecorded()}, bestHPA(card)...)
	page.Brief = true
	return page
}

// Subject says on which rows a kind of job was scored.
func Subject(kind string, test scorecard.Test) string {
	return fmt.Sprintf("%s · %s of %v held out, %s to %s UTC",
		kind, count(test.Rows, "row"), test.Step, minute(test.From), minute(test.To))
}

// rows returns the scored rows.
func (s Scaling) rows() []simulate.Row { return s.World.Rows[s.Test.From+1 : s.Test.To] }

// broken puts a point without a value before each long gap, which keeps a line from crossing it.
func (s Scaling) broken(values []float64) (points []float64) {
	for i, row := range s.rows() {
		if row.Fresh {
			points = append(points, math.NaN())
		}
		points = append(points, values[i])
	}
	return points
}

// times returns the axis for broken values.
func (s Scaling) times() (times []float64) {
	for _, row := range s.rows() {
		if row.Fresh {
			times = append(times, seconds(row.Time.Add(-s.World.Spec.Step)))
		}
		times = append(times, seconds(row.Time))
	}
	return times
}

func (s Scaling) loads() (loads []float64) {
	for _, row := range s.rows() {
		loads = append(loads, s.World.Scale*row.Load)
	}
	return loads
}

func (s Scaling) overTime() Section {
	times := s.times()
	capacities := []Series{{Name: "load", Colour: Grey, Style: Area, Values: s.broken(s.loads())}}
	var billed, unserved []Series
	for _, line := range chartedRows {
		series := func(values []float64) Series {
			return Series{Name: line.name, Colour: line.colour, Style: Steps, Values: s.broken(values)}
		}
		track := s.Tracks[line.row]
		capacities = append(capacities, series(track.Capacities))
		billed = append(billed, series(track.Billed))
		unserved = append(unserved, series(track.Unserved))
	}
	return Section{"Load, capacity and size", []Block{
		Chart{Title: "Load and capacity, per second", Time: true, X: times, Series: capacities},
		Chart{Title: "Nodes billed", Time: true, Low: true, X: times, Series: billed},
		Chart{Title: "Load unserved, per second", Time: true, Low: true, X: times, Series: unserved},
		Note(zoomHelp + " The optimum knows the future, so no controller can match it."),
	}}
}

// chartedRows are the scorecard's rows that are drawn over time, the last on top.
var chartedRows = []struct {
	row, name string
	colour    Colour
}{{scorecard.HPA, "hpa", Orange}, {scorecard.Optimum, "optimum", Green}, {scorecard.Learned, "policy", Blue}}

const zoomHelp = "Times are UTC. Drag across a chart to zoom, and double-click to see all again. " +
	"Click a name to hide or show its line."

func (s Scaling) inputs() []Block {
	if s.File.Forecaster != nil {
		return []Block{Text("The policy plans on one thing: the forecast of the load's quantiles, against the " +
			"capacity of each size. Any network only corrects the planner's values, as the verdict says.")}
	}
	if s.File.Network == nil {
		reads := "the load over the capacity at the present size"
		if s.Policy.Spec().Rule.Horizons > 0 {
			reads = "the forecast of the coming peak over the capacity at the present size"
		}
		return []Block{Text("The policy is a rule, with no network. It follows one input: " + reads + ".")}
	}
	return s.Choices.importance(s.File.Network, s.File.Features, scalingInputs)
}

var scalingInputs = []inputGroup{
	{"Utilisation now", []string{"spare", "pressure", "saturated"}},
	{"Forecast utilisation", []string{"spare_ahead_*", "pressure_ahead_*"}},
	{"Size", []string{"nodes", "capacity_level"}},
	{"Load", []string{"load"}},
	{"Recent trend", []string{"level_before_*", "mean_*"}},
	{"Noise", []string{"movement_*"}},
	{"Length of history", []string{"history_depth"}},
}
