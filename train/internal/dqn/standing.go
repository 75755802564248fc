package dqn

import (
	"fmt"
	"math"

	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/train/internal/torch"
)

// Standing is where one member has got to.
type Standing struct {
	Network *policy.Network // a copy, for the runtime
	Loss    float64         // the mean squared error on its last batch
	Err     error           // wraps ErrDiverged, which harms no other member
}

// Standings returns each member's.
func (l *Learner) Standings() ([]Standing, error) {
	c := l.config
	each := c.Batch * c.Branches
	miss, weighted := make([]float32, len(c.Members)*each), make([]float32, len(c.Members)*each)
	values := make([]float32, parameterCount(c))
	if err := l.arena.Do(func() { torch.Read(l.miss, miss); torch.Read(l.scratch, weighted); torch.Read(l.online.flat, values) }); err != nil {
		return nil, err
	}
	standings := make([]Standing, len(c.Members))
	for i, member := range c.Members {
		s := &standings[i]
		for j := i * each; j < (i+1)*each; j++ {
			s.Loss += float64(miss[j]) * float64(weighted[j])
		}
		if math.IsNaN(s.Loss) || s.Loss > divergedError {
			s.Err = ErrDiverged
		} else if s.Network, s.Err = policy.NewNetwork(member.Offset, member.Scale, memberLayers(c, values, i)); s.Err != nil {
			s.Err = fmt.Errorf("%w (%w)", ErrDiverged, s.Err)
		}
	}
	return standings, nil
}
