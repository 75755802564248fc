package report

import (
	"fmt"
	"slices"

	"github.com/tideline/tideline/internal/gate/bootstrap"
	"github.com/tideline/tideline/internal/scaling/scorecard"
)

// fewRows is too short a test for a bootstrap, which then has fewer than ten blocks to draw from.
const fewRows = 100

var scalingRivals = map[string]string{
	scorecard.HPA:        "HPA at 70%",
	scorecard.HPATuned:   "HPA, tuned on the earlier rows",
	scorecard.HPAPlain:   "tuned HPA, at the default tolerance",
	scorecard.HPAOverlap: "tuned HPA, free to overlap resizes",
	scorecard.Predictive: "tuned HPA on a forecast",
	scorecard.Knative:    "Knative's rule, tuned",
	scorecard.Static:     "the best fixed size",
	scorecard.Optimum:    "perfect foresight: a bound, not a rival",
}

func scalingVerdict(card *scorecard.Scorecard) Verdict {
	learned, best := card.Policies[scorecard.Learned], card.BestRival()
	change := func(name string) bootstrap.Interval { return *card.Policies[name].LearnedChange }
	v := Verdict{Tone: ToneOf(change(scorecard.HPA), false)}
	subject := "This policy"
	if card.Policy.Kind == scorecard.ByRule {
		subject = "This policy, a tuned rule,"
	}
	// Under an objective, fewer nodes are no saving against a rule that served better.
	servedBetter := func(name string) bool {
		return card.Objective.Asks() && card.ServesWorse(scorecard.Learned, name)
	}
	bestTone := ToneOf(change(best), false)
	v.Headline = fmt.Sprintf("%s would have cost %s HPA at 70%%", subject, costPhrase(change(scorecard.HPA)))
	switch {
	case servedBetter(scorecard.HPA) || servedBetter(best):
		rival := "HPA at 70%"
		if !servedBetter(scorecard.HPA) {
			rival = "the best rule (" + best + ")"
		}
		v.Headline = fmt.Sprintf("%s would have served worse than %s, so no saving is claimed.", subject, rival)
	case best == scorecard.HPA:
		v.Headline += ", which is the best rule here."
	case bestTone == Bad && v.Tone == Good:
		v.Headline += fmt.Sprintf(", but %s the best rule (%s).", costPhrase(change(best)), best)
	default:
		v.Headline += fmt.Sprintf(", and %s the best rule (%s).", costPhrase(change(best)), best)
	}
	if bestTone == Bad && v.Tone == Good {
		v.Tone = Unsure
	}
	if !card.Objective.Asks() && card.ServesWorse(scorecard.Learned, scorecard.HPA) {
		v.Headline += " That is at the job's prices: it leaves more load unserved than HPA."
	}
	if meets := learned.MeetsObjective; meets != nil && !*meets {
		v.Tone = Bad
		v.Headline += " It misses the job's objective."
	}

	v.Blocks = []Block{Text(fmt.Sprintf("This is a simulation: recorded demand, replayed against a model of "+
		"the cluster, in which the policy and every rule act once per step (%v). "+
		"A real autoscaler that acts more often may do better than its row here.", card.Test.Step))}
	if card.Policy.Kind == scorecard.ByRule {
		text := "The file holds no network, only a rule: " + learned.Settings + "."
		if card.Policy.Validation != nil {
			text += " The learning curve is that of a network which was trained, and not exported."
		}
		v.Blocks = append(v.Blocks, Text(text))
	} else if parts := card.Parts(); parts != "" {
		v.Blocks = append(v.Blocks, Text(parts))
	}
	comparisons := Comparisons{Heading: "Against", Measure: "The policy's cost"}
	if card.Unpriced {
		comparisons.Measure = "The policy's node-hours"
	}
	row := func(name string) Comparison {
		bound := name == scorecard.Optimum
		return Comparison{Name: name, Detail: scalingRivals[name], Change: change(name), Bound: bound}
	}
	for _, name := range card.Rivals() {
		comparisons.Rows = append(comparisons.Rows, row(name))
	}
	comparisons.Rows = append(comparisons.Rows, row(scorecard.Optimum))
	note := intervalHelp + " It covers the luck of these rows, not the model's error or a change in the load's habits."
	if card.Test.Rows < fewRows {
		note += fmt.Sprintf(" With only %s, take it as a rough guide.", count(card.Test.Rows, "row"))
	}
	everyFigure := folded{"Every figure of every rule", scalingTable(card)}
	v.Blocks = append(v.Blocks, scalingFigures(card), comparisons, Note(note), everyFigure)
	return v
}

const intervalHelp = "Each end of an interval holds at 95%, by a paired block bootstrap."

// costPhrase claims a difference only where its interval shows one.
func costPhrase(change bootstrap.Interval) string {
	switch ToneOf(change, false) {
	case Good:
		return size(change.Value) + " less than"
	case Bad:
		return size(change.Value) + " more than"
	}
	switch {
	case change == bootstrap.Interval{}:
		return "the same as"
	case change.Low > -0.02 && change.High < 0.02:
		return "about the same as"
	}
	return "not clearly more or less (" + span(change) + ") than"
}

// scalingFigures shows what the cost is made of, since a saving in nodes may be paid for in unserved load.
func scalingFigures(card *scorecard.Scorecard) (figures Figures) {
	figure := func(label string, of func(scorecard.Score) string) Figure {
		own, hpa := card.Policies[scorecard.Learned], card.Policies[scorecard.HPA]
		return Figure{Label: label, Value: of(own), Detail: "HPA: " + of(hpa)}
	}
	if !card.Unpriced {
		figures = append(figures, figure("Cost, at the job's prices", cost))
	}
	figures = append(figures, figure("Node-hours", nodeHours))
	figures = append(figures, levelFigures(card, scorecard.HPA, "HPA")...)
	return append(figures, figure("Resizes", resizes))
}

// levelFigures sets the policy's service level beside another row's, and beside the objective.
func levelFigures(card *scorecard.Scorecard, row, called string) Figures {
	own, other := card.Policies[scorecard.Learned], card.Policies[row]
	figure := func(label string, of func(scorecard.Score) string) Figure {
		return Figure{Label: label, Value: of(own), Detail: called + ": " + of(other)}
	}
	lost := figure("Load unserved", unserved)
	if own.UnservedShare > other.UnservedShare && unserved(own) != unserved(other) {
		lost.Tone = Unsure
	}
	if most := card.Objective.UnservedShare; most > 0 {
		lost.holdTo(most, own.UnservedShare)
	}
	switch {
	case own.SlowShare != nil:
		late := figure("Time slow", slow)
		late.holdTo(card.Objective.SlowShare, *own.SlowShare)
		return Figures{lost, late}
	case own.LatencyMS != nil:
		return Figures{lost, figure("Mean latency", latency)}
	}
	return Figures{lost}
}

// holdTo names the objective beside a figure, and gives it the tone of how its share stands to that.
func (f *Figure) holdTo(most, share float64) {
	f.Detail += "; objective: " + Percent(most)
	f.Tone = Good
	if share > most {
		f.Tone = Bad
	}
}

func cost(s scorecard.Score) string      { return Number(s.Cost) }
func nodeHours(s scorecard.Score) string { return Number(s.NodeHours) }
func unserved(s scorecard.Score) string  { return Percent(s.UnservedShare) }
func slow(s scorecard.Score) string      { return Percent(*s.SlowShare) }
func latency(s scorecard.Score) string   { return fmt.Sprintf("%.1f ms", *s.LatencyMS) }
func resizes(s scorecard.Score) string   { return Number(float64(s.Resizes)) }

// scoreColumn is one figure of every row of a scorecard.
type scoreColumn struct {
	name  string
	shown bool
	of    func(scorecard.Score) string
}

func shown(columns ...scoreColumn) []scoreColumn {
	return slices.DeleteFunc(columns, func(c scoreColumn) bool { return !c.shown })
}

// levelColumns has every part of the service level that a scorecard knows.
func levelColumns(card *scorecard.Scorecard) []scoreColumn {
	own := card.Policies[scorecard.Learned]
	p99 := func(s scorecard.Score) string { return fmt.Sprintf("%.0f ms", s.LatencyP99MS) }
	utilisation := func(s scorecard.Score) string { return fmt.Sprintf("%.0f%%", 100*s.Utilisation) }
	return shown(
		scoreColumn{"Unserved", true, unserved},
		scoreColumn{"Time slow", own.SlowShare != nil, slow},
		scoreColumn{"Latency", own.LatencyMS != nil, latency},
		scoreColumn{"Peak p99", own.LatencyP99MS > 0, p99},
		scoreColumn{"Peak utilisation", own.Utilisation > 0, utilisation},
		scoreColumn{"Objective", own.MeetsObjective != nil, scorecard.Score.MetOrMissed},
	)
}

func scalingTable(card *scorecard.Scorecard) Table {
	learned := card.Policies[scorecard.Learned]
	saves := func(s scorecard.Score) string { return beside(s.Cost-learned.Cost, learned.Cost) }
	columns := slices.Concat(shown(
		scoreColumn{"Cost", !card.Unpriced, cost},
		scoreColumn{"The policy saves", !card.Unpriced, saves},
		scoreColumn{"Node-hours", true, nodeHours},
		scoreColumn{"Resizes", true, resizes},
	), levelColumns(card))
	table := Table{Columns: []string{"Cheapest first"}}
	for _, column := range columns {
		table.Columns = append(table.Columns, column.name)
	}
	for _, name := range card.CheapestFirst() {
		row := Row{Name: name, Detail: card.Policies[name].Settings, Marked: name == scorecard.Learned}
		if row.Marked {
			row.Detail = "this policy"
		}
		for _, column := range columns {
			row.Cells = append(row.Cells, column.of(card.Policies[name]))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
