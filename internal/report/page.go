// Package report writes report.html: one page, with everything inside it, on which an operator can judge a run.
package report

import "github.com/tideline/tideline/internal/gate"

// Page is what a run's report shows.
type Page struct {
	Learning []LearningPoint
	Gate     *gate.Verdict // nil outside a nightly run
}

// LearningPoint is the state of training after a number of updates.
type LearningPoint struct {
	Updates int
	Loss    float64
	// Score is the task's own measure, on rows that the scored member does not learn from. NaN if not taken.
	Score float64
}
