package ycsb

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/testkit"
)

// These logs are whole, as the tools printed them: YCSB on its own BasicDB, and go-ycsb 1.0.3 on SQLite
// and on three Cassandra nodes that are each held to 30 requests a second.
func TestTheToolsRealOutput(t *testing.T) {
	for name, want := range map[string]struct{ load, served, within float64 }{
		"ycsb-0.17": {200, 200, 0.01}, "go-ycsb-batches": {1000, 1000, 0.05}, "go-ycsb-saturated": {108, 92, 0.12},
	} {
		rows := testkit.Must(Read(t.Context(), []string{"testdata/" + name + ".txt"}, Options{}))
		for i, served := range rows.Columns[dataset.Throughput] {
			if len(rows.Times) < 3 || rows.Columns[dataset.Load][i] != want.load ||
				math.Abs(served/want.served-1) > want.within {
				t.Errorf("%s, row %d: got %v", name, i, rows.Columns)
			}
		}
	}
}

func TestBatchesOfUnknownSizeAreRefused(t *testing.T) {
	log := string(testkit.Must(os.ReadFile("testdata/go-ycsb-batches.txt")))
	for text, want := range map[string]string{
		strings.Replace(log, `"batch.size"="10"`, "", 1):               "lacks the line with batch.size",
		regexp.MustCompile(`.*Takes\(s\).*`).ReplaceAllString(log, ""): "without batch.size",
	} {
		_, err := Read(t.Context(), []string{testkit.WriteFile(t, "run.log", []byte(text))}, Options{})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
