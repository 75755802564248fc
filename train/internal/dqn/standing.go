package dqn

import (
	"errors"
	"fmt"
	"math"

	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/torch"
)

// ErrDiverged reports that training produced values that no policy should hold.
var ErrDiverged = errors.New("training diverged; lower agent.learning_rate")

// divergedError is a mean squared error that rewards of order 1 cannot explain.
const divergedError = 1e10

// Standing is where one member has got to.
type Standing struct {
	Network *trainer.Network // a copy, for the runtime
	Loss    float64          // the mean squared error on its last batch
	Err     error            // wraps ErrDiverged, which harms no other member
}

// Standings returns each member's.
func (l *population) Standings() ([]Standing, error) {
	c := l.config
	each := c.Batch * c.Branches
	miss, weighted := make([]float32, len(c.Members)*each), make([]float32, len(c.Members)*each)
	values := make([]float32, c.shape().Count())
	err := l.arena.Do(func() {
		torch.Read(l.miss, miss)
		torch.Read(l.scratch, weighted)
		torch.Read(l.online.Flat, values)
	})
	if err != nil {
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
			continue
		}
		s.Network, s.Err = trainer.NewNetwork(member.Offset, member.Scale, c.shape().Layers(values, i))
		if s.Err != nil {
			s.Err = fmt.Errorf("%w (%w)", ErrDiverged, s.Err)
		}
	}
	return standings, nil
}

// Networks is Standings for members that stand or fall together: it returns
// their networks and the first one's loss, or ErrDiverged.
func (l *Learner) Networks() (networks Learned, firstLoss float64, err error) {
	standings, err := l.Standings()
	if err != nil {
		return nil, 0, err
	}
	for _, standing := range standings {
		if standing.Err != nil {
			return nil, 0, standing.Err
		}
		networks = append(networks, standing.Network)
	}
	return networks, standings[0].Loss, nil
}

// NetworksOf returns each member's network.
func NetworksOf(standings []Standing) (networks Learned) {
	for _, standing := range standings {
		networks = append(networks, standing.Network)
	}
	return networks
}
