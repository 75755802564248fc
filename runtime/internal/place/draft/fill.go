package draft

import (
	"github.com/tideline/tideline/runtime/internal/place/ledger"
	"github.com/tideline/tideline/runtime/internal/place/queue"
)

// The ways in which a sketch is filled.

// Spread gives each VM in turn to the machine that it strains least.
func (s *Sketch) Spread(machines []int) {
	for _, g := range s.groups {
		if s.left[g] == 0 {
			continue
		}
		s.rankByStrain(g, machines)
		for s.left[g] > 0 && len(s.machines) > 0 {
			front := s.machines[0]
			if s.room(g, front.Item, 1) <= 0 {
				s.machines.Pop()
				continue
			}
			strain := s.strain(g, front.Item, 1)
			if strain <= front.Key+staleness {
				s.put(g, front.Item, 1)
				strain = s.strain(g, front.Item, 1)
			}
			s.machines.RekeyFront(strain)
		}
	}
}

// staleness is how far a neighbour's VMs may have raised a machine's strain
// before it is ranked again. At zero, every VM would rank a whole rack again.
const staleness = 0.01

// Anchor puts all but a few VMs of the first group on the one machine that they strain least.
func (s *Sketch) Anchor(machines []int, spare int) (machine int, found bool) {
	g := s.groups[0]
	vms, best := s.left[g]-spare, queue.Entry{Key: -ledger.Uncounted}
	if vms <= spare {
		return 0, false
	}
	for _, m := range machines {
		if s.room(g, m, 1) >= vms {
			if candidate := (queue.Entry{Key: s.strain(g, m, vms), Item: m}); candidate.Before(best) {
				best, found = candidate, true
			}
		}
	}
	if found {
		s.put(g, best.Item, vms)
	}
	return best.Item, found
}

// Packing is the order in which Pack fills machines.
type Packing int

// The packings.
const (
	LargestFirst  Packing = iota // few large shares, which spares the links
	SmallestFirst                // use up small gaps, and keep the large ones for large VMs
)

// Pack fills machines up to a level of stress. Once the rest of a group fits on
// one machine it takes the tightest such. What the level has no room for is left.
func (s *Sketch) Pack(machines []int, level float64, packing Packing) {
	for _, g := range s.groups {
		s.machines = s.machines[:0]
		for _, m := range machines {
			if s.room(g, m, level) > 0 {
				gap := s.gap(m, level)
				if packing == LargestFirst {
					gap = -gap
				}
				s.machines = append(s.machines, queue.Entry{Key: gap, Item: m})
			}
		}
		s.machines.Heapify()
		for s.left[g] > 0 && len(s.machines) > 0 {
			m := s.machines.Pop().Item
			vms := s.roomWithLinks(g, m, level)
			if vms == s.left[g] && packing == LargestFirst {
				m = s.tightest(g, m, level)
			}
			if vms > 0 {
				s.put(g, m, vms)
			}
		}
	}
}

// gap is a machine's room below a level, in cores.
func (s *Sketch) gap(machine int, level float64) float64 {
	n := &s.dc.Nodes[machine]
	stress := n.MachineStress()
	if s.addedVMs[machine] > 0 {
		stress = n.StressWith(s.Added(machine), 1)
	}
	return (level - stress) * float64(n.Capacity(ledger.Cores))
}

func (s *Sketch) tightest(group, known int, level float64) int {
	best := queue.Entry{Key: -s.gap(known, level), Item: known}
	for _, other := range s.machines {
		if other.Key > best.Key && s.roomWithLinks(group, other.Item, level) == s.left[group] {
			best = other
		}
	}
	return best.Item
}

func (s *Sketch) roomWithLinks(group, machine int, level float64) int {
	most := s.room(group, machine, level)
	if most <= 0 || s.linkStress(group, machine, most) <= level+ledger.Tolerance {
		return most
	}
	// A hose rises and then falls, so if the most does not fit, what fits is on the rising side.
	fitting := 0
	for fitting+1 < most {
		if middle := (fitting + most) / 2; s.linkStress(group, machine, middle) <= level+ledger.Tolerance {
			fitting = middle
		} else {
			most = middle
		}
	}
	return fitting
}

// Rank orders machines for one more VM of a size, least first. added is what the sketch has put there already,
// and stress is what the VM would leave the machine at.
type Rank func(size ledger.Amounts, machine int, added ledger.Amounts, stress float64) float64

// InOrder gives each VM in turn to the machine of the least rank that has room for it.
func (s *Sketch) InOrder(machines []int, rank Rank) {
	for _, g := range s.groups {
		rankOf := func(m int) float64 { return rank(s.size(g), m, s.Added(m), s.stressWith(g, m, 1)) }
		s.machines = s.machines[:0]
		for _, m := range machines {
			if s.dc.Nodes[m].Holds(s.size(g)) {
				s.machines = append(s.machines, queue.Entry{Key: rankOf(m), Item: m})
			}
		}
		s.machines.Heapify()
		for s.left[g] > 0 && len(s.machines) > 0 {
			m := s.machines[0].Item
			if s.room(g, m, 1) <= 0 || s.linkStress(g, m, 1) > 1 {
				s.machines.Pop()
				continue
			}
			s.put(g, m, 1)
			s.machines.RekeyFront(rankOf(m))
		}
	}
}
