package train_test

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/testkit"
)

func TestInstantGivesAUsablePolicyFromOneDay(t *testing.T) {
	demand := dataset.Service{Seed: 2, Span: 3 * 24 * time.Hour, Step: quickStep, Peak: 12000}.Demand()
	run := runScaling(t, quickJob(t, demand), "agent.preset=instant", "agent.updates=", "agent.export=",
		"agent.fine_tune=",
		"reward.throughput=0.1", "demand.test_from="+demand.Times[96].Format(time.RFC3339))
	if own, hpa := run.Policies["learned"].Cost, run.Policies["hpa"].Cost; run.Policy.Kind != "planner" || own >= hpa {
		t.Errorf("a %s costs %.0f, and HPA %.0f", run.Policy.Kind, own, hpa)
	}
	sentence := regexp.MustCompile(`By \d\d:\d\d UTC a load of \d+ is expected, ` +
		`and at [\d.]+% odds no more than \d+, which needs \d+ nodes\.$`)
	for _, row := range run.decisions {
		if !sentence.MatchString(row.Explanation) {
			t.Fatalf("%+v", row)
		}
	}
	if f := run.Forecast; f.Rows < 180 || f.AboveShare > 0.06 || f.BelowShare > 0.06 {
		t.Errorf("the band: %+v", f)
	}
}

func TestTheScorecardSaysWhatTheNetworkAdded(t *testing.T) {
	job := quickJob(t, generatedDemand())
	with, without := runScaling(t, job), runScaling(t, job, "agent.export=planner")
	if with.Policy.Kind != "network" || without.Policy.Kind != "planner" ||
		with.Policies["planner"].Cost != without.Policies["learned"].Cost {
		t.Errorf("with a network: %+v; without: %+v", with.Policies, without.Policies)
	}
	if !strings.Contains(with.summary, "a network, which changed the cost by") ||
		!strings.Contains(without.summary, "a network changed the cost by") {
		t.Errorf("they say\n%s\n%s", with.summary, without.summary)
	}
}

func TestAThresholdCanBeExported(t *testing.T) {
	run := runScaling(t, quickJob(t, generatedDemand()), "agent.export=threshold")
	// Only the guard sets the two apart.
	own, tuned := run.Policies["learned"].Cost, run.Policies["hpa-tuned"].Cost
	if run.Policy.Kind != "rule" || strings.Contains(run.summary, "forecast horizon") || math.Abs(own/tuned-1) > 0.03 {
		t.Errorf("a %s costs %.0f, and tuned HPA %.0f:\n%s", run.Policy.Kind, own, tuned, run.summary)
	}
}

func TestASaleNeedsTheCalendarAndAFlagThatNeverVariedSaysSo(t *testing.T) {
	from, until := january(20, 18), january(20, 21)
	demand := officeHours(during(from.Add(quickStep), until.Sub(from), 7500))
	for _, at := range demand.Times {
		flag := 0.0
		if at.After(from) && !at.After(until) {
			flag = 1
		}
		demand.Columns["sale"] = append(demand.Columns["sale"], flag)
	}
	job := quickJob(t, demand)
	// Athens is two hours ahead.
	const events = "timezone: Europe/Athens\nevents: [{from: 2026-01-20 20:00, until: 2026-01-20 23:00, factor: 3}]"
	testkit.Check(os.WriteFile(filepath.Join(filepath.Dir(job), "events.yaml"), []byte(events), 0o644))

	flagged := runScaling(t, job, append([]string{"demand.features=sale"}, roomy...)...)
	first := flagged.rowAt(from.Add(quickStep))
	if first.Throughput == first.Load ||
		!strings.Contains(strings.Join(flagged.Warnings, "\n"), `"sale" is 0 in every`) {
		t.Errorf("by the flag: %+v, with the warnings %q", first, flagged.Warnings)
	}
	told := runScaling(t, job, append([]string{"calendar=events.yaml"}, roomy...)...)
	for at := from.Add(quickStep); !at.After(until); at = at.Add(quickStep) {
		if row := told.rowAt(at); row.Throughput < row.Load {
			t.Errorf("by the calendar: %+v", row)
		}
	}
}
