package report

import (
	"net/url"
	"path"
	"slices"

	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/gate"
	"github.com/tideline/tideline/internal/scaling/scorecard"
)

// IndexName is the name of a fleet's page.
const IndexName = "index.html"

// Service is a line of a fleet's index.
type Service struct {
	Name string
	// Report is the path from the index's folder to the service's report, with slashes and
	// without escapes. It is empty if there is none.
	Report  string
	Card    *scorecard.Scorecard // nil unless it has a verdict against what ran
	Night   *gate.Verdict        // nil outside a nightly run
	Failure string               // why there are no results, outside a nightly run
}

// HasSavings reports whether any service has a verdict against what ran.
func HasSavings(services []Service) bool {
	return slices.ContainsFunc(services, func(s Service) bool { return s.Card != nil })
}

// Index returns index.html. It leads with the fleet's saving, where that is known, and then has the night's outcomes.
func Index(services []Service) output.File {
	services = slices.Clone(services)
	for i, service := range services {
		if service.Report != "" {
			// Whatever a folder is called, the link stays a relative one.
			services[i].Report = (&url.URL{Path: path.Clean("./" + service.Report)}).String()
		}
	}
	hasSavings := HasSavings(services)
	isNight := len(services) == 0 || services[0].Night != nil

	page := document{Name: "Fleet"}
	if hasSavings || !isNight {
		page.Subject = "What each service ran, against what its policy would have"
		page.Verdict = fleetVerdict(services)
		page.Sections = savingSections(services)
	}
	if isNight {
		verdict, list := nightOutcomes(services)
		if hasSavings {
			blocks := slices.Concat([]Block{Text(verdict.Headline)}, verdict.Blocks, list)
			page.Sections = slices.Insert(page.Sections, 0, Section{"The night", blocks})
		} else {
			page.Subject = "The outcome of the night for each service"
			page.Verdict = verdict
			page.Sections = []Section{{"Services", list}}
		}
	}
	return output.File{Name: IndexName, Write: page.write}
}
