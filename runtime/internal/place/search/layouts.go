package search

import (
	"slices"

	"github.com/tideline/tideline/runtime/internal/place/draft"
	"github.com/tideline/tideline/runtime/internal/place/ledger"
	"github.com/tideline/tideline/runtime/internal/place/queue"
)

const (
	// reach is how many machines a decision looks at first, however large the tree.
	reach = 256
	// farReach is how many it looks at when none of those has a place below the packing level.
	farReach = 16 * reach
	// packingSpan is how far above the even level machines are packed. If that level rose
	// with the peak, each burst of large VMs would leave fewer holes for the next.
	packingSpan = 0.05
	// scopesPerDepth is how many of the emptiest subtrees are tried at each depth.
	scopesPerDepth = 2
)

func (s *searcher) breadth() int {
	if s.options.Wider {
		return 2
	}
	return 1
}

// scopes lists the subtrees to try an order in: the whole tree, then the
// emptiest that hold it at each depth, and those around its running VMs.
func (s *searcher) scopes(o *draft.Order) []int {
	scopes := []int{ledger.Root}
	lastSize := s.dc.Nodes[ledger.Root].Machines
	for beam := []int{ledger.Root}; len(beam) > 0; {
		var next queue.Queue
		for _, at := range beam {
			for _, child := range s.dc.Nodes[at].Children {
				if s.dc.Nodes[child].Machines > 1 {
					if stress := s.dc.PoolStress(child, o.Demand); stress <= 1 {
						next.Push(queue.Entry{Key: stress, Item: child})
					}
				}
			}
		}
		for beam = beam[:0]; len(next) > 0 && len(beam) < s.breadth()*scopesPerDepth; {
			beam = append(beam, next.Pop().Item)
		}
		// In a narrow tree, neighbouring depths offer nearly the same machines.
		// A section has no link that a tenant would be spared by staying inside it.
		if len(beam) > 0 && !s.dc.Nodes[beam[0]].Section && 4*s.dc.Nodes[beam[0]].Machines <= lastSize {
			scopes, lastSize = append(scopes, beam...), s.dc.Nodes[beam[0]].Machines
		}
	}
	if t := o.Tenant; len(t.Shares) > 0 {
		home := slices.MaxFunc(t.Shares, func(a, b ledger.Share) int { return a.Total() - b.Total() }).Machine
		for at, size := home, 0; at > ledger.Root; at = s.dc.Nodes[at].Parent {
			if s.dc.Nodes[at].Machines >= 4*size && !slices.Contains(scopes, at) {
				scopes, size = append(scopes, at), s.dc.Nodes[at].Machines
			}
		}
	}
	return scopes
}

// proposeLayouts offers ways to start all of an order's VMs. even is the stress
// that all machines would have if they shared the whole request evenly.
func (s *searcher) proposeLayouts(o *draft.Order, even float64) {
	peak := max(s.dc.Heat.Top().Peak(), even+leastSpan)
	packingLevel := min((even+peak)/2, 1)
	if !s.options.ElasticityOnly {
		packingLevel = min(packingLevel, even+packingSpan)
	}
	for _, scope := range s.scopes(o) {
		machines := s.draft.Around(o, scope, s.breadth()*reach+8*o.VMs)
		near := s.proposeSpread(o, scope, machines)
		for _, level := range [...]float64{packingLevel, min(peak, 1)} {
			s.proposePacked(o, near, level, draft.LargestFirst)
			if o.VMs > 1 {
				s.proposePacked(o, near, level, draft.SmallestFirst)
			}
		}
		if scope == ledger.Root && o.VMs > 1 {
			s.proposeAnchors(o, machines)
		}
	}
	// Holes that take a large VM are few and scattered, so they may all lie beyond the usual reach.
	if !s.options.ElasticityOnly && len(s.dc.Machines) > reach && !s.hasLayoutBelow(packingLevel) {
		far := s.proposeSpread(o, ledger.Root, s.draft.Around(o, ledger.Root, farReach))
		s.proposePacked(o, far, packingLevel, draft.SmallestFirst)
	}
}

// area is some machines of a subtree.
type area struct {
	scope    int
	machines []int
	spread   []proposal // the order spread over them, if that fits
}

// proposeSpread offers an order spread evenly over some machines of a subtree.
func (s *searcher) proposeSpread(o *draft.Order, scope int, machines []int) area {
	earlier := len(s.proposals)
	s.sketch.Begin(o, scope).Spread(machines)
	s.offerSketch()
	return area{scope, machines, s.proposals[earlier:]}
}

// proposePacked offers to fill an area's machines up to a level of stress, and to spread what is left.
func (s *searcher) proposePacked(o *draft.Order, in area, level float64, packing draft.Packing) {
	sketch := s.sketch.Begin(o, in.scope)
	sketch.Pack(in.machines, level, packing)
	if sketch.Empty() {
		s.proposals = append(s.proposals, in.spread...)
		return
	}
	sketch.Spread(in.machines)
	s.offerSketch()
}

// hasLayoutBelow reports whether some proposal raises no machine or link above a stress.
func (s *searcher) hasLayoutBelow(level float64) bool {
	return slices.ContainsFunc(s.proposals, func(p proposal) bool {
		s.dc.Weigh(p.changes)
		machines, links := s.dc.Raised()
		return max(machines, links) <= level+1e-9
	})
}

// proposeAnchors offers the tenant on one machine, whole or with a small remainder nearby.
func (s *searcher) proposeAnchors(o *draft.Order, machines []int) {
	for _, spare := range [...]int{0, 1, 2, 4} {
		sketch := s.sketch.Begin(o, ledger.Root)
		anchor, found := sketch.Anchor(machines, spare)
		if !found {
			continue
		}
		if !sketch.Complete() {
			around := anchor
			for around > ledger.Root && s.dc.Nodes[around].Machines < 8 {
				around = s.dc.Nodes[around].Parent
			}
			nearby := s.draft.Around(o, around, draft.Block)
			sketch.Spread(slices.DeleteFunc(nearby, func(m int) bool { return m == anchor }))
		}
		s.offerSketch()
	}
}

// proposeAnyFit looks through the whole tree, lowest subtrees first, for a
// layout that merely fits. It is too slow for any order that has another.
func (s *searcher) proposeAnyFit(o *draft.Order) {
	for at := len(s.dc.Nodes) - 1; at >= ledger.Root && len(s.proposals) < MaxCandidates; at-- {
		n := &s.dc.Nodes[at]
		if float64(n.PoolFree(ledger.Cores)) < o.Demand[ledger.Cores] {
			continue
		}
		machines := s.draft.Around(o, at, n.Machines)
		s.sketch.Begin(o, at).Pack(machines, 1, draft.LargestFirst)
		s.offerSketch()
		if !n.IsMachine() {
			s.proposeSpread(o, at, machines)
		}
	}
}

func (s *searcher) offerSketch() {
	if !s.sketch.Complete() {
		return
	}
	layout := s.sketch.Layout()
	// Nearly half of all layouts repeat an earlier one, and need no weighing.
	// They still take a place in the list, whose order breaks ties.
	repeats := func(p proposal) bool { return slices.Equal(p.changes, layout) }
	if i := slices.IndexFunc(s.proposals, repeats); i >= 0 {
		s.proposals = append(s.proposals, s.proposals[i])
	} else if s.dc.Fits(layout) {
		s.offer(layout, 0, s.loss())
	}
}

// proposeHomeward offers to fill the subtrees beneath the narrow links, and to put only the rest elsewhere.
func (s *searcher) proposeHomeward(o *draft.Order) {
	narrow := s.draft.NarrowLinks(o.Tenant)
	if len(narrow) == 0 {
		return
	}
	machines := s.draft.Around(o, ledger.Root, len(s.dc.Machines))
	for _, spreads := range [...]bool{true, false} {
		sketch := s.sketch.Begin(o, ledger.Root)
		for _, at := range narrow {
			sketch.Scope = at
			sketch.Pack(s.draft.Around(o, at, s.dc.Nodes[at].Machines), 1, draft.LargestFirst)
		}
		sketch.Scope = ledger.Root
		if spreads {
			sketch.Spread(machines)
		} else {
			sketch.Pack(machines, 1, draft.LargestFirst)
		}
		s.offerSketch()
	}
}
