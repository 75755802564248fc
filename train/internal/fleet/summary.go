package fleet

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/internal/scaling/scorecard"
)

// Summary is the index for a terminal: a line for each service, the fleet's saving, and why the others are kept.
func Summary(services []report.Service) string {
	header, columns := "service\tresult\treport", resultColumns
	if report.HasSavings(services) {
		header = "service\tverdict\tnode-hours\twith the policy\tsaving\tunserved\tslow\tsaving of the best HPA"
		columns = savingColumns
	}
	var text, reasons strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	for _, s := range report.BySaving(services) {
		name := Printable(s.Name)
		fmt.Fprintf(table, "%s\t%s\n", name, strings.Join(columns(s), "\t"))
		if s.Failure != "" {
			fmt.Fprintf(&reasons, "%s: %s\n", name, Printable(s.Failure))
		} else if s.Card != nil && s.Card.Recommendation == scorecard.Keep {
			fmt.Fprintf(&reasons, "%s: %s\n", name, s.Card.Reason)
		}
	}
	_ = table.Flush() // a builder cannot fail
	if reasons.Len() > 0 {
		text.WriteString("\n" + reasons.String())
	}
	return text.String() + "\n" + report.FleetHeadline(services) + "\n"
}

// resultColumns are for a fleet whose tables do not say what ran, and which so has no savings.
func resultColumns(s report.Service) []string {
	if s.Failure != "" {
		return []string{"failed", "-"}
	}
	return []string{"trained", s.Report}
}

func savingColumns(s report.Service) []string {
	blanks := slices.Repeat([]string{"-"}, 6)
	switch {
	case s.Failure != "":
		return append([]string{"failed"}, blanks...)
	case s.Card == nil:
		return append([]string{"trained"}, blanks...)
	}
	return cells(s.Card)
}

func cells(card *scorecard.Scorecard) []string {
	own := card.Policies[scorecard.Learned]
	saving := func(name string) string {
		switch {
		case card.Doubt != "":
			return "-"
		case card.ServesWorse(name, scorecard.Recorded):
			return "serves worse"
		}
		return fmt.Sprintf("%.1f%%", 100*card.SavingOf(name))
	}
	slow := "-"
	if own.SlowShare != nil {
		slow = scorecard.Share(*own.SlowShare)
	}
	return []string{
		card.Recommendation, report.Number(card.Policies[scorecard.Recorded].NodeHours), report.Number(own.NodeHours),
		saving(scorecard.Learned), scorecard.Share(own.UnservedShare), slow, saving(card.BestHPARow()),
	}
}
