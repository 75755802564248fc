package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/testkit"
)

const minimal = `
service: orders
state: state
policy: {store: "https://example.invalid/store"}
monitor: {prometheus: {url: "http://127.0.0.1:1", queries: {Load: offered, nodes: up}}}
`

func TestDefaultsAreTheCautiousOnes(t *testing.T) {
	path := testkit.WriteFile(t, "controller.yaml", []byte(minimal))
	file := testkit.Must(Load(path, nil))
	c, state := file.Services[0], filepath.Join(filepath.Dir(path), "state")
	if c.Acting() || !strings.HasPrefix(file.Listen, "127.0.0.1:") ||
		c.Policy.Store != "https://example.invalid/store" || c.Monitor.Prometheus.Queries["load"] != "offered" ||
		c.State != state || c.Limits.PauseFile != filepath.Join(state, "pause") ||
		c.Recordings.Path != filepath.Join(state, "recordings") {
		t.Errorf("got %+v", c)
	}
}

func TestTheExamplesLoadAndDoNotAct(t *testing.T) {
	paths := testkit.Must(filepath.Glob(testkit.Repository("configs", "controller*.yaml")))
	for _, path := range paths {
		if c, err := Load(path, nil); err != nil || slices.ContainsFunc(c.Services, (*Config).Acting) {
			t.Errorf("%s: %+v, %v", path, c, err)
		}
	}
	if len(paths) == 0 {
		t.Error("there are no examples")
	}
}

func TestARateIsKnownByItsQuery(t *testing.T) {
	for query, want := range map[string]int{
		"sum(rate(a_total[5m]))": 1, "job:requests:rate5m": 1, "sum(requests)": 0, `sum(a{help="rate("})`: 0,
	} {
		got := Monitor{Prometheus: &Prometheus{Queries: map[string]string{"load": query}}}.Rates()
		if len(got) != want {
			t.Errorf("%s gave %q", query, got)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	const load, deployment = "monitor.prometheus.queries.load=", "target.kubernetes={preset: deployment, name: a, " +
		"namespace: b}"
	path := testkit.WriteFile(t, "controller.yaml", []byte(minimal))
	for overrides, cause := range map[string]string{
		"limits.celing=3":                   "unknown key limits.celing",
		"target.kubernetes.nmae=a":          "unknown key target.kubernetes.nmae",
		"mode=true":                         "mode",
		"mode=live":                         "not shadow or act",
		"mode=act":                          "give one of target",
		"mode=act|" + deployment:            "needs limits.floor and limits.ceiling",
		"limits.floor=.nan":                 "not a whole number",
		"limits.floor=9|limits.ceiling=8":   "floor ≤ ceiling",
		"service=":                          "service is missing",
		"listen=9480":                       "not an address",
		"policy.file=a":                     "and not both",
		"recordings.keep=90":                "not a duration",
		"recordings.keep=90m":               "at least 1d",
		"recordings.path=s3://a/b":          "must be folders",
		"monitor.step=1500ms":               "whole seconds",
		"monitor.ganglia.address=a:1":       "and not both",
		"monitor.prometheus.queries.nodes=": "nodes is empty",
		"monitor.prometheus.queries.time=a": "cannot be a column",
		"lease.name=a":                      "lease.namespace",
		"target.command.resize=[a]":         "needs status and resize",
		"target.kubernetes.name=a":          "a name and a namespace",
		"target.kubernetes={resource: a/b/c, field: spec.size, name: a, namespace: b}": "needs ready_condition",

		load + `sum(http_requests_total{job="rate("})`:    "takes the counter http_requests_total for a rate",
		load + "avg_over_time(requests_total[5m])":        "takes the counter",
		load + "sum(rate(a_total[5m])) or vector(0)":      "turns missing data into no load",
		load + "sum(rate(a_total[5m])) OR on() vector(0)": "turns missing data into no load",
	} {
		_, err := Load(path, strings.Split(overrides, "|"))
		if !fault.IsInput(err) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", overrides, err, cause)
		}
	}
	for _, query := range []string{
		"sum(rate(a_total[$__interval]))", "job:requests_total:rate5m", `sum(per_second{kind="grand_total"})`,
		"sum(rate(a_total[5m])) + (sum(rate(rejected_total[5m])) or vector(0))",
	} {
		if _, err := Load(path, []string{load + query}); err != nil {
			t.Errorf("%s: %v", query, err)
		}
	}
}
