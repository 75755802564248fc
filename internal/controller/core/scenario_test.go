package core

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/controller/policytest"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/runtime/trainer"
)

var start = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// A scenario is lines of "COMMAND KEY=VALUE… [=> EXPECTED…]". A value stands until a later line changes it.
//
//	start    a new process, which takes up what the last one saved
//	policy   a swap
//	step     a row, or times=N of them; expects the size and the reason, and then any order's key or event
//	look     a reading just after the last step
//	skip     times=N rows pass unseen
//
// The policy is policytest's. An order ends as outcome= says, and "applied" sets wanted; "lost" is a kill.
var defaults = map[string]string{
	// The policy.
	"step": "5m", "actions": "-2,-1,0,1,2", "multiple_of": "1", "min": "2", "max": "20", "cooldown": "0", "window": "0",
	"boot_steps": "0", "serial": "", "scale": "1", "overlap": "", "covered": "2000", "metric": "", "served": "",
	"from_logs": "", "target": "0.5", "promise": "{}", "age": "0s",
	// The settings.
	"mode": "act", "floor": "2", "ceiling": "20", "respect": "20m", "stuck": "0s", "limit": "30s", "lookback": "0s",
	"rates": "", "held": "",
	// The monitor.
	"load": "400", "throughput": "empty", "read_share": "empty", "nodes": "empty", "latency_ms": "empty",
	"latency_p99_ms": "empty", "utilisation": "empty", "cpu": "empty", "cpu_per_node": "empty",
	"floor_query": "0", "hold_query": "0", "late": "", "monitor_failed": "", "unscraped": "",
	// The target.
	"pause": "off", "leading": "yes", "outcome": "applied", "wanted": "8", "ready": "8", "present": "8", "racks": "0",
	"resizing": "", "busy": "", "undated": "", "stateless": "", "shrink_refused": "", "fewest": "0",
	"hpa": "", "added": "0",
}

var columns = []string{
	"load", "throughput", "read_share", "nodes", "latency_ms", "latency_p99_ms", "utilisation", "cpu", "cpu_per_node",
}

type scenario struct {
	values map[string]string
	core   *Core
	row    time.Time
}

func TestScenarios(t *testing.T) {
	for _, path := range testkit.Must(filepath.Glob("testdata/*.txt")) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			var s *scenario
			for number, line := range strings.Split(string(testkit.Must(os.ReadFile(path))), "\n") {
				// A heading begins a scenario of its own.
				if strings.HasPrefix(line, "## ") || s == nil {
					s = &scenario{values: map[string]string{}, row: start}
				}
				line, _, _ = strings.Cut(line, "#")
				if err := s.play(line); err != nil {
					t.Fatalf("%s:%d: %s: %v", path, number+1, strings.TrimSpace(line), err)
				}
			}
		})
	}
}

func (s *scenario) text(key string) string {
	if value, set := s.values[key]; set {
		return value
	}
	return defaults[key]
}

func (s *scenario) count(key string) int { return testkit.Must(strconv.Atoi(s.text(key))) }
func (s *scenario) duration(key string) time.Duration {
	return testkit.Must(time.ParseDuration(s.text(key)))
}
func (s *scenario) number(key string) float64 {
	return testkit.Must(strconv.ParseFloat(s.text(key), 64))
}

func (s *scenario) play(line string) error {
	given, expected, _ := strings.Cut(line, "=>")
	words, times := strings.Fields(given), 1
	if len(words) == 0 {
		return nil
	}
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		switch key {
		case "times":
			times = testkit.Must(strconv.Atoi(value))
		case "size":
			s.values["wanted"], s.values["ready"], s.values["present"] = value, value, value
		default:
			if _, known := defaults[key]; !known {
				return fmt.Errorf("unknown key %s", key)
			}
			s.values[key] = value
		}
	}
	switch words[0] {
	case "start":
		s.start()
	case "policy":
		testkit.Check(s.core.Use(s.policy(), testkit.Must(s.core.History())))
	case "look":
		s.core.Look(s.now().Add(Slack(s.duration("step"))/2), *s.reading())
	case "skip":
		s.row = s.row.Add(time.Duration(times) * s.duration("step"))
	case "step":
		for range times {
			if got := s.step(); len(strings.Fields(expected)) == 0 || !slices.Equal(got, strings.Fields(expected)) {
				return fmt.Errorf("got %s", strings.Join(got, " "))
			}
		}
	default:
		return fmt.Errorf("unknown command %s", words[0])
	}
	return nil
}

func (s *scenario) now() time.Time { return s.row.Add(s.duration("step") / 20) }

func (s *scenario) policy() *Policy {
	spec := policytest.Spec(s.duration("step"))
	testkit.Check(json.Unmarshal([]byte("["+s.text("actions")+"]"), &spec.Actions))
	spec.MinNodes = s.count("min")
	spec.MaxNodes = s.count("max")
	spec.InitialNodes = spec.MinNodes
	spec.MultipleOf = s.count("multiple_of")
	spec.CooldownSteps = s.count("cooldown")
	spec.Rule.WindowSteps = s.count("window")
	spec.Served = s.text("served") != ""
	spec.Resize = trainer.Resize{BootSteps: s.count("boot_steps"), Serial: s.text("serial") != ""}
	spec.Resize.Overlap = s.text("overlap") != ""
	spec.LoadScale = s.number("scale")
	spec.Covered.Max = s.number("covered")
	spec.Rule.Target = s.number("target")
	if name := s.text("metric"); name != "" {
		spec.Metrics = []trainer.Metric{{Name: name, Covered: trainer.Range{Max: 1}}}
	}
	if s.text("from_logs") != "" {
		return testkit.Must(NewPolicy(policytest.FromLogs(spec)))
	}
	file := policytest.File(spec)
	file.Provenance.Job = []byte(`{"objective": ` + s.text("promise") + "}")
	p := testkit.Must(NewPolicy(file))
	p.DataUntil = s.row.Add(-s.duration("age"))
	return p
}

// start gives the first process a past of steady load, so that a scenario need not begin with one.
func (s *scenario) start() {
	last := s.core
	s.core = New(Settings{
		Service: "orders", Acting: s.text("mode") == "act", Floor: s.count("floor"), Ceiling: s.count("ceiling"),
		RespectManual: s.duration("respect"), StuckAfter: s.duration("stuck"),
		TimeLimit: s.duration("limit"), Lookback: s.duration("lookback"),
		Rates: strings.Split(s.text("rates"), ","), MaxAge: 30 * 24 * time.Hour,
	})
	if last != nil {
		s.core.Remember(testkit.Must(DecodeMemory(last.Memory().Encode("db"), "db")))
		history := new(History)
		testkit.Check(json.Unmarshal(testkit.Must(json.Marshal(testkit.Must(last.History()))), history))
		testkit.Check(s.core.Use(s.policy(), history))
		return
	}
	testkit.Check(s.core.Use(s.policy(), nil))
	for back := 40; back >= 0; back-- {
		s.core.Recall([]Row{s.rowAt(s.row.Add(-time.Duration(back) * s.duration("step")))})
	}
}

func (s *scenario) rowAt(at time.Time) Row {
	row := Row{Time: at, Values: map[string]float64{}, Late: s.text("late") != ""}
	for _, column := range columns {
		if s.text(column) != "empty" {
			row.Values[column] = s.number(column)
		}
	}
	return row
}

func (s *scenario) reading() *Reading {
	if s.text("wanted") == "unreadable" {
		return nil
	}
	var held HeldSize
	if s.text("held") != "" {
		held = ParseHeldSize(strings.ReplaceAll(s.text("held"), "_", " "))
	}
	return &Reading{
		Held: held, HPA: map[string]Autoscaler{
			"rival":  {Name: "web"},
			"beside": {Name: "web", Beside: true, Least: 7, Most: 11, Adopted: true, Added: s.count("added")},
		}[s.text("hpa")],
		Wanted: s.count("wanted"), Ready: s.count("ready"), Present: s.count("present"), Racks: s.count("racks"),
		Resizing: s.text("resizing") != "", Busy: s.text("busy"), Undated: s.text("undated") != "",
		Paused: s.text("pause") == "annotation", Fewest: s.count("fewest"),
		Stateless: s.text("stateless") != "", ShrinkRefused: s.text("shrink_refused") != "",
	}
}

// step returns the size, the reason, the time of day in any order's key, and the codes of any warnings.
func (s *scenario) step() []string {
	s.row = s.row.Add(s.duration("step"))
	r := s.core.Step(Input{
		Now: s.now(), Row: s.rowAt(s.row), Target: s.reading(), Floor: s.number("floor_query"),
		Hold:          s.number("hold_query"),
		Pause:         map[string]Switch{"off": Off, "annotation": Off, "on": On}[s.text("pause")],
		Leading:       s.text("leading") == "yes",
		MonitorFailed: s.text("monitor_failed") != "", Unscraped: s.text("unscraped") != "",
	})
	got := []string{strconv.Itoa(r.Done.Nodes), r.Done.Reason}
	if r.Order != nil {
		got = append(got, "order@"+r.Order.Key[len("orders-20260302T"):][:4])
		if outcome := Outcome(s.text("outcome")); outcome != "lost" {
			s.core.Sent(s.now(), r.Order.Key, outcome)
		}
		if s.text("outcome") == "applied" {
			s.values["wanted"] = strconv.Itoa(r.Order.To)
		}
	}
	for _, event := range s.core.Events() {
		if event.Warning {
			got = append(got, "!"+event.Code)
		}
	}
	return got
}
