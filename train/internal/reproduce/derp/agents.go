package derp

import (
	"gonum.org/v1/gonum/floats"

	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/train/internal/reproduce/tabular"
)

// The agents, by their names in the results.
const (
	MDP       = "MDP"
	QLearning = "Q-learning"
	MDPDT     = "MDP-DT"
	QDT       = "QDT"
	Simple    = "Simple DQN"
	Full      = "Full DQN"
	Double    = "Double DQN"
	// Unforgetting is not the paper's. It differs in one setting, to show what holds the others back.
	Unforgetting = "Double DQN, whole replay"
	Tideline     = "Tideline"
)

// The paper's rivals, and its own agents.
var (
	Rivals   = []string{MDP, QLearning, MDPDT, QDT}
	Networks = []string{Simple, Full, Double}
)

// Grids of size by load. The trees start from their authors' 11 by 5 cells. MDP and Q-learning
// get 20 by 20, the best for MDP of six grids tried: on coarser ones it stalls at one node.
var (
	treeStart = tabular.Grid{{2, 3, 5, 7, 9, 11, 13, 15, 17, 19}, {20, 40, 60, 80}}
	grid      = tabular.Grid{floats.Span(make([]float64, 19), 2, 20), floats.Span(make([]float64, 19), 5, 95)}
)

// TrainRival trains one of the Rivals and tests it. As in the work that introduced them, it goes on learning
// during the test, from greedy actions alone. It calls tick after each step of training, and ends at its first error.
func (s *Scenario) TrainRival(name string, steps, seed int, tick func() error) (Score, error) {
	agent := map[string]*tabular.Agent{
		MDP: tabular.MDP(s.Actions(), grid), QLearning: tabular.QLearning(s.Actions(), grid),
		MDPDT: tabular.MDPDT(s.Actions(), treeStart), QDT: tabular.QDT(s.Actions(), treeStart),
	}[name]
	training := s.Training(agent, seed)
	for range steps {
		training.Step(tabular.Epsilon)
		if err := tick(); err != nil {
			return Score{}, err
		}
	}
	score := s.Test(s.Greedy(agent))
	test := s.walk(agent, training.random, func(step int) simulate.Row { return s.world.Rows[TraceSteps+step] })
	score.Reward = 0
	for step := 1; TraceSteps+step < len(s.world.Rows); step++ {
		score.Reward += test.Step(0)
		if step < shownSteps {
			score.Nodes[step] = test.nodes
		}
	}
	return score, nil
}
