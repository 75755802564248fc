package placement

import "slices"

const (
	// reach is how many machines a decision looks at, however large the tree.
	reach = 256
	// block is the size of subtree that is taken whole, so that tenants stay local.
	block = 64
	// scopesPerDepth is how many of the emptiest subtrees are tried at each depth.
	scopesPerDepth = 2
)

// neighbourhood lists about limit machines that accept a tenant, from the emptiest parts of a subtree.
func (d *draft) neighbourhood(t *tenant, subtree, limit int) []int {
	machines := make([]int, 0, min(limit+block, d.nodes[subtree].machines))
	emptiest := queue{{item: subtree}}
	for len(emptiest) > 0 && len(machines) < limit {
		at := emptiest.pop().item
		n := &d.nodes[at]
		if n.machines > max(block, limit-len(machines)) {
			for _, child := range n.children {
				emptiest.push(ranked{d.poolStress(child, [link]float64{}), child})
			}
			continue
		}
		for m := at; m < n.end; m++ {
			if d.accepts(t, m) {
				machines = append(machines, m)
			}
		}
	}
	return machines
}

// scopes lists the subtrees to try an order in: the whole tree, then the
// emptiest that hold it at each depth, and those around its running VMs.
func (d *draft) scopes(o *order) []int {
	scopes := []int{root}
	lastSize := d.nodes[root].machines
	for beam := []int{root}; len(beam) > 0; {
		var next queue
		for _, at := range beam {
			for _, child := range d.nodes[at].children {
				if d.nodes[child].machines > 1 {
					if stress := d.poolStress(child, o.machineDemand()); stress <= 1 {
						next.push(ranked{stress, child})
					}
				}
			}
		}
		for beam = beam[:0]; len(next) > 0 && len(beam) < scopesPerDepth; {
			beam = append(beam, next.pop().item)
		}
		// In a narrow tree, neighbouring depths offer nearly the same machines.
		if len(beam) > 0 && 4*d.nodes[beam[0]].machines <= lastSize {
			scopes, lastSize = append(scopes, beam...), d.nodes[beam[0]].machines
		}
	}
	if t := o.tenant; len(t.shares) > 0 {
		home := slices.MaxFunc(t.shares, func(a, b share) int { return a.total() - b.total() }).machine
		for at, size := home, 0; at > root; at = d.nodes[at].parent {
			if d.nodes[at].machines >= 4*size && !slices.Contains(scopes, at) {
				scopes, size = append(scopes, at), d.nodes[at].machines
			}
		}
	}
	return scopes
}

// proposeLayouts offers ways to start all of an order's VMs. even is the stress
// that all machines would have if they shared the whole request evenly.
func (s *searcher) proposeLayouts(o *order, even float64) {
	peak := max(s.heat.top().peak(), even+leastSpan)
	levels := [...]float64{min((even+peak)/2, 1), min(peak, 1)}
	for _, scope := range s.scopes(o) {
		machines := s.neighbourhood(o.tenant, scope, reach+8*o.vms)
		sketch := s.sketch.begin(s.draft, o, scope)
		sketch.spread(machines)
		s.offerSketch()
		for _, level := range levels {
			for _, packing := range [...]packing{largestFirst, smallestFirst} {
				if packing == smallestFirst && o.vms == 1 {
					continue
				}
				sketch.begin(s.draft, o, scope).pack(machines, level, packing)
				sketch.spread(machines)
				s.offerSketch()
			}
		}
		if scope == root && o.vms > 1 {
			s.proposeAnchors(o, machines)
		}
	}
}

// proposeAnchors offers the tenant on one machine, whole or with a small remainder nearby.
func (s *searcher) proposeAnchors(o *order, machines []int) {
	for _, spare := range [...]int{0, 1, 2, 4} {
		sketch := s.sketch.begin(s.draft, o, root)
		anchor, found := sketch.anchor(machines, spare)
		if !found {
			continue
		}
		if !sketch.complete() {
			around := anchor
			for around > root && s.nodes[around].machines < 8 {
				around = s.nodes[around].parent
			}
			sketch.spread(slices.DeleteFunc(s.neighbourhood(o.tenant, around, block), func(m int) bool { return m == anchor }))
		}
		s.offerSketch()
	}
}

// proposeAnyFit looks through the whole tree, lowest subtrees first, for a
// layout that merely fits. It is too slow for any order that has another.
func (s *searcher) proposeAnyFit(o *order) {
	for at := len(s.nodes) - 1; at >= root && len(s.proposals) < MaxCandidates; at-- {
		n := &s.nodes[at]
		if float64(n.poolCapacity[cores]-n.poolUsed[cores]) < o.demand[cores] {
			continue
		}
		machines := s.neighbourhood(o.tenant, at, n.machines)
		s.sketch.begin(s.draft, o, at).pack(machines, 1, largestFirst)
		s.offerSketch()
		if !n.isMachine() {
			s.sketch.begin(s.draft, o, at).spread(machines)
			s.offerSketch()
		}
	}
}

func (s *searcher) offerSketch() {
	if s.sketch.complete() {
		if layout := s.sketch.layout(); s.fits(layout) {
			s.offer(layout, 0)
		}
	}
}
