package placejob

import (
	"math"
	"slices"

	"github.com/tideline/tideline/runtime/trainer"
)

var featureNames = trainer.PlacementFeatures()

func features(list *trainer.Shortlist, row int) []float32 {
	return list.Features[row*len(featureNames):][:len(featureNames)]
}

func feature(list *trainer.Shortlist, row int, name string) float64 {
	return float64(features(list, row)[slices.Index(featureNames, name)])
}

// A reward gives what a candidate earns, and the discount on what follows it.
// baseline is the elasticity at which the episode's moves began.
type reward func(list *trainer.Shortlist, row int, baseline float64) (earned, discount float64)

// paperReward is Algorithm 2, which pays only when the minimum itself moves.
func paperReward(discount float64) reward {
	const xi, same = 0.5, 1e-9
	return func(list *trainer.Shortlist, row int, baseline float64) (float64, float64) {
		after := list.Candidates[row].Elasticity
		switch {
		case after > list.Elasticity+same:
			return (after - baseline) / (max(baseline, 0) + xi), discount
		case after < list.Elasticity-same:
			return -1, discount
		default:
			return 0, discount
		}
	}
}

// shapedReward pays in shares of the best candidate's gain, so that it means the
// same on any tree. While room is scarce, what a layout takes of it outweighs the rest.
// Members are shaped differently, and validation finds which suits the trace.
func shapedReward(member int, discount float64) reward {
	packs := member%2 == 0
	progressWeight := []float64{0.25, 0.1}[member/2%2]
	return func(list *trainer.Shortlist, row int, _ float64) (float64, float64) {
		room := feature(list, row, "room_regret")
		regret := feature(list, row, "look_ahead_regret")
		switch {
		case list.Decision == trainer.Migration:
			// The look-ahead drafts a plan of its own, so the network is held to the
			// sharpest form of elasticity, and looks further ahead.
			candidate := list.Candidates[row]
			gain := candidate.Gains[len(candidate.Gains)-1] / float64(candidate.Migrations)
			progress := gain / (math.Abs(gain) + 0.005)
			return progressWeight*progress - feature(list, row, "regret_512") - 0.2*regret, discount
		case list.Decision == trainer.Layout && feature(list, row, "room_scarcity") > 0:
			return -4*room - 0.25*feature(list, row, "lifetime_gap") - 0.25*regret, 0
		case list.Decision == trainer.Layout && packs && keepsClear(list, row):
			return 1.5 + feature(list, row, "mean_fill") - 0.05*feature(list, row, "traffic_added"), 0
		case list.Decision == trainer.Layout && packs && staysUnderPeak(list, row):
			// The next best keeps its fullest machine low, and packs the others.
			fill := 0.4*feature(list, row, "mean_fill") - feature(list, row, "highest_fill")
			return 0.5 + fill - 0.1*feature(list, row, "link_over_peak"), 0
		default:
			return -regret, 0
		}
	}
}

// keepsClear reports whether a layout leaves its machines within half the way
// from the even level to the peak, and its links a fiftieth below the peak. Then it
// costs no elasticity, and the fuller its machines, the more room others keep.
func keepsClear(list *trainer.Shortlist, row int) bool {
	const halfway, fiftiethBelow = 1.0/3 + 1e-3, -1.0 / 6 // as the features squash them
	return feature(list, row, "highest_fill") <= halfway && feature(list, row, "link_over_peak") < fiftiethBelow
}

// staysUnderPeak reports whether a layout makes no machine or link the fullest.
func staysUnderPeak(list *trainer.Shortlist, row int) bool {
	const atPeak = 0.5 + 1e-4
	return feature(list, row, "highest_fill") <= atPeak && feature(list, row, "link_over_peak") < 0
}
