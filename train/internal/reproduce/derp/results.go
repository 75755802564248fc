package derp

import (
	"errors"
	"slices"

	"github.com/tideline/tideline/train/internal/reproduce/finding"
)

// Paper is the name of the experiment.
const Paper = "derp"

// Results is the content of results.json. Conclude works out Claims and Table from the rest.
type Results struct {
	finding.Header
	Claims     []finding.Claim `json:"claims"`
	Table      []Cell          `json:"table"`
	References []Reference     `json:"references"`
	Runs       []*Run          `json:"runs"`
}

// Run is one agent, trained once.
type Run struct {
	Scenario string `json:"scenario"`
	Agent    string `json:"agent"`
	Steps    int    `json:"steps"` // for Tideline, the rows of its trace
	Seed     int    `json:"seed"`
	Score
	// NoiseWeight is the root mean square of a network's first weights on its noise inputs, over that on the others.
	NoiseWeight float64 `json:"noise_weight,omitempty"`
	Diverged    bool    `json:"diverged,omitempty"`      // it was tested all the same
	Rule        bool    `json:"exported_rule,omitempty"` // Tideline exported its tuned rule
}

// Cell sums up the seeds of one agent at one length of training.
type Cell struct {
	Scenario string           `json:"scenario"`
	Agent    string           `json:"agent"`
	Steps    int              `json:"steps"`
	Reward   finding.Estimate `json:"reward"`
	Share    finding.Estimate `json:"share_of_optimum"`
}

// Conclude fills in the table and the claims, and returns what is to be shown.
func (r *Results) Conclude() (finding.Findings, error) {
	if slices.Contains(r.Runs, nil) || len(r.lengths()) == 0 ||
		slices.ContainsFunc(r.Runs, func(run *Run) bool { return r.optimum(run.Scenario) <= 0 }) {
		return finding.Findings{}, errors.New("it lacks runs, or a scenario's optimum")
	}
	r.Table = finding.Distinct(r.Runs, func(run *Run) Cell {
		return Cell{Scenario: run.Scenario, Agent: run.Agent, Steps: run.Steps}
	})
	for i := range r.Table {
		cell := &r.Table[i]
		cell.Reward = r.reward(cell.Scenario, cell.Agent, cell.Steps)
		cell.Share = cell.Reward.Times(1 / r.optimum(cell.Scenario))
	}
	r.Claims = r.Judged(r.timesBetter(), r.beatsRivals(), r.order(Double, Full), r.order(Full, Simple),
		r.ignoresNoise(), r.noiseWeightsVanish())
	return finding.Findings{
		Header: r.Header, Name: "DERP", Claims: r.Claims, Parts: r.parts(),
		Subject: "Bitsakos, Konstantinou and Koziris (2018), tested on 2,000 steps; means of seeds, with 95% intervals",
	}, nil
}

func (r *Results) optimum(scenario string) float64 {
	for _, reference := range r.References {
		if reference.Scenario == scenario {
			return reference.Optimum.Reward
		}
	}
	return 0
}

// of returns an agent's runs.
func (r *Results) of(agent string) []*Run {
	return finding.Where(r.Runs, func(run *Run) bool { return run.Agent == agent })
}

// seeds returns an agent's runs at one length of training. Tideline has only one.
func (r *Results) seeds(scenario, agent string, steps int) []*Run {
	return finding.Where(r.of(agent), func(run *Run) bool {
		return run.Scenario == scenario &&
			(run.Steps == steps || agent == Tideline)
	})
}

func (r *Results) reward(scenario, agent string, steps int) finding.Estimate {
	return finding.Mean(r.seeds(scenario, agent, steps), func(run *Run) float64 { return run.Reward })
}

// lengths returns those of training, ascending.
func (r *Results) lengths() []int {
	return slices.Sorted(slices.Values(finding.Distinct(r.of(Double), func(run *Run) int { return run.Steps })))
}

func (r *Results) longest() int { return slices.Max(r.lengths()) }
