package dqn

import (
	"cmp"

	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/torch"
)

// doublings gives a return its length: 2 to this power, in decisions, before the network's estimate takes over.
const doublings = 7

// TableLearner is DQN with multi-step returns, for members whose whole environment is a Table.
// It learns what the table's prior values miss, and starts from exactly those.
//
// It needs nothing from the host: the episodes from all states are played at once, on the device.
type TableLearner struct {
	population
	table   *deviceTable
	sampler *mlp.Sampler

	sweep         mlp.Pass     // through every state
	swept, values torch.Tensor // [members, states, actions]: its output, and that plus the prior
	best          torch.Tensor // [members, states, 1]: the action that is played
	value         torch.Tensor // likewise: the estimate of its worth
	// Likewise, of a run of decisions from each state: its reward, its discount and its end. Each has a spare.
	runReward, runDiscount, runEnd torch.Tensor
	spare, spareEnd                torch.Tensor
	goal                           torch.Tensor // [members, states, actions]: what the network should give
	flatGoal, flatNext             torch.Tensor // goal and the table's next, as [members, states × actions, 1]
	goalRows, weightRows           torch.Tensor // goal and the table's weight, with a row for each state

	now                          mlp.Pass     // through the batch
	batchInputs                  torch.Tensor // [members × batch, inputs]
	batchGoals, batchWeights     torch.Tensor // [members × batch, actions]
	q, qGradient, goals, weights torch.Tensor // [members, batch, actions]
}

// NewTableLearner returns an untrained population. Close it to free the device's memory.
func NewTableLearner(config Config) (*TableLearner, error) {
	c := config.withDefaults()
	c.Branches = c.Outputs
	c.Replay = 1 // there is none
	if err := cmp.Or(c.validate(), c.validateTables()); err != nil {
		return nil, err
	}
	l := &TableLearner{population: population{config: c, arena: torch.NewArena(c.Device)}}
	err := l.arena.Do(func() {
		l.allocate(silentStart(c))
		l.table = newDeviceTable(l.arena, c)
		l.allocateSweep()
		l.allocateBatch()
	})
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// silentStart has a last layer of zeros, so that each network's first answer is the prior.
func silentStart(c Config) []float32 {
	flat, spans := c.initialValues(), c.shape().Spans()
	clear(flat[spans[len(spans)-1].WeightsAt:])
	return flat
}

func (l *TableLearner) allocateSweep() {
	a, c, t := l.arena, &l.config, l.table
	members := len(c.Members)
	l.sweep = mlp.NewPass(a, c.shape(), t.inputs, t.states)
	l.swept = l.sweep.Output().Transposed()
	l.values = a.Floats(members, t.states, c.Outputs)
	for _, tensor := range []*torch.Tensor{&l.value, &l.runReward, &l.runDiscount, &l.spare} {
		*tensor = a.Floats(members, t.states, 1)
	}
	for _, tensor := range []*torch.Tensor{&l.best, &l.runEnd, &l.spareEnd} {
		*tensor = a.Ints(members, t.states, 1)
	}
	l.goal = a.Floats(members, t.states, c.Outputs)
	l.flatGoal = l.goal.View(members, -1, 1)
	l.flatNext = t.next.View(members, -1, 1)
	l.goalRows = l.goal.View(-1, c.Outputs)
	l.weightRows = t.weight.View(-1, c.Outputs)
}

func (l *TableLearner) allocateBatch() {
	a, c := l.arena, &l.config
	members := len(c.Members)
	var first, count []int64
	for i, m := range c.Members {
		first = append(first, int64(i*l.table.states))
		count = append(count, int64(m.States))
	}
	l.sampler = mlp.NewSampler(a, c.seeds(), c.Batch)
	l.sampler.SetRanges(first, count)

	l.batchInputs = a.Floats(members*c.Batch, c.Inputs)
	l.batchGoals = a.Floats(members*c.Batch, c.Outputs)
	l.batchWeights = a.Floats(members*c.Batch, c.Outputs)
	l.goals = l.batchGoals.View(members, c.Batch, c.Outputs)
	l.weights = l.batchWeights.View(members, c.Batch, c.Outputs)
	l.now = mlp.NewPass(a, c.shape(), l.batchInputs, c.Batch).WithGradients(a)
	l.q = l.now.Output().Transposed()
	l.qGradient = l.now.OutputGradient().Transposed()
}

// Update plays every episode by the present networks, and then takes count gradient steps for every member.
func (l *TableLearner) Update(count int, learningRate float64) error {
	return l.arena.Do(func() {
		l.chooseActions()
		l.playEpisodes()
		for range count {
			l.setGradient()
			l.step(learningRate)
		}
	})
}

// chooseActions sets best and value in every state. Which network does which is all that tells the algorithms apart.
func (l *TableLearner) chooseActions() {
	evaluate := func(network mlp.Parameters) {
		l.sweep.Forward(network)
		l.values.Add(l.swept, l.table.prior)
		l.values.Add(l.values, l.table.penalty)
	}
	chooser := l.online
	if l.config.Algorithm == Full {
		chooser = l.target
	}
	evaluate(chooser)
	l.value.Max(l.best, l.values, 2)
	if l.config.Algorithm == Double {
		evaluate(l.target)
		l.value.Gather(l.values, 2, l.best)
	}
}

// playEpisodes sets goal to each action's reward and what follows it, less the prior.
// A run of two decisions is a run of one, and then the run of one from where that ends; and so on for 4, 8 and more.
func (l *TableLearner) playEpisodes() {
	t := l.table
	l.runReward.Gather(t.reward, 2, l.best)
	l.runDiscount.Gather(t.discount, 2, l.best)
	l.runEnd.Gather(t.next, 2, l.best)
	for range doublings {
		l.spare.Gather(l.runReward, 1, l.runEnd)
		l.runReward.AddProduct(l.runReward, l.runDiscount, l.spare)
		l.spare.Gather(l.runDiscount, 1, l.runEnd)
		l.runDiscount.Mul(l.runDiscount, l.spare)
		l.spareEnd.Gather(l.runEnd, 1, l.runEnd)
		l.runEnd.Copy(l.spareEnd)
	}
	l.spare.Gather(l.value, 1, l.runEnd)
	l.runReward.AddProduct(l.runReward, l.runDiscount, l.spare)

	l.flatGoal.Gather(l.runReward, 1, l.flatNext)
	l.goal.AddProduct(t.reward, t.discount, l.goal)
	l.goal.Sub(l.goal, t.prior)
}

// setGradient differentiates half the mean squared difference from goal, on a fresh batch of states.
func (l *TableLearner) setGradient() {
	l.sampler.Draw()
	l.batchInputs.SelectRows(l.table.inputs, l.sampler.Rows)
	l.batchGoals.SelectRows(l.goalRows, l.sampler.Rows)
	l.batchWeights.SelectRows(l.weightRows, l.sampler.Rows)

	l.now.Forward(l.online)
	l.miss.Sub(l.q, l.goals)
	l.weighMisses(l.weights)
	l.qGradient.Copy(l.scratch)
	l.now.Backward(l.online, l.gradient)
}
