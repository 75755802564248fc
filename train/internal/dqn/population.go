package dqn

import (
	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/torch"
)

// population is what both learners have: the networks, their optimiser, and the error of the last batch.
type population struct {
	config    Config
	arena     *torch.Arena
	optimiser *mlp.Optimiser
	updates   int

	online, target, gradient mlp.Parameters

	miss, scratch torch.Tensor // [members, batch, branches]
	meanMiss      torch.Tensor // [members, batch, 1]
	centring      torch.Tensor // turns a weighted sum of misses into what to add to each
}

// allocate gives the networks their first values, and makes room for the rest.
func (p *population) allocate(initial []float32) {
	a, c := p.arena, &p.config
	p.online = mlp.NewParameters(a, c.shape())
	p.target = mlp.NewParameters(a, c.shape())
	p.gradient = mlp.NewParameters(a, c.shape())
	torch.Write(p.online.Flat, initial)
	p.target.Flat.Copy(p.online.Flat)
	p.optimiser = mlp.NewOptimiser(a, c.Optimiser, c.shape(), c.WeightDecay)

	p.miss = a.Floats(len(c.Members), c.Batch, c.Branches)
	p.scratch = a.Floats(len(c.Members), c.Batch, c.Branches)
	p.meanMiss = a.Floats(len(c.Members), c.Batch, 1)
	p.centring = a.Floats(1)
	p.centring.Fill(-c.Centring * float64(c.Batch))
}

// Close frees the learner's tensors.
func (p *population) Close() { p.arena.Close() }

// weighMisses centres miss, and sets scratch to the loss's gradient at each. A batch's weights sum to 1.
func (p *population) weighMisses(weight torch.Tensor) {
	if p.config.Centring > 0 {
		p.scratch.Mul(p.miss, weight)
		p.meanMiss.Sum(p.scratch, 2)
		p.miss.AddProduct(p.miss, p.meanMiss, p.centring)
	}
	p.scratch.Mul(p.miss, weight)
}

// step follows the gradient, and copies the online network into the target one when that is due.
func (p *population) step(learningRate float64) {
	p.updates++
	p.optimiser.Step(p.online.Flat, p.gradient.Flat, learningRate, p.updates)
	if p.updates%p.config.TargetEvery == 0 {
		p.target.Flat.Copy(p.online.Flat)
	}
}
