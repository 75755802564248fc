package mlp

import (
	"math/rand/v2"

	"github.com/tideline/tideline/train/internal/torch"
)

// Batches are drawn on the device by Lehmer's generator, one stream for each place in the batch.
const (
	lehmerMultiplier = 48271
	lehmerModulus    = 1<<31 - 1
)

// Sampler draws each member's batch, with replacement, from its own range of a table's rows.
type Sampler struct {
	Rows   torch.Tensor // [members × batch]: those drawn
	Random torch.Tensor // [members, batch]: the generators' state

	drawn               torch.Tensor // Rows, as [members, batch]
	first, count        torch.Tensor // [members, 1]
	multiplier, modulus torch.Tensor
}

// NewSampler returns one with a member for each seed. It needs SetRanges before it can draw.
func NewSampler(a *torch.Arena, seeds []uint64, batch int) *Sampler {
	members := len(seeds)
	s := &Sampler{
		Random: a.Ints(members, batch), drawn: a.Ints(members, batch),
		first: a.Ints(members, 1), count: a.Ints(members, 1), multiplier: a.Ints(1), modulus: a.Ints(1),
	}
	s.Rows = s.drawn.View(-1)
	var states []int64
	for _, seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 1))
		for range batch {
			states = append(states, 1+random.Int64N(lehmerModulus-1))
		}
	}
	torch.Write(s.Random, states)
	torch.Write(s.multiplier, []int64{lehmerMultiplier})
	torch.Write(s.modulus, []int64{lehmerModulus})
	return s
}

// SetRanges gives each member the first of its rows, and their number.
func (s *Sampler) SetRanges(first, count []int64) {
	torch.Write(s.first, first)
	torch.Write(s.count, count)
}

// Draw fills in Rows.
func (s *Sampler) Draw() {
	s.Random.Mul(s.Random, s.multiplier)
	s.Random.Remainder(s.Random, s.modulus)
	s.drawn.Remainder(s.Random, s.count)
	s.drawn.Add(s.drawn, s.first)
}
