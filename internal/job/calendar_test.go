package job

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/runtime/trainer"
)

func TestACalendarReadsAlikeHoweverItsTimesAreSpelt(t *testing.T) {
	from := time.Date(2026, time.December, 25, 16, 0, 0, 0, time.UTC)
	want := []trainer.Event{{Name: "sale", From: from, Until: from.Add(6 * time.Hour), Factor: 3, MinNodes: 16}}
	for _, spelt := range []string{
		"2026/12/25 18:00", "25 Dec 2026 18:00",
		"2026-12-25T16:00:00Z", "2026-12-25T18:00+02:00", "2026-12-25 18:00", "2026-12-25 18:00:00",
		`"2026-12-25T18:00"`,
	} {
		text := "\ufefftimezone: Europe/Athens\r\n\r\nevents:\r\n" +
			"- {name: sale, from: " + spelt + ", until: 2026-12-26, factor: '3', min_nodes: 16.0, services: " +
			"[orders]}\r\n" +
			"- {from: 2026-12-01, until: 2026-12-02, factor: 2, services: [search]}\r\n"
		if got, err := parseCalendar([]byte(text), "orders"); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gives %+v, %v", spelt, got, err)
		}
	}
}

func TestABadCalendarIsRefusedWithTheCause(t *testing.T) {
	const times = "from: 2026-12-25T18:00Z, until: 2026-12-25T21:00Z"
	for text, want := range map[string]string{
		"":                                    "write events: []",
		"events: [{" + times + ", factr: 3}]": "factr",
		"events: [{" + times + "}]":           "event 1: give a factor",
		"events: [{" + times + ", factor: .nan}]":                             "the factor must be",
		"events: [{" + times + ", min_nodes: 2.5}]":                           "whole number",
		"timezone: Mars\nevents: []":                                          "not a zone",
		"events: [{from: 2026-12-25 18:00:00, until: 2026-12-26, factor: 2}]": "names no time zone",
		"events: [{from: 25/12/2026, factor: 2}]":                             "is not a time such as",
		strings.Repeat("#", maxFileSize+1):                                    "at most 1 MiB",
	} {
		if _, err := parseCalendar([]byte(text), "orders"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gives %v, want %q", text, err, want)
		}
	}
}
