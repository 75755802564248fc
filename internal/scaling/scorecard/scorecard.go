// Package scorecard compares scaling policies on a test window, as JSON and as text.
package scorecard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tideline/tideline/internal/gate/bootstrap"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/scaling/cluster"
	"github.com/tideline/tideline/internal/scaling/drill"
	"github.com/tideline/tideline/internal/scaling/monitoring"
	"github.com/tideline/tideline/internal/scaling/simulate"
)

// The rows of a scorecard.
const (
	Learned     = "learned"
	LearnedCold = "learned-cold"
	Planner     = "planner"
	Recorded    = "recorded"
	Optimum     = "optimum"
	Static      = "static"
	HPA         = "hpa"
	HPATuned    = "hpa-tuned"
	HPAPlain    = "hpa-plain"
	HPAOverlap  = "hpa-overlap"
	Predictive  = "predictive"
	Knative     = "knative"
)

// The kinds of policy. One with a network may have a planner under it.
const (
	ByNetwork = "network"
	ByPlanner = "planner"
	ByRule    = "rule"
)

// Header opens a file of results. Keys may be added within a version.
type Header struct {
	Format        string `json:"format"`
	FormatVersion int    `json:"format_version"`
}

// The headers of every kind of job's scorecard.json, and of sweep.json.
var (
	CardHeader  = Header{"tideline-scorecard", 1}
	SweepHeader = Header{"tideline-sweep", 1}
)

// Scorecard is the content of scorecard.json.
type Scorecard struct {
	Header
	Name         string           `json:"name"`
	Task         string           `json:"task"`
	Signal       string           `json:"signal"`
	Test         Test             `json:"test"`
	Policy       Policy           `json:"policy"`
	Policies     map[string]Score `json:"policies"`
	Forecast     *Coverage        `json:"forecast,omitempty"`
	Drills       []drill.Result   `json:"drills,omitempty"`
	Objective    job.Objective    `json:"objective,omitzero"`
	ClusterModel *cluster.Fit     `json:"cluster_model,omitempty"`
	Warnings     []string         `json:"warnings"`

	// Unpriced says that policies are ranked by their node-hours, among those that meet the objective.
	// Their cost then uses the prices that followed from it.
	Unpriced bool `json:"unpriced,omitempty"`
	// NodeHourPrice is the job's own, and 0 if it gave none.
	NodeHourPrice float64 `json:"node_hour_price,omitempty"`
	// Monitoring is the model of a cluster that has neither recordings nor a stated capacity.
	Monitoring *monitoring.Model `json:"monitoring_model,omitempty"`
	// Verdict is empty unless the demand's table says what size really ran.
	Verdict
}

// Test is the scored window.
type Test struct {
	From time.Time    `json:"from"`
	To   time.Time    `json:"to"`
	Step job.Duration `json:"step"`
	Rows int          `json:"rows"`
}

func (t Test) String() string {
	const minute = "2006-01-02 15:04"
	from, to := t.From.Format(minute), t.To.Format(minute)
	return fmt.Sprintf("%d held-out rows of %v, %s to %s UTC", t.Rows, t.Step, from, to)
}

// Policy describes the file that the row "learned" ran.
type Policy struct {
	Kind          string      `json:"kind"`
	Checksum      string      `json:"checksum"`
	FallbackShare float64     `json:"fallback_share"` // of rows on which the guard handed over to the rule
	Validation    *Validation `json:"validation,omitempty"`
}

// Validation is the comparison on earlier rows that chose among network, planner and rule.
// The cost of one that the job did not make is 0.
type Validation struct {
	From        time.Time `json:"from"`
	NetworkCost float64   `json:"network_cost"`
	PlannerCost float64   `json:"planner_cost,omitempty"`
	RuleCost    float64   `json:"rule_cost"`
}

// Score is one policy's result.
type Score struct {
	Cost          float64  `json:"cost"`
	Reward        float64  `json:"reward"`
	NodeHours     float64  `json:"node_hours"`
	UnservedShare float64  `json:"unserved_share"`
	LatencyMS     *float64 `json:"latency_ms"` // the mean; null without a latency model
	SlowShare     *float64 `json:"slow_share,omitempty"`
	Resizes       int      `json:"resizes"`
	// All but the objective's slow share of the rows stay within these, where they are known.
	Utilisation  float64 `json:"utilisation,omitempty"`
	LatencyP99MS float64 `json:"latency_p99_ms,omitempty"`

	MeetsObjective *bool  `json:"meets_objective,omitempty"`
	Settings       string `json:"settings,omitempty"`
	// LearnedChange is how much more the row "learned" cost than this one, as a share; below 0 it cost less.
	// On an unpriced scorecard it compares their node-hours.
	LearnedChange *bootstrap.Interval `json:"learned_change,omitempty"`
}

// MetOrMissed says in a word how the score stands to the objective. The job must have one.
func (s Score) MetOrMissed() string {
	if *s.MeetsObjective {
		return "met"
	}
	return "missed"
}

// NewScore turns a run's totals into a score.
func NewScore(world *simulate.World, objective job.Objective, totals simulate.Totals) Score {
	score := Score{
		Cost: totals.Cost, Reward: world.Spec.Prices.Unserved*totals.Load - totals.Cost,
		NodeHours: float64(totals.NodeRows) * world.Spec.Step.Hours(), Resizes: totals.Resizes,
	}
	if len(world.Spec.Response.Latency) > 0 {
		score.LatencyMS = new(totals.LatencyMS / float64(totals.Rows))
	}
	score.Judge(objective, totals.Level())
	return score
}

// Judge gives a score its service level, and holds that against an objective.
func (s *Score) Judge(objective job.Objective, level simulate.Level) {
	s.UnservedShare = level.UnservedShare
	meets := objective.UnservedShare == 0 || level.UnservedShare <= objective.UnservedShare
	if objective.LimitsRows() {
		s.SlowShare = &level.SlowShare
		meets = meets && level.SlowShare <= objective.SlowShare
	}
	if objective.Asks() {
		s.MeetsObjective = &meets
	}
}

// Misses reports whether there is an objective, and the score falls short of it.
func (s Score) Misses() bool { return s.MeetsObjective != nil && !*s.MeetsObjective }

// NewRivalScore is NewScore for a run that the policy's is compared with, row by row.
func NewRivalScore(world *simulate.World, objective job.Objective, rival, learned *simulate.Track) Score {
	score := NewScore(world, objective, rival.Totals)
	score.LearnedChange = new(bootstrap.Change(learned.Costs, rival.Costs))
	if world.Aim.FewestNodes {
		score.LearnedChange = new(bootstrap.Change(learned.Billed, rival.Billed))
	}
	return score
}

// Bill returns what a row is ranked by: its cost, or on an unpriced scorecard its node-hours.
func (s *Scorecard) Bill(name string) float64 {
	if s.Unpriced {
		return s.Policies[name].NodeHours
	}
	return s.Policies[name].Cost
}

// CheapestFirst names every row.
func (s *Scorecard) CheapestFirst() []string {
	return slices.SortedFunc(maps.Keys(s.Policies), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.Bill(a), s.Bill(b)), cmp.Compare(a, b))
	})
}

// Rivals names the rules that an operator could run instead, cheapest first.
func (s *Scorecard) Rivals() []string {
	noRival := func(name string) bool {
		return slices.Contains([]string{Learned, LearnedCold, Planner, Optimum, Recorded}, name)
	}
	return slices.DeleteFunc(s.CheapestFirst(), noRival)
}

// BestRival names the cheapest of them that meets the objective, or of them all if none does.
func (s *Scorecard) BestRival() string {
	rivals := s.Rivals()
	meets := slices.IndexFunc(rivals, func(name string) bool { return !s.Policies[name].Misses() })
	return rivals[max(meets, 0)]
}

// ServesWorse reports whether one row gave worse service than another, so that it may claim no saving
// against it. Within an objective, all serve alike.
func (s *Scorecard) ServesWorse(name, than string) bool {
	own, other := s.Policies[name], s.Policies[than]
	// Shares this close differ by luck.
	worse := func(own, other float64) bool { return own > 1.1*other+1e-4 }
	if !s.Objective.Asks() {
		return worse(own.UnservedShare, other.UnservedShare)
	}
	o := s.Objective
	return o.UnservedShare > 0 && own.UnservedShare > max(o.UnservedShare, other.UnservedShare) ||
		o.LimitsRows() && *own.SlowShare > max(o.SlowShare, *other.SlowShare)
}
