package controller

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/tideline/tideline/internal/controller/page"
)

const (
	clock        = "15:04:05"
	dayAndMinute = "2006-01-02 15:04 UTC"
)

// serveIndex puts the services that need someone first.
func (p *process) serveIndex(reply http.ResponseWriter, _ *http.Request) {
	var services []page.Service
	troubled := 0
	for _, s := range p.statuses() {
		view := s.view()
		services = append(services, view)
		if view.Tone == page.Bad {
			troubled++
		}
	}
	order := []page.Tone{page.Bad, page.Unsure, page.Good}
	slices.SortStableFunc(services, func(a, b page.Service) int {
		return slices.Index(order, a.Tone) - slices.Index(order, b.Tone)
	})
	page.Page{
		Title:   fmt.Sprintf("Services: %d, in trouble: %d", len(services), troubled),
		Subject: asOf(), Notes: describeFailing(p.problems.failing()), Services: services,
	}.Serve(reply)
}

func (p *process) serveServicePage(reply http.ResponseWriter, _ *http.Request, m *member) {
	s := m.status()
	page.Page{
		Title: m.name, Subject: asOf(), Services: []page.Service{s.view()}, Whole: true, Back: !p.file.Alone,
	}.Serve(reply)
}

func asOf() string {
	return "As of " + now().Format(time.DateTime) + ". Times are in UTC. This page changes nothing."
}

func describeFailing(failing map[string]string) (lines []string) {
	for _, source := range slices.Sorted(maps.Keys(failing)) {
		lines = append(lines, source+": "+failing[source])
	}
	return lines
}

func (s *status) view() page.Service {
	unknown := page.Figure{Value: "–"}
	v := page.Service{Name: s.Service, Mode: s.Mode, Load: unknown, Forecast: unknown, Size: unknown, Saving: unknown}
	v.State, v.Tone, v.Notes = s.condition()
	if d := s.Decision; d != nil && d.Load != nil {
		v.Load = page.Figure{Value: rounded(*d.Load), Detail: "at " + d.Row.Format(clock)}
	}
	if d := s.Decision; d != nil && d.Forecast != nil {
		f := d.Forecast
		v.Forecast = page.Figure{Value: rounded(f.Load), Detail: "by " + f.By.Format(clock)}
		if f.High > 0 {
			v.Forecast.Value = rounded(f.Low) + " to " + rounded(f.High)
			v.Forecast.Detail += ", most likely " + rounded(f.Load)
		}
	}
	if c := s.Cluster; c != nil {
		v.Size = page.Figure{Value: strconv.Itoa(c.Wanted), Detail: fmt.Sprint(c.Ready, " ready")}
		if c.reading.HPA.Added > 0 {
			v.Size.Detail += fmt.Sprintf("; the HPA has added %d", c.reading.HPA.Added)
		}
		if s.Shadow != nil {
			v.Size.Detail += fmt.Sprintf("; the policy would run %d", s.Shadow.Policy.Nodes)
		}
	}
	v.Saving = cmp.Or(s.saving(), unknown)
	for _, d := range s.Recent {
		v.Decisions = append(v.Decisions, d.view())
	}
	v.Facts = []string{"Target: " + s.Target}
	if p := s.Policy; p != nil {
		v.Facts = append(v.Facts, fmt.Sprintf("Policy: %s, at a step of %s, from data until %s",
			p.Version, p.Step, p.DataUntil.UTC().Format(dayAndMinute)))
	}
	return v
}

// condition returns the worst that is true of the service, and a line for each such thing.
func (s *status) condition() (state string, tone page.Tone, notes []string) {
	add := func(ownState string, ownTone page.Tone, lines ...string) {
		state, tone, notes = cmp.Or(state, ownState), cmp.Or(tone, ownTone), append(notes, lines...)
	}
	if r := s.Resize; r != nil && r.Stuck {
		add("stuck", page.Bad,
			fmt.Sprintf("The resize from %d to %d began at %s.", r.From, r.To, r.Began.Format(dayAndMinute)))
	}
	if len(s.Failing) > 0 {
		add("failing", page.Bad, describeFailing(s.Failing)...)
	}
	if s.Cautious.Cause != "" {
		add("cautious", page.Bad, "The cautious rule has taken over: "+s.Cautious.Message+".")
	}
	if s.Paused {
		add("paused", page.Unsure, "Nothing is resized until the pause is lifted.")
	}
	if h := s.Held; h != nil {
		add("held", page.Unsure,
			fmt.Sprintf("The size is held at %d until %s.", h.Nodes, h.Until.UTC().Format(dayAndMinute)))
	}
	if why := s.unfit(); why != "" && len(s.Failing) == 0 {
		add("waiting", page.Unsure, why)
	}
	if s.Mode != "" && !s.Leading {
		add("standby", page.Good, "This replica does not hold the lease.")
	}
	add("ok", page.Good)
	return state, tone, notes
}

func (s *status) saving() page.Figure {
	figure := func(used, otherwise float64, against string, since time.Time) page.Figure {
		return page.Figure{
			Value:  fmt.Sprintf("%.1f%%", 100*(1-used/otherwise)),
			Detail: fmt.Sprintf("%s node-hours, %s, since %s", rounded(otherwise-used), against, since.Format("2 Jan")),
		}
	}
	switch {
	case s.Saving != nil && s.Saving.HPANodeHours > 0:
		return figure(s.Saving.NodeHours, s.Saving.HPANodeHours, "against a simulated HPA at 70%", s.Saving.Since)
	case s.Shadow != nil && s.Shadow.Actual.NodeHours > 0:
		c := s.Shadow
		shadow := figure(c.Policy.NodeHours, c.Actual.NodeHours, "had the policy acted", c.Since)
		if c.Load > 0 {
			shadow.Detail += fmt.Sprintf("; %.2f%% unserved, against %.2f%%",
				100*c.Policy.Unserved/c.Load, 100*c.Actual.Unserved/c.Load)
		}
		return shadow
	}
	return page.Figure{}
}

func (d pastDecision) view() page.Decision {
	v := page.Decision{Time: d.Row.Format(clock), Size: strconv.Itoa(d.Nodes), Reason: d.Reason, Message: d.Message}
	if d.From != d.Nodes {
		v.Size = fmt.Sprintf("%d → %d", d.From, d.Nodes)
	}
	if d.Steps > 1 {
		v.Reason += fmt.Sprintf(" ×%d", d.Steps)
	}
	return v
}

// rounded keeps three digits, and all of a whole number.
func rounded(x float64) string {
	if math.Abs(x) >= 100 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}
