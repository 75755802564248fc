package guard

import (
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

// Past keeps the guard as it was at each of the last steps, so that a scaler can rewind.
type Past struct {
	fresh Guard
	ring  []guardAt
	top   int // counts the steps that were added and not rewound
	kept  int // how many of those the ring still has
}

type guardAt struct {
	slot  int64
	guard Guard
}

// NewPast returns one without steps, and with room for a power of two of them.
func NewPast(s *spec.Spec, room int) Past { return Past{fresh: New(s), ring: make([]guardAt, room)} }

func (p *Past) newest() *guardAt { return &p.ring[p.top&(len(p.ring)-1)] }

// Latest returns the guard as it is now.
func (p *Past) Latest() *Guard {
	if p.kept == 0 {
		return &p.fresh
	}
	return &p.newest().guard
}

// Rewind forgets the steps after a slot.
func (p *Past) Rewind(slot int64) {
	for p.kept > 0 && p.newest().slot > slot {
		p.top--
		p.kept--
	}
}

// Add shows the guard a step, in place of any that it had from that slot on.
func (p *Past) Add(slot int64, r *Reading) {
	p.Rewind(slot - 1)
	before := p.Latest()
	p.top++
	p.kept = min(p.kept+1, len(p.ring))
	next := p.newest()
	next.slot = slot
	next.guard = *before
	next.guard.Observe(r)
}
