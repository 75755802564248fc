package placejob

import (
	"testing"

	"github.com/tideline/tideline/runtime/trainer"
)

func TestAPackingMemberPrefersFullMachinesThatKeepClearOfThePeak(t *testing.T) {
	bestFirst := []map[string]float32{
		{"highest_fill": 0.3, "mean_fill": 0.3, "link_over_peak": -0.5},  // packed, and clear of the peak
		{"highest_fill": 0.0, "mean_fill": -0.3, "link_over_peak": -0.5}, // spread
		{"highest_fill": 0.4, "mean_fill": 0.3, "link_over_peak": -0.5},  // close to the peak
		{"highest_fill": 0.5, "mean_fill": 0.3, "link_over_peak": -0.5},  // at the peak
		{"highest_fill": 0.6, "mean_fill": 0.6, "link_over_peak": -0.5},  // above it
	}
	list := &trainer.Shortlist{Decision: trainer.Layout}
	for _, layout := range bestFirst {
		for _, name := range featureNames {
			list.Features = append(list.Features, layout[name])
		}
	}
	packing := shapedReward(0, 0.9)
	for row := 1; row < len(bestFirst); row++ {
		better, _ := packing(list, row-1, 0)
		worse, _ := packing(list, row, 0)
		if better <= worse {
			t.Errorf("%v earns %v, and %v earns %v", bestFirst[row-1], better, bestFirst[row], worse)
		}
	}
}
