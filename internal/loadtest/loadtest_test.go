package loadtest

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/cli/fault"
	display "github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/scaling/cluster"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/servers"
)

// The cluster is the file size, and each of its nodes serves 100 a second. The load prints as go-ycsb does.
const plan = `
target:
  command:
    status: [sh, -c, 'n=$(cat size); echo "{\"wanted\": $n, \"ready\": $n}"']
    resize: [sh, -c, 'sleep 0.3; echo $0 > new; mv new size', "{to}"]
sizes: [4, 2]
load:
  command:
    - sh
    - -c
    - |
      trap '' INT
      echo $0 >> rates; most=$(($(cat size) * 100)); served=$(($0 < most ? $0 : most))
      for s in 1 2 3 4 5 6 7; do echo "READ - Takes(s): $s, Count: $((s * served)), Avg(us): 9, Min(us): 1"; done
      sleep 0.3
    - "{rate}"
  rates_per_node: [50, 120]
  duration: 1s
`

func TestALoadTestGoesOnAfterAnInterruption(t *testing.T) {
	folder := filepath.Dir(testkit.WriteFile(t, "size", []byte("2")))
	in := func(name string) string { return filepath.Join(folder, name) }
	testkit.Check(os.WriteFile(in("plan.yaml"), []byte(plan), 0o644))
	options := Options{Path: in("plan.yaml"), Out: in("sweep"), Log: display.New(io.Discard)}
	rates := func() string {
		text, _ := os.ReadFile(in("rates"))
		return strings.Join(strings.Fields(string(text)), " ")
	}

	ctx, interrupt := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := Run(ctx, options)
		ended <- err
	}()
	servers.WaitFor(t, "the first run at 4 nodes", func() bool { return strings.Contains(rates(), "480 200") })
	interrupt()
	if err := <-ended; err == nil {
		t.Fatal("it was not interrupted")
	}
	summary := testkit.Must(Run(t.Context(), options))
	if strings.Count(rates(), "100") != 1 || string(testkit.Must(os.ReadFile(in("size")))) != "2\n" {
		t.Errorf("it ran %s, and said:\n%s", rates(), summary)
	}

	recordings := testkit.Must(cluster.Read(dataset.Source{Path: in("sweep/recordings.parquet")}, time.Time{}))
	seen := map[string]int{}
	for _, r := range recordings {
		seen[fmt.Sprintf("%d:%.0f:%.0f", r.Nodes, r.Load, r.Throughput)]++
	}
	if got := fmt.Sprint(seen); got != "map[2:100:100:6 2:240:200:6 4:200:200:6 4:480:400:6]" {
		t.Errorf("the rows of nodes, load and throughput are %s", got)
	}
	resizes := testkit.Must(cluster.ReadResizes(in("sweep/recordings.parquet"))).Measured
	if len(resizes) != 2 || resizes[0].To != 4 || resizes[1].To != 2 || resizes[0].Seconds < 0.3 {
		t.Errorf("the resizes are %+v", resizes)
	}

	for _, set := range []string{"sizes=[2,3]", "sizes=[0]", "load.command=[true]", "load.rate=5"} {
		options.Set = []string{set}
		if _, err := Run(t.Context(), options); !fault.IsInput(err) {
			t.Errorf("%s gave %v", set, err)
		}
	}
}

func TestAGrowthSettlesUntilItsCachesAreWarm(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(second), 0) }
	rows := &dataset.Metrics{Columns: map[string][]float64{dataset.Throughput: {270, 270, 340, 300, 320, 395, 200}}}
	for i := range rows.Columns[dataset.Throughput] {
		rows.Times = append(rows.Times, at(10*(i+1)))
	}
	times := done{From: 3, Ordered: at(0), Moved: at(20), Rested: at(30)}
	got := measure(times, 4, rows, map[int]float64{3: 300, 4: 400})
	if fmt.Sprintf("%g %.2f %g %.2f", got.Seconds, got.Drag, got.SettleSeconds, got.SettleDrag) != "20 0.10 30 0.20" {
		t.Errorf("got %+v", got)
	}
}

func TestProgressOfVersion1IsTakenUp(t *testing.T) {
	p := testkit.Must(loadProgress("testdata"))
	s := &settings{Sizes: []int{3, 4}, Load: load{RatesPerNode: []float64{50}}}
	err := p.continues(s, "cassandra 10.0.0.1")
	if err != nil || p.Done[1].Rested.Sub(p.Done[1].Ordered) != time.Minute {
		t.Errorf("got %+v, %v", p, err)
	}
}
