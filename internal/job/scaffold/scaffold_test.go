package scaffold

import (
	"io"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/scaling/cluster"
	"github.com/tideline/tideline/internal/testkit"
)

type columns map[string]func(row int) float64

func load(row int) float64 { return 500 + 300*math.Sin(float64(row)/20) }

// metricsOf has 600 rows a minute apart, but for those to skip.
func metricsOf(formulas columns, skip func(row int) bool) *dataset.Metrics {
	t := &dataset.Metrics{Columns: map[string][]float64{}}
	for row := range 600 {
		if skip != nil && skip(row) {
			continue
		}
		t.Times = append(t.Times, time.Date(2026, 3, 2, 0, row, 0, row%3*1e8, time.UTC))
		for name, formula := range formulas {
			t.Columns[name] = append(t.Columns[name], formula(row))
		}
	}
	return t
}

func save(path string, table *dataset.Metrics) string {
	testkit.Check(output.WriteFile(path, func(w io.Writer) error { return dataset.WriteMetrics(w, table) }))
	return path
}

// written returns the job for a trace as training reads it, and its text.
func written(t *testing.T, options Options) (*job.Document, string) {
	options.Log = progress.New(nil)
	text := testkit.Must(Write(options)).Text
	return testkit.Must(job.Load(testkit.WriteFile(t, "job.yaml", []byte(text)), nil)), text
}

func scalingFor(t *testing.T, metrics *dataset.Metrics) (*job.Scaling, string) {
	document, text := written(t, Options{Trace: save(filepath.Join(t.TempDir(), "trace.parquet"), metrics)})
	return testkit.Must(document.Scaling()), text
}

// sawtooth goes 4, 6, 8, 6, 4 and so on, a change every so many rows.
func sawtooth(row, every int) float64 { return []float64{4, 6, 8, 6}[max(row, 0)/every%4] }

func TestBootAndDrainFromASizeHistory(t *testing.T) {
	for name, c := range map[string]struct {
		formulas    columns
		skip        func(int) bool
		boot, drain int
	}{
		"two sizes that differ during a resize": {columns{
			"nodes_wanted": func(row int) float64 { return sawtooth(row, 30) },
			"nodes":        func(row int) float64 { return sawtooth(row-[]int{2, 7, 7, 2}[row/30%4], 30) },
		}, nil, 7, 2},
		"pauses in the recording": {columns{"nodes": func(row int) float64 { return sawtooth(row, 30) }},
			func(row int) bool { return row%30 < []int{3, 5, 5, 3}[row/30%4] }, 5, 3},
		"the shortest waits": {columns{"nodes": func(row int) float64 { return sawtooth(row, 10) }}, nil, 9, 9},
	} {
		c.formulas["load"] = load
		j, text := scalingFor(t, metricsOf(c.formulas, c.skip))
		got := j.Cluster
		const minute = job.Duration(time.Minute)
		timed := j.Demand.Step == minute && int(got.Boot/minute) == c.boot && int(got.Drain/minute) == c.drain
		sized := got.MinNodes == 4 && got.MaxNodes == 8 && got.MultipleOf == 2
		whole := got.Boot%minute == 0 && got.Drain%minute == 0
		if !timed || !whole || !sized || !slices.Equal(got.Actions, []int{-2, 0, 2}) {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestMeasuredResizesGiveTheirKeys(t *testing.T) {
	folder, nodes := t.TempDir(), func(row int) float64 { return sawtooth(row, 30) }
	served := func(row int) float64 { return min(load(row), 100*nodes(row)) }
	recordings := save(filepath.Join(folder, "recordings.parquet"),
		metricsOf(columns{"load": load, "throughput": served, "nodes": nodes}, nil))
	measured := []cluster.Resize{
		{From: 4, To: 5, Seconds: 120, SettleSeconds: 60}, {From: 5, To: 6, Seconds: 300, SettleSeconds: 60},
		{From: 6, To: 5, Seconds: 180},
	}
	testkit.Check(output.Write(folder, output.JSON(cluster.ResizesFile, cluster.NewResizes(measured, true))))
	trace := save(filepath.Join(folder, "trace.parquet"), metricsOf(columns{"load": load}, nil))
	document, text := written(t, Options{Trace: trace, Recordings: []string{recordings}})
	const minute = job.Duration(time.Minute)
	got := testkit.Must(document.Scaling()).Cluster
	if got.Boot != 5*minute || got.Drain != 3*minute || got.Settle != minute || got.Resize != "serial" {
		t.Errorf("got\n%s", text)
	}
}

func TestTheActionsCanFollowTheLoad(t *testing.T) {
	resized := func(row int) float64 { return sawtooth(row, 10) }
	pods := func(row int) float64 { return math.Ceil(load(row) * 0.7) }
	// Every five minutes the load goes from needing four nodes to needing eight, or back.
	jumpy := func(row int) float64 { return float64(400 + 400*(row/5%2)) }
	full := func(row int) float64 { return min(jumpy(row), 100*resized(row)) }
	slow := func(row int) float64 { return 500 + 100*math.Sin(float64(row)/100) }
	for name, c := range map[string]struct {
		formulas columns
		actions  []int // none for any
		resize   string
	}{
		"a slow load on a few nodes": {columns{"load": slow, "nodes": resized}, []int{-2, 0, 2}, "parallel"},
		"no resizes to go by":        {columns{"load": slow}, nil, "parallel"},
		"hundreds of pods":           {columns{"load": load, "nodes": pods}, nil, "overlap"},
		"a load that jumps":          {columns{"load": jumpy, "throughput": full, "nodes": resized}, nil, "overlap"},
	} {
		j, text := scalingFor(t, metricsOf(c.formulas, nil))
		if !slices.Equal(j.Cluster.Actions, c.actions) || j.Cluster.Resize != c.resize {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestThroughputAloneIsSaidToUnderstateDemand(t *testing.T) {
	empty := func(int) float64 { return math.NaN() }
	for _, formulas := range []columns{
		{"throughput": load}, {"throughput": load, "load": empty}, {"throughput": load, "load": load},
	} {
		j, text := scalingFor(t, metricsOf(formulas, nil))
		alone := formulas["load"] == nil || math.IsNaN(formulas["load"](0))
		if j.Demand.Served() != alone || strings.Contains(text, "saturated understate the demand") != alone {
			t.Error(text)
		}
	}
}

func TestNamesAndPathsStayText(t *testing.T) {
	markup := []string{"a: b # c", "null", "x\ntask: placement", `"'\`, "{{.}} %s", "1e3", "é\u2028\u0085\ufeff"}
	hostile := rapid.OneOf(rapid.SampledFrom(markup), rapid.StringN(1, 12, -1))
	notInAName := regexp.MustCompile(`[/\x00*?\[\\]`)
	rapid.Check(t, func(r *rapid.T) {
		signal, other := "s"+hostile.Draw(r, "signal")+"s", hostile.Draw(r, "other")+"o"
		name := notInAName.ReplaceAllString("t"+hostile.Draw(r, "file"), "-")
		metrics := metricsOf(columns{signal: load, other: load}, func(row int) bool { return row > 70 })
		path := save(filepath.Join(t.TempDir(), name), metrics)
		document, text := written(t, Options{Trace: path, Columns: map[string]string{"load": signal}})
		if j, err := document.Scaling(); err != nil || j.Demand.Path != path || j.Demand.Columns["load"] != signal {
			r.Fatalf("%v:\n%s", err, text)
		}
	})
}

func TestAJobForLogs(t *testing.T) {
	metrics := metricsOf(columns{
		"throughput": load, "CPU": load, "constant": func(int) float64 { return 1 },
		"nodes": func(row int) float64 { return sawtooth(row, 5) },
	}, nil)
	path := save(filepath.Join(t.TempDir(), "log.parquet"), metrics)
	document, text := written(t, Options{Trace: path, FromLogs: true})
	if j := testkit.Must(document.Logged()); !slices.Equal(j.Logs.State, []string{"throughput", "cpu"}) {
		t.Error(text)
	}
}

func TestATreeHasRoomForItsTenants(t *testing.T) {
	vms := []dataset.VM{{Tenant: "big", End: dataset.StillRunning, Cores: 96, MemoryGB: 700, Bandwidth: 40}}
	for i := range int64(3000) {
		vms = append(
			vms,
			dataset.VM{Tenant: "small", Start: i * 1e9, End: (i + 2000) * 1e9, Cores: 8, Bandwidth: math.NaN()},
		)
	}
	path := filepath.Join(t.TempDir(), "tenants.parquet")
	testkit.Check(output.WriteFile(path, func(w io.Writer) error { return dataset.WriteTenants(w, vms) }))
	document, text := written(t, Options{Trace: path})
	j := testkit.Must(document.Placement())
	levels := j.DataCenter.Levels
	cores := float64(levels[0].Count*levels[1].Count*levels[2].Count) * levels[2].Cores
	used := 16096 / cores
	fitsBig := levels[2].Cores >= 96 && levels[2].MemoryGB >= 700 && levels[2].Uplink >= 40
	if used > 0.7 || used < 0.6 || !fitsBig || j.Tenants.BandwidthPerCore == 0 {
		t.Error(text)
	}
}

func TestUnfitTracesNameTheCause(t *testing.T) {
	folder := t.TempDir()
	two := save(filepath.Join(folder, "two.parquet"), metricsOf(columns{"a": load, "b": load}, nil))
	idle := metricsOf(columns{"load": func(int) float64 { return 0 }}, nil)
	for cause, options := range map[string]Options{
		`--column load=NAME`:         {Trace: two},
		`no values in a column "c"`:  {Trace: two, Columns: map[string]string{"load": "c"}},
		`Tideline's columns are`:     {Trace: two, Columns: map[string]string{"laod": "a"}},
		`whose column nodes changes`: {Trace: two, Columns: map[string]string{"load": "a"}, FromLogs: true},
		`it has 10 steps of 1h`:      {Trace: two, Columns: map[string]string{"load": "a"}, Step: time.Hour},
		`no number above 0`:          {Trace: save(filepath.Join(folder, "idle.parquet"), idle)},
		`absent.parquet`:             {Trace: filepath.Join(folder, "absent.parquet")},
	} {
		options.Log = progress.New(nil)
		if _, err := Write(options); !fault.IsInput(err) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestTheNameIsTheServicesOrToBeConfirmed(t *testing.T) {
	for _, c := range []struct{ trace, out, want string }{
		{"demand.parquet", "orders.yaml", `name: "orders" # the service`},
		{"search.parquet", "job.yaml", `name: "search" # CONFIRM`},
		{"metrics-2026.parquet", "my_job.yaml", `name: "my-service" # CONFIRM`},
		{"data.parquet", "", `name: "my-service" # CONFIRM`},
	} {
		trace := save(filepath.Join(t.TempDir(), c.trace), metricsOf(columns{"load": load}, nil))
		if _, text := written(t, Options{Trace: trace, Out: c.out}); !strings.Contains(text, c.want) {
			t.Errorf("want %s in:\n%s", c.want, text)
		}
	}
}

func TestNoFeatureThatDependsOnTheSizeIsSuggested(t *testing.T) {
	_, text := scalingFor(t, metricsOf(columns{
		"load": load, "cpu": load, "users": load,
		"nodes": func(row int) float64 { return sawtooth(row, 10) },
		"busy":  func(row int) float64 { return load(row) / sawtooth(row, 10) },
	}, nil))
	if !strings.Contains(text, `those of ["users"]`) {
		t.Error(text)
	}
}

func TestAStrayRowChangesNothing(t *testing.T) {
	metrics := metricsOf(columns{"load": load}, nil)
	metrics.Times[0] = time.Unix(0, 0)
	if _, text := scalingFor(t, metrics); !strings.Contains(text, "Of 2026-03-02 00:01 to") {
		t.Error(text)
	}
}

func TestAFleetIsNotOneService(t *testing.T) {
	_, err := Write(Options{Trace: testkit.Shared(t, "bench/fleet/fleet.parquet"), Log: progress.New(nil)})
	if !fault.IsInput(err) || !strings.Contains(err.Error(), `split_by: "service"`) {
		t.Errorf("got %v", err)
	}
}
