//go:build integration

package promquery

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/servers"
)

// seconds returns a sample for each second of a span, whose value is its own time.
func seconds(from, to time.Time, unit int64) string {
	var samples strings.Builder
	for at := from.Unix(); at <= to.Unix(); at++ {
		fmt.Fprintln(&samples, "clock", at, at*unit)
	}
	return samples.String()
}

func expectClock(t *testing.T, client *Client, from, to time.Time) {
	t.Helper()
	times, values, err := client.Range(t.Context(), "max(max_over_time(clock[5s]))", from, to, 5*time.Second)
	if err != nil || len(times) != int(to.Sub(from)/(5*time.Second))+1 {
		t.Fatalf("got %d points, and %v", len(times), err)
	}
	for i, at := range times {
		if values[i] != float64(at.Unix()) {
			t.Errorf("%v before the end, the value is off by %v", to.Sub(at), values[i]-float64(at.Unix()))
		}
	}
}

func TestIntegrationPagesAreHalvedForPrometheus(t *testing.T) {
	to := time.Now().Add(-5 * time.Hour).Truncate(time.Minute)
	from := to.Add(-time.Hour)
	server := servers.StartPrometheus(t, "", "--query.max-samples=200")
	server.Backfill(seconds(from, to, 1))
	client := testkit.Must(New(Config{URL: server.URL}))
	expectClock(t, client, from, to)
	_, _, err := client.Range(t.Context(), "max_over_time(clock[1h])", to, to, time.Minute)
	if !strings.Contains(fmt.Sprint(err), "too many samples") {
		t.Errorf("a single point that is too much gave %v", err)
	}
}

func TestIntegrationVictoriaMetrics(t *testing.T) {
	password := testkit.WriteFile(t, "password", []byte("hunter2"))
	server := servers.StartVictoria(t, "-search.maxPointsPerTimeseries=100",
		"-httpAuth.username=me", "-httpAuth.password=hunter2")
	to := time.Now().Truncate(5 * time.Second)
	from := to.Add(-time.Hour)
	server.Import("me", "hunter2", seconds(from, to, 1000))
	client := testkit.Must(New(Config{URL: server.URL, Username: "me", PasswordFile: password}))
	servers.WaitFor(t, "the samples", func() bool {
		last, _ := client.At(t.Context(), "max_over_time(clock[1h])", to.Add(time.Hour/2))
		return last == float64(to.Unix())
	})
	expectClock(t, client, to, to)
	expectClock(t, client, from, to)

	_, err := client.At(t.Context(), "sum(", to)
	if !strings.Contains(fmt.Sprint(err), "refused the query") || !strings.Contains(err.Error(), "unparsed") {
		t.Errorf("a bad query gave %v", err)
	}
	_, err = testkit.Must(New(Config{URL: server.URL})).At(t.Context(), "1", to)
	if !strings.Contains(fmt.Sprint(err), "refused access") {
		t.Errorf("without the password: %v", err)
	}
}
