package placement_test

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/tideline/tideline/runtime/placement"
)

func TestMFIPAgreesWithAnIndependentImplementation(t *testing.T) {
	folder := filepath.Join(cmp.Or(os.Getenv("TIDELINE_SHARED"), "../shared"), "bench", "placement")
	if !filepath.IsAbs(folder) {
		folder = filepath.Join("..", "..", folder) // from the repository's root
	}
	text, err := os.ReadFile(filepath.Join(folder, "expected.json"))
	if err != nil {
		t.Skipf("the benchmark's instances are absent (set TIDELINE_SHARED): %v", err)
	}
	var expected map[string]struct{ MFIP float64 }
	if err := json.Unmarshal(text, &expected); err != nil || len(expected) == 0 {
		t.Fatalf("expected.json has no values (error: %v)", err)
	}
	for name, want := range expected {
		in := read(string(must(os.ReadFile(filepath.Join(folder, name+".json")))))
		if got := must(in.Solve(placement.MFIP(), 0)).Elasticity; math.Abs(got-want.MFIP) > 1e-6 {
			t.Errorf("%s: elasticity %v, want %v", name, got, want.MFIP)
		}
	}
}
