package dqn

import "github.com/tideline/tideline/train/internal/torch"

// conservative is the penalty of conservative Q-learning (Kumar, Zhou, Tucker and Levine, 2020):
// α·(ln Σ e^Q(s, ·) − Q(s, a)), for the action a that was taken. An action that is seldom taken in a state
// cannot keep a high value there, since nothing pulls it back up.
type conservative struct {
	perState, perWeight torch.Tensor // α / batch, and −α
	pull                torch.Tensor // [members, batch, branches]
}

func newConservative(a *torch.Arena, c Config) *conservative {
	if c.Conservatism == 0 {
		return nil
	}
	p := &conservative{a.Floats(1), a.Floats(1), a.Floats(len(c.Members), c.Batch, c.Branches)}
	p.perState.Fill(c.Conservatism / float64(c.Batch))
	p.perWeight.Fill(-c.Conservatism)
	return p
}

// startGradient sets qGradient to the penalty's part of it, or to zero without one.
func (l *Learner) startGradient() {
	p := l.conservative
	if p == nil {
		l.qGradient.Fill(0)
		return
	}
	// These are q and qGradient as they lie in memory, [members, actions, batch].
	values, gradient := l.now.Output(), l.now.OutputGradient()
	gradient.Softmax(values, 1)
	gradient.Mul(gradient, p.perState)
	p.pull.Mul(l.replay.weight, p.perWeight)
	l.qGradient.ScatterAdd(2, l.replay.action, p.pull)
}
