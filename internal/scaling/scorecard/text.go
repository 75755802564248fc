package scorecard

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"
)

// column is one figure of every row, in a terminal's table.
type column struct {
	name  string
	shown bool
	of    func(Score) string
}

// String is the scorecard for a terminal: the table, cheapest first, and then the verdict.
func (s *Scorecard) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: simulated on %v\n", s.Name, s.Test)
	if s.Objective.Asks() {
		fmt.Fprintf(&text, "objective: %s\n", s.Objective.Describe())
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	line := func(name string, cell func(column) string) {
		fmt.Fprintf(table, "\n%-12s\t", name)
		for _, c := range s.columns() {
			if c.shown {
				fmt.Fprint(table, cell(c), "\t")
			}
		}
	}
	line("policy", func(c column) string { return c.name })
	for _, name := range s.CheapestFirst() {
		line(name, func(c column) string { return c.of(s.Policies[name]) })
	}
	fmt.Fprint(table, "\n\n")
	_ = table.Flush() // a builder cannot fail
	return text.String() + s.conclusion()
}

func (s *Scorecard) columns() []column {
	learned := s.Policies[Learned]
	latency := func(score Score) string {
		if score.LatencyMS == nil {
			return "-"
		}
		return fmt.Sprintf("%.1f ms", *score.LatencyMS)
	}
	return []column{
		{"cost", !s.Unpriced, func(score Score) string { return amount(score.Cost) }},
		{"reward", !s.Unpriced, func(score Score) string { return amount(score.Reward) }},
		{"node-hours", true, func(score Score) string { return hours(score.NodeHours) }},
		{"unserved", true, func(score Score) string { return Share(score.UnservedShare) }},
		{"slow", learned.SlowShare != nil, func(score Score) string { return Share(*score.SlowShare) }},
		{"latency", !s.Unpriced || learned.LatencyMS != nil, latency},
		{
			"p99",
			learned.LatencyP99MS > 0,
			func(score Score) string { return fmt.Sprintf("%.0f ms", score.LatencyP99MS) },
		},
		{"resizes", true, func(score Score) string { return fmt.Sprint(score.Resizes) }},
		{"objective", s.Objective.Asks(), Score.MetOrMissed},
	}
}

func (s *Scorecard) conclusion() string {
	var text string
	if s.Recommendation != "" {
		text = fmt.Sprintf("Verdict: %s. %s\n", s.Recommendation, s.Reason)
	}
	best := s.BestRival()
	text += s.against(best, best+", the best rival")
	if best != HPA && s.Recommendation == "" {
		text += s.against(HPA, HPA)
	}
	if parts := s.Parts(); parts != "" {
		text += parts + "\n"
	}
	if s.Policies[Learned].Misses() {
		text += "It misses the job's objective on these rows.\n"
	}
	return text
}

// against compares the policy with one rival in a sentence.
func (s *Scorecard) against(name, called string) string {
	verb, more, less := "costs", "more than", "less than"
	if s.Unpriced {
		verb, more, less = "uses", "more node-hours than", "fewer node-hours than"
	}
	change := 100 * (s.Bill(Learned)/s.Bill(name) - 1)
	switch {
	case math.Abs(change) < 0.05:
		return fmt.Sprintf("The policy %s the same as %s.\n", verb, called)
	case change > 0:
		return fmt.Sprintf("The policy %s %.1f%% %s %s.\n", verb, change, more, called)
	case s.ServesWorse(Learned, name) && !s.Objective.Asks():
		return fmt.Sprintf("The policy costs %.1f%% less than %s, at the job's prices, but serves worse: %s, "+
			"against %s.\n",
			-change, called, s.Policies[Learned].Level(), s.Policies[name].Level())
	case s.ServesWorse(Learned, name):
		return fmt.Sprintf("No saving is claimed against %s: it served better, with %s, where the policy has %s.\n",
			called, s.Policies[name].Level(), s.Policies[Learned].Level())
	}
	return fmt.Sprintf("The policy %s %.1f%% %s %s.\n", verb, -change, less, called)
}

// Level gives a score's service level in a few words.
func (s Score) Level() string {
	text := Share(s.UnservedShare) + " unserved"
	if s.SlowShare != nil {
		text += " and " + Share(*s.SlowShare) + " of the time slow"
	}
	return text
}

// Share is a percentage with enough digits for a service level of four nines.
func Share(share float64) string {
	if share > 0 && share < 0.001 {
		return fmt.Sprintf("%.3f%%", 100*share)
	}
	return fmt.Sprintf("%.2f%%", 100*share)
}

// hours is a whole number, unless the test is too short for that.
func hours(value float64) string {
	if value < 100 {
		return fmt.Sprintf("%.3g", value)
	}
	return fmt.Sprintf("%.0f", value)
}

// amount keeps about five digits, whatever the currency.
func amount(value float64) string {
	if math.Abs(value) >= 1e4 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%#.5g", value)
}
