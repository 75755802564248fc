package reproduce

import (
	"cmp"
	"math"
	"slices"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/dqn"
	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/reproduce/derp"
	"github.com/tideline/tideline/train/internal/torch"
)

var algorithms = map[string]dqn.Algorithm{
	derp.Simple: dqn.Simple, derp.Full: dqn.Full, derp.Double: dqn.Double, derp.Unforgetting: dqn.Double,
}

// derpNetwork is one of the paper's agents: it updates once after each step.
type derpNetwork struct {
	*dqn.Original
	paper   job.Agent
	steps   int
	values  []float32
	allowed []bool
	err     error // the first
}

// trainNetwork trains one of the paper's agents along one trajectory, and tests it.
func trainNetwork(s *derp.Scenario, run *derp.Run, tick func() error) error {
	inputs, member := s.Inputs(), dqn.Member{Seed: uint64(run.Seed)}
	for _, input := range inputs {
		member.Offset = append(member.Offset, float32(input.Low))
		member.Scale = append(member.Scale, 1/float32(input.High-input.Low))
	}
	replay := s.Paper.Replay
	if run.Agent == derp.Unforgetting {
		replay = run.Steps
	}
	learner, err := dqn.NewOriginal(dqn.Config{
		Algorithm: algorithms[run.Agent], Optimiser: mlp.Method(s.Paper.Optimiser), Device: torch.CPU,
		Members: []dqn.Member{member},
		Inputs:  len(inputs), Hidden: s.Paper.Hidden, Outputs: s.Actions(),
		Batch: s.Paper.Batch, Replay: replay,
		TargetEvery: s.Paper.TargetEvery,
	})
	if err != nil {
		return err
	}
	defer learner.Close()
	agent := &derpNetwork{
		Original: learner,
		paper:    s.Paper,
		values:   make([]float32, s.Actions()),
		allowed:  slices.Repeat([]bool{true}, s.Actions()),
	}
	walk := s.Training(agent, run.Seed)
	for step := range run.Steps {
		// The authors' code takes its first tenth off at once, so it explores nothing in the last.
		walk.Step(max(dqn.Epsilon(float64(step)/float64(run.Steps))-0.1, 0))
		if err := cmp.Or(agent.err, tick()); err != nil {
			return err
		}
	}
	run.Score = s.Test(s.Greedy(agent))
	standings, err := learner.Standings()
	if err != nil {
		return err
	}
	standing := standings[0]
	run.Diverged = standing.Err != nil
	if standing.Network != nil {
		run.NoiseWeight = noiseWeight(standing.Network, inputs)
	}
	return agent.err
}

func (n *derpNetwork) Best(state []float64) int {
	n.err = cmp.Or(n.err, n.Values(narrow(state), n.values))
	return max(slices.Index(n.values, slices.Max(n.values)), 0)
}

func (n *derpNetwork) Learn(from []float64, action int, reward float64, to []float64) {
	outcome := dqn.Branch{
		Action:   action,
		Reward:   float32(reward),
		Discount: float32(n.paper.Discount),
		Next:     narrow(to),
		Allowed:  n.allowed,
	}
	n.err = cmp.Or(n.err, n.Add(0, dqn.Transition{State: narrow(from), Branches: []dqn.Branch{outcome}}))
	n.steps++
	if n.steps > n.paper.WarmUp {
		n.err = cmp.Or(n.err, n.Update(n.paper.LearningRate))
	}
}

func narrow(values []float64) []float32 {
	narrowed := make([]float32, len(values))
	for i, value := range values {
		narrowed[i] = float32(value)
	}
	return narrowed
}

func noiseWeight(network *trainer.Network, inputs []derp.Input) float64 {
	_, _, layers := network.Values()
	squares, counts := map[bool]float64{}, map[bool]float64{}
	for i, weight := range layers[0].Weights {
		noise := inputs[i/len(layers[0].Bias)].Noise
		squares[noise] += float64(weight * weight)
		counts[noise]++
	}
	return math.Sqrt(squares[true] / counts[true] / (squares[false] / counts[false]))
}
