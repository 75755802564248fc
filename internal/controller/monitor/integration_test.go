//go:build integration

package monitor

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/source/promquery"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/servers"
)

func TestIntegrationPrometheusRows(t *testing.T) {
	const step = 5 * time.Minute
	start := time.Now().Add(-48 * time.Hour).Truncate(time.Hour)
	row := func(n int) time.Time { return start.Add(time.Duration(n) * step) }
	// Row n has a load of 100 n. Scrapes come every 15 s, and fail from three minutes before row 6 until row 9.
	var samples strings.Builder
	for scrape, count := 1, 0; scrape <= 120*20; scrape++ {
		at := start.Add(time.Duration(scrape) * 15 * time.Second)
		count += 15 * 100 * ((scrape + 19) / 20)
		if at.Before(row(6).Add(-3*time.Minute)) || at.After(row(9)) {
			fmt.Fprintf(&samples, "requests_total{code=\"200\"} %d %d\n", count, at.Unix())
		}
	}
	// The scrapes of one host of two fail during row 4.
	for _, series := range []string{
		`up{instance="a"}`, `up{instance="b"}`, `served{instance="a"}`, `served{instance="b"}`,
	} {
		for at := row(1); at.Before(row(7)); at = at.Add(15 * time.Second) {
			down := strings.Contains(series, `"b"`) && at.After(row(3)) && !at.After(row(4))
			switch {
			case !down:
				fmt.Fprintf(&samples, "%s 1 %d\n", series, at.Unix())
			case strings.HasPrefix(series, "up"):
				fmt.Fprintf(&samples, "%s 0 %d\n", series, at.Unix())
			}
		}
	}
	server := servers.StartPrometheus(t, "")
	server.Backfill(samples.String())
	p := NewPrometheus(testkit.Must(promquery.New(promquery.Config{URL: server.URL})), map[string]string{
		"load":       `sum(rate(never_total[2m]) or rate(requests_total{code=~"2[0-9]{2}"}[$__interval]))`,
		"throughput": "sum(requests_total)", "latency_ms": "0 / 0", "broken": "sum(",
		"served": "sum(rate(served[$__interval]))",
	})

	rows, err := p.Rows(t.Context(), p.Columns(), row(2), row(10), step)
	if err == nil || !strings.HasPrefix(err.Error(), "broken: ") || p.Lookback() != 2*time.Minute {
		t.Errorf("got %v, and a look back of %v", err, p.Lookback())
	}
	lateRows := testkit.Must(p.Late(t.Context(), "load", row(2), row(10), step))
	for i, r := range rows {
		n, load, late := i+2, r.Value("load"), slices.Contains(lateRows, i)
		switch {
		case !math.IsNaN(r.Value("latency_ms")) || !r.Time.Equal(row(n)):
			t.Errorf("row %d is %+v", n, r)
		case n == 6 && (!late || load > 300), n > 6 && n <= 9 && !math.IsNaN(load):
			t.Errorf("in the outage, row %d has a load of %v, and late is %v", n, load, late)
		case (n < 6 || n > 9) && (late || math.Abs(load-100*float64(n)) > 1e-6):
			t.Errorf("row %d has a load of %v, and late is %v", n, load, late)
		}
	}
	for n := 3; n <= 5; n++ {
		unscraped, err := p.Unscraped(t.Context(), "served", row(n), step)
		if err != nil || unscraped != (n == 4) {
			t.Errorf("in row %d, unscraped is %v, %v", n, unscraped, err)
		}
	}
	for _, query := range []string{"absent_metric > 0", "0 / 0", "1 / 0", "sum("} {
		if value, err := p.Number(t.Context(), query, row(2), step); err == nil || !math.IsNaN(value) {
			t.Errorf("%s gave %v, %v", query, value, err)
		}
	}
}
