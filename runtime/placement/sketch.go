package placement

import "slices"

// sketch lays out one order's new VMs inside a subtree without touching the
// books. It only estimates links, so what it draws is weighed before it is used.
type sketch struct {
	*draft
	order       *order
	scope       int
	groups      []int
	left        []int // for each group
	total       int64 // the tenant's bandwidth once all have started
	ignoreLinks bool
	overfill    bool // pass machines' capacities, for moves to mend afterwards
	changes     []change

	added    []addition // for each node, what the sketch has put beneath it
	machines queue
}

type addition struct {
	amounts
	vms int
}

func (s *sketch) begin(d *draft, o *order, scope int) *sketch {
	for _, c := range s.changes {
		for n := c.machine; n >= 0 && s.added[n].vms > 0; n = d.nodes[n].parent {
			s.added[n] = addition{}
		}
	}
	if s.order != o {
		s.groups = o.waitingGroups()
	}
	*s = sketch{
		draft: d, order: o, scope: scope, groups: s.groups, left: append(s.left[:0], o.waiting...),
		total: o.tenant.below[root].bandwidth, changes: s.changes[:0], added: s.added, machines: s.machines,
	}
	for g, vms := range o.waiting {
		s.total += int64(vms) * s.size(g)[link]
	}
	return s
}

func (s *sketch) size(group int) amounts { return s.order.tenant.groups[group].size }

func (s *sketch) complete() bool { return s.added[root].vms == s.order.vms }

func (s *sketch) put(group, machine, vms int) {
	s.left[group] -= vms
	s.changes = append(s.changes, change{s.order.tenant, group, machine, vms, starting})
	for n := machine; n >= 0; n = s.nodes[n].parent {
		s.added[n].vms += vms
		for r, amount := range s.size(group) {
			s.added[n].amounts[r] += int64(vms) * amount
		}
	}
}

// layout returns the changes drawn so far, one for each share.
func (s *sketch) layout() []change {
	slices.SortFunc(s.changes, func(a, b change) int {
		if a.machine != b.machine {
			return a.machine - b.machine
		}
		return a.group - b.group
	})
	merged := s.changes[:0]
	for _, c := range s.changes {
		if last := len(merged) - 1; last >= 0 && merged[last].machine == c.machine && merged[last].group == c.group {
			merged[last].count += c.count
		} else {
			merged = append(merged, c)
		}
	}
	s.changes = merged
	return merged
}

// room is how many VMs of a group a machine can take while its stress stays within level.
func (s *sketch) room(group, machine int, level float64) int {
	n, added := &s.nodes[machine], &s.added[machine].amounts
	var free [link]int64
	for r := range free {
		free[r] = n.free(r) - added[r]
		if level < 1 {
			free[r] -= int64((1 - level - tolerance) / s.weights[r] * float64(n.capacity[r]))
		}
		if s.overfill {
			free[r] = n.capacity[r] - added[r]
		}
	}
	size := s.size(group)
	if free[cores] < size[cores] {
		return 0
	}
	vms := min(n.slots(size, free[cores], free[memory]), s.left[group])
	if t := s.order.tenant; t.limited() {
		for up := machine; up >= 0; up = s.nodes[up].parent {
			vms = min(vms, s.limitAt(t, up)-t.below[up].vms-s.added[up].vms)
		}
	}
	return vms
}

// linkStress is the highest stress on a link of the scope that more VMs on a machine would add to.
func (s *sketch) linkStress(group, machine, vms int) float64 {
	stress, more := float64(uncounted), int64(vms)*s.size(group)[link]
	if s.ignoreLinks || more == s.total {
		return stress
	}
	t := s.order.tenant
	for n := machine; n > s.scope; n = s.nodes[n].parent {
		var had, carried int64
		if len(t.shares) > 0 {
			had = t.below[n].bandwidth
			carried = hose(had, t.below[root].bandwidth)
		}
		below := had + s.added[n].amounts[link]
		if next := hose(below+more, s.total); next > hose(below, s.total) {
			stress = max(stress, s.nodes[n].stress(link, next-carried))
		}
	}
	return stress
}

// strain ranks machines for more VMs, least first. The machine's own stress
// breaks the tie among those behind one busy link.
func (s *sketch) strain(group, machine, vms int) float64 {
	size, added := s.size(group), &s.added[machine].amounts
	own := s.nodes[machine].machineStress(added[cores]+int64(vms)*size[cores], added[memory]+int64(vms)*size[memory])
	return max(own, s.linkStress(group, machine, vms)) + float64(own/4)
}

// spread gives each VM in turn to the machine that it strains least.
func (s *sketch) spread(machines []int) {
	for _, g := range s.groups {
		if s.left[g] == 0 {
			continue
		}
		s.machines = s.machines[:0]
		for _, m := range machines {
			s.machines = append(s.machines, ranked{s.strain(g, m, 1), m})
		}
		for s.machines.order(); s.left[g] > 0 && len(s.machines) > 0; {
			front := s.machines[0]
			if s.room(g, front.item, 1) <= 0 {
				s.machines.pop()
			} else if strain := s.strain(g, front.item, 1); strain > front.key+staleness {
				s.machines.rekeyFront(strain)
			} else {
				s.put(g, front.item, 1)
				s.machines.rekeyFront(s.strain(g, front.item, 1))
			}
		}
	}
}

// staleness is how far a neighbour's VMs may have raised a machine's strain
// before it is ranked again. At zero, every VM would rank a whole rack again.
const staleness = 0.01

// anchor puts all but a few VMs of the first group on the one machine that they strain least.
func (s *sketch) anchor(machines []int, spare int) (machine int, found bool) {
	g := s.groups[0]
	vms, best := s.left[g]-spare, ranked{key: -uncounted}
	if vms <= spare {
		return 0, false
	}
	for _, m := range machines {
		if s.room(g, m, 1) >= vms {
			if candidate := (ranked{s.strain(g, m, vms), m}); candidate.before(best) {
				best, found = candidate, true
			}
		}
	}
	if found {
		s.put(g, best.item, vms)
	}
	return best.item, found
}

// packing is the order in which pack fills machines.
type packing int

const (
	largestFirst  packing = iota // few large shares, which spares the links
	smallestFirst                // use up small gaps, and keep the large ones for large VMs
)

// pack fills machines up to a level of stress. Once the rest of a group fits on
// one machine it takes the tightest such. What the level has no room for is left.
func (s *sketch) pack(machines []int, level float64, packing packing) {
	for _, g := range s.groups {
		s.machines = s.machines[:0]
		for _, m := range machines {
			if s.room(g, m, level) > 0 {
				gap := s.gap(m, level)
				if packing == largestFirst {
					gap = -gap
				}
				s.machines = append(s.machines, ranked{gap, m})
			}
		}
		for s.machines.order(); s.left[g] > 0 && len(s.machines) > 0; {
			m := s.machines.pop().item
			vms := s.roomWithLinks(g, m, level)
			if vms == s.left[g] && packing == largestFirst {
				m = s.tightest(g, m, level)
			}
			if vms > 0 {
				s.put(g, m, vms)
			}
		}
	}
}

// gap is a machine's room below a level, in cores.
func (s *sketch) gap(machine int, level float64) float64 {
	n, added := &s.nodes[machine], &s.added[machine].amounts
	return (level - n.machineStress(added[cores], added[memory])) * float64(n.capacity[cores])
}

func (s *sketch) tightest(group, known int, level float64) int {
	best := ranked{-s.gap(known, level), known}
	for _, other := range s.machines {
		if other.key > best.key && s.roomWithLinks(group, other.item, level) == s.left[group] {
			best = other
		}
	}
	return best.item
}

func (s *sketch) roomWithLinks(group, machine int, level float64) int {
	most := s.room(group, machine, level)
	if most <= 0 || s.linkStress(group, machine, most) <= level+tolerance {
		return most
	}
	// A hose rises and then falls, so if the most does not fit, what fits is on the rising side.
	fitting := 0
	for fitting+1 < most {
		if middle := (fitting + most) / 2; s.linkStress(group, machine, middle) <= level+tolerance {
			fitting = middle
		} else {
			most = middle
		}
	}
	return fitting
}
