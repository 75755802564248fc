package job

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// Agent holds the learner's settings for a scaling job.
type Agent struct {
	Preset    string `json:"preset"`
	Algorithm string `json:"algorithm"`
	// Exploration is free, which draws states at will and tries several actions from each,
	// or epsilon-greedy, which follows one trajectory as the paper does.
	Exploration string `json:"exploration"`
	// Inputs is planned, with which the network corrects a planner. Under the other two it decides alone:
	// engineered, or raw, which is only size, load and demand.features, as in the paper.
	Inputs       string  `json:"inputs"`
	FineTune     int     `json:"fine_tune,omitempty"` // updates of the planner's forecaster
	Hidden       []int   `json:"hidden"`
	Optimiser    string  `json:"optimiser"`
	LearningRate float64 `json:"learning_rate"`
	Discount     float64 `json:"discount,omitempty"` // for each row; 0 chooses it from the resize times
	Batch        int     `json:"batch"`
	Replay       int     `json:"replay"`
	WarmUp       int     `json:"warm_up"` // transitions before the first update
	Updates      int     `json:"updates"`
	TargetEvery  int     `json:"target_every"`
	Members      int     `json:"members"`
	// Export is best, for whatever validation favours; or network, planner, or threshold for tuned HPA.
	Export string `json:"export"`
}

// Plans reports whether the policy is built on a planner.
func (a *Agent) Plans() bool { return a.Inputs == "planned" }

// Instant reports whether the pretrained forecaster and the planner's defaults are all that there is.
func (a *Agent) Instant() bool { return a.Plans() && a.Updates == 0 && a.FineTune == 0 }

// agentDefaults returns those of a job's preset. They differ where the job asks for a network that decides alone:
// by its inputs or, if it names none, by exploring as the paper does or by insisting on a network.
func (d *Document) agentDefaults() Agent {
	is := func(key, word string) bool { return strings.EqualFold(d.Text("agent."+key), word) }
	preset := strings.ToLower(d.Text("agent.preset"))
	alone := is("exploration", "epsilon-greedy") || is("export", "network")
	if d.Has("agent.inputs") {
		alone = !is("inputs", "planned")
	}
	if alone || preset == "paper" {
		return presetWithoutPlanner(preset)
	}
	agent := Agent{
		Preset: "default", Algorithm: "double-dqn", Exploration: "free", Inputs: "planned", FineTune: 400,
		Hidden: []int{32, 32}, Optimiser: "adam", LearningRate: 0.001,
		Batch: 256, Replay: 100_000, WarmUp: 8000, Updates: 1000, TargetEvery: 200, Members: 2, Export: "best",
	}
	switch preset {
	case "quick":
		agent.FineTune = 150
		agent.Updates = 400
		agent.Members = 1
	case "instant":
		agent.FineTune = 0
		agent.Updates = 0
		agent.Members = 1
		agent.Export = "planner"
	}
	return agent
}

func presetWithoutPlanner(name string) Agent {
	agent := Agent{
		Preset: "default", Algorithm: "double-dqn", Exploration: "free", Inputs: "engineered",
		Hidden: []int{64, 64}, Optimiser: "adam", LearningRate: 0.005,
		Batch: 128, Replay: 100_000, WarmUp: 8000, Updates: 12_000, TargetEvery: 50, Members: 2, Export: "best",
	}
	switch name {
	case "quick":
		agent.Hidden = []int{32, 32}
		agent.LearningRate = 0.01
		agent.WarmUp = 2000
		agent.Updates = 800
		agent.TargetEvery = 25
		agent.Members = 1
	case "paper":
		return Agent{
			Preset: "paper", Algorithm: "double-dqn", Exploration: "epsilon-greedy", Inputs: "raw",
			Hidden: []int{64, 128, 256}, Optimiser: "rmsprop", LearningRate: 0.00025, Discount: 0.99,
			Batch: 360, Replay: 500, WarmUp: 360, Updates: 5000, TargetEvery: 100, Members: 1, Export: "network",
		}
	}
	return agent
}

func (a *Agent) check() error {
	switch {
	case min(a.Batch, a.Replay, a.WarmUp, a.TargetEvery, a.Members) < 1:
		return errors.New("agent.batch, replay, warm_up, target_every and members must be at least 1")
	case a.Updates < 0 || a.FineTune < 0 || a.FineTune > 1e6:
		return errors.New("agent.updates cannot be negative, and fine_tune is from 0 to a million")
	case a.Batch > 1<<16 || max(a.Replay, a.WarmUp) > 1e7 || a.Updates > 1e9 || a.Members > 1024:
		return errors.New("agent.batch is at most 65536, replay and warm_up 10 million, updates a billion, " +
			"and members 1024")
	}
	return cmp.Or(
		oneOf("agent.preset", &a.Preset, "default", "quick", "instant", "paper"),
		checkLearner(&a.Algorithm, a.Hidden, a.LearningRate, a.Discount),
		oneOf("agent.exploration", &a.Exploration, "free", "epsilon-greedy"),
		oneOf("agent.inputs", &a.Inputs, "planned", "engineered", "raw"),
		oneOf("agent.optimiser", &a.Optimiser, "adam", "rmsprop"),
		oneOf("agent.export", &a.Export, "best", "network", "planner", "threshold"),
		a.checkParts(),
	)
}

// checkParts refuses settings that ask for a part which others leave out.
func (a *Agent) checkParts() error {
	switch {
	case a.Plans() && a.Exploration != "free":
		return errors.New("agent.inputs: planned needs agent.exploration: free")
	case !a.Plans() && (a.Export == "planner" || a.FineTune > 0 || a.Preset == "instant"):
		return errors.New("agent.export: planner, agent.fine_tune and the preset instant need agent.inputs: planned")
	case a.Updates == 0 && (!a.Plans() || a.Export == "network"):
		return errors.New("agent.updates must be at least 1 for a network to be exported")
	}
	return nil
}

// checkLearner checks the keys that the agents of both tasks have.
func checkLearner(algorithm *string, hidden []int, learningRate, discount float64) error {
	switch {
	case len(hidden) < 1 || len(hidden) > 8 || slices.Min(hidden) < 1 || slices.Max(hidden) > 512:
		return errors.New("agent.hidden must list 1 to 8 widths from 1 to 512")
	case learningRate <= 0:
		return errors.New("agent.learning_rate must be above 0")
	case discount < 0 || discount >= 1:
		return errors.New("agent.discount must be at least 0 and below 1")
	}
	return oneOf("agent.algorithm", algorithm, "double-dqn", "full-dqn", "simple-dqn")
}
