//go:build integration

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"go.yaml.in/yaml/v3"

	"github.com/tideline/tideline/internal/source/promquery"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/browser"
	"github.com/tideline/tideline/internal/testkit/servers"
)

func TestIntegrationWatchingAFleet(t *testing.T) {
	t.Parallel()
	s := newFleet(t)
	p := s.start()
	s.awaitSize(10)
	p.awaitAnswer("/", http.StatusOK, "in trouble: 4", "had the policy acted", "simulated HPA")
	t.Run("the page", func(t *testing.T) { testPage(t, p) })
	t.Run("the alerts", func(t *testing.T) { testAlerts(t, p) })
	t.Run("the dashboard", func(t *testing.T) { testDashboard(t, p) })
}

func testPage(t *testing.T, p *process) {
	b := browser.New(t, "http://"+p.address)
	for route, wanted := range map[string][]string{
		"/": {hostile, "Load\n500", "Forecast\n500", "Size\n10", "Saving so far", "8 → 10", "state.json"},

		"/?service=" + url.QueryEscape(hostile): {hostile, "Policy: ", "All services"},
	} {
		for _, width := range []int64{360, 1200} {
			b.Do(chromedp.EmulateViewport(width, 900), chromedp.Navigate("http://"+p.address+route))
			if got := browser.Ask[int64](b, "document.documentElement.scrollWidth"); got > width {
				t.Errorf("%s is %d wide in a window of %d", route, got, width)
			}
		}
		text := browser.Ask[string](b, "document.body.innerText")
		for _, want := range wanted {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q:\n%s", route, want, text)
			}
		}
		border := browser.Ask[string](b, `getComputedStyle(document.querySelector("section")).borderLeftWidth`)
		troubles := b.TakeTroubles()
		if browser.Ask[int](b, "document.images.length") > 0 || border != "5px" || len(troubles) > 0 {
			t.Errorf("%s has an image, or lacks its style: %q", route, troubles)
		}
	}
	if status, _ := p.request(http.MethodPost, "/"); status != http.StatusMethodNotAllowed {
		t.Errorf("a POST got %d", status)
	}
}

// testAlerts scrapes the fleet's own metrics unchanged for a day, and then with one value or another turned around.
func testAlerts(t *testing.T, p *process) {
	type object = map[string]any
	_, metrics := p.request(http.MethodGet, "/metrics")
	rules := testkit.Repository("configs", "prometheus", "controller-alerts.yaml")
	runbook := string(testkit.Must(os.ReadFile(testkit.Repository("docs", "runbook.md"))))
	const others = `alertname!="TidelineSourceFailing"`
	var tests []object
	for alert, turned := range map[string]string{
		"TidelinePromiseBroken":  `cautious{cause="promise",service="orders"}`,
		"TidelinePolicyTooOld":   `cautious{cause="age",service="orders"}`,
		"TidelineResizeStuck":    `stuck{service="orders"}`,
		"TidelineNotDeciding":    `ready{service="orders"}`,
		"TidelineLeftPaused":     `paused{service="orders"}`,
		"TidelineControllerDown": "",
		"TidelineSourceFailing":  "nothing",
	} {
		var series []object
		for line := range strings.Lines(metrics) {
			end := strings.LastIndexByte(line, ' ')
			name, value := line[:end], strings.TrimSpace(line[end:])
			if name == "tideline_controller_"+turned {
				value = map[string]string{"0": "1", "1": "0"}[value]
			}
			if strings.HasPrefix(name, "tideline") && turned != "" {
				series = append(series, object{"series": name, "values": value + "x300"})
			}
		}
		count := func(matcher string, want int) object {
			return object{
				"expr": fmt.Sprintf(`count(ALERTS{alertstate="firing",%s}) or vector(0)`, matcher), "eval_time": "13h",
				"exp_samples": []object{{"labels": "{}", "value": want}},
			}
		}
		expected := []object{count(fmt.Sprintf("alertname=%q", alert), 1), count(others, 1)}
		if turned == "nothing" {
			expected = []object{
				count(others, 0), count(`service="orders"`, 0), count(`service="slow",source="monitor"`, 1),
			}
		}
		tests = append(tests,
			object{"name": alert, "interval": "5m", "input_series": series, "promql_expr_test": expected})
		if !strings.Contains(runbook, "## "+alert) {
			t.Errorf("the runbook has no section on %s", alert)
		}
	}
	if shipped := strings.Count(string(testkit.Must(os.ReadFile(rules))), "- alert:"); shipped != len(tests) {
		t.Errorf("%d of %d alerts are tested", len(tests), shipped)
	}
	file := testkit.WriteFile(t, "test.yaml", testkit.Must(yaml.Marshal(
		object{"rule_files": []string{rules}, "evaluation_interval": "5m", "tests": tests})))
	lint := exec.Command("promtool", "check", "metrics")
	lint.Stdin = strings.NewReader(metrics)
	for _, command := range []*exec.Cmd{lint, exec.Command("promtool", "test", "rules", file)} {
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("%v: %v\n%s", command, err, output)
		}
	}
}

// testDashboard has a real Prometheus scrape the fleet, and answer each panel's queries.
func testDashboard(t *testing.T, p *process) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	text := testkit.Must(os.ReadFile(testkit.Repository("configs", "grafana", "tideline.json")))
	testkit.Check(json.Unmarshal(text, &dashboard))
	server := servers.StartPrometheus(t, fmt.Sprintf(
		"scrape_configs: [{job_name: a, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", p.address))
	client := testkit.Must(promquery.New(promquery.Config{URL: server.URL}))
	variables := strings.NewReplacer("$service", ".+", "$__range", "1h")
	// These show only what happened lately, or is wrong.
	conditions := regexp.MustCompile(` > 0$`)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query := conditions.ReplaceAllString(variables.Replace(target.Expr), "")
			servers.WaitFor(t, "a result of "+query, func() bool {
				return len(testkit.Must(client.Labels(t.Context(), query, time.Now()))) > 0
			})
		}
	}
}
