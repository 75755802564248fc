package placement

import (
	"slices"
	"strings"
)

// change adds VMs of one group to a machine or, with a negative count, removes them.
type change struct {
	tenant                *tenant
	group, machine, count int
	stage                 stage
}

func (c change) size() amounts { return c.tenant.groups[c.group].size }

// hose is what a tenant puts on a link. It never falls when a VM is added, so
// any part of a placement that fits fits too.
func hose(below, total int64) int64 { return min(below, total-below) }

// effect is what some changes would do to the nodes that they touch.
type effect struct {
	touched   []int
	isTouched []bool
	delta     []amounts
	// For one tenant at a time: the links to recount, and the bandwidth gained below each.
	path   []int
	onPath []bool
	gained []int64
}

func newEffect(nodes int) effect {
	return effect{
		isTouched: make([]bool, nodes), delta: make([]amounts, nodes),
		onPath: make([]bool, nodes), gained: make([]int64, nodes),
	}
}

func (e *effect) add(n, resource int, amount int64) {
	if !e.isTouched[n] {
		e.isTouched[n] = true
		e.touched = append(e.touched, n)
	}
	e.delta[n][resource] += amount
}

func (e *effect) visit(n int) {
	if !e.onPath[n] {
		e.onPath[n] = true
		e.path = append(e.path, n)
	}
}

// weigh sets dc.effect to what the changes would do. Each tenant's changes must be adjacent.
func (dc *DataCenter) weigh(changes []change) {
	e := &dc.effect
	for _, n := range e.touched {
		e.isTouched[n], e.delta[n] = false, amounts{}
	}
	e.touched = e.touched[:0]
	var growth int64
	for i, c := range changes {
		size, count := c.size(), int64(c.count)
		e.add(c.machine, cores, count*size[cores])
		if dc.nodes[c.machine].capacity[memory] > 0 {
			e.add(c.machine, memory, count*size[memory])
		}
		growth += count * size[link]
		for n := c.machine; n > root; n = dc.nodes[n].parent {
			e.visit(n)
			e.gained[n] += count * size[link]
		}
		if i+1 == len(changes) || changes[i+1].tenant != c.tenant {
			dc.weighLinks(c.tenant, growth)
			growth = 0
		}
	}
}

func (dc *DataCenter) weighLinks(t *tenant, growth int64) {
	e := &dc.effect
	if growth != 0 {
		// A new total changes the far side of every link that the tenant uses.
		for _, s := range t.shares {
			for n := s.machine; n > root && !e.onPath[n]; n = dc.nodes[n].parent {
				e.visit(n)
			}
		}
	}
	total := t.below[root].bandwidth
	for _, n := range e.path {
		if e.gained[n] != 0 || growth != 0 {
			below := t.below[n].bandwidth
			if delta := hose(below+e.gained[n], total+growth) - hose(below, total); delta != 0 {
				e.add(n, link, delta)
			}
		}
		e.onPath[n], e.gained[n] = false, 0
	}
	e.path = e.path[:0]
}

// excess finds a resource that the weighed changes would push past its capacity.
func (dc *DataCenter) excess() (at, resource int, found bool) {
	for _, n := range dc.effect.touched {
		for r, delta := range dc.effect.delta[n] {
			if delta > 0 && delta > dc.nodes[n].free(r) {
				return n, r, true
			}
		}
	}
	return 0, 0, false
}

// fits weighs the changes and reports whether they keep within every capacity.
func (dc *DataCenter) fits(changes []change) bool {
	dc.weigh(changes)
	_, _, over := dc.excess()
	return !over
}

// commit makes the changes, without asking whether they fit.
func (dc *DataCenter) commit(changes []change) {
	dc.weigh(changes)
	for _, at := range dc.effect.touched {
		n, delta := &dc.nodes[at], dc.effect.delta[at]
		for r := range delta {
			if n.free(r) < 0 {
				dc.overloaded--
			}
			if n.used[r] += delta[r]; n.free(r) < 0 {
				dc.overloaded++
			}
		}
		if n.open() {
			for up := at; up >= 0; up = dc.nodes[up].parent {
				dc.nodes[up].poolUsed[cores] += delta[cores]
				dc.nodes[up].poolUsed[memory] += delta[memory]
			}
		}
		dc.heat.update(at, n)
	}
	for _, c := range changes {
		dc.record(c)
	}
}

// record keeps the tenant's side of the books, and the machine's list of residents.
func (dc *DataCenter) record(c change) {
	t := c.tenant
	i, found := t.find(c.machine, c.group)
	if !found {
		t.shares = slices.Insert(t.shares, i, share{machine: c.machine, group: c.group})
	}
	if t.shares[i].vms[c.stage] += c.count; t.shares[i].total() == 0 {
		t.shares = slices.Delete(t.shares, i, i+1)
	}
	for n := c.machine; n >= 0; n = dc.nodes[n].parent {
		below := t.below[n]
		below.vms += c.count
		below.bandwidth += int64(c.count) * c.size()[link]
		if below.vms == 0 {
			delete(t.below, n)
		} else {
			t.below[n] = below
		}
	}
	m := &dc.nodes[c.machine]
	i, listed := slices.BinarySearchFunc(m.residents, t, func(a, b *tenant) int { return strings.Compare(a.id, b.id) })
	if present := t.below[c.machine].vms > 0; present && !listed {
		m.residents = slices.Insert(m.residents, i, t)
	} else if listed && !present {
		m.residents = slices.Delete(m.residents, i, i+1)
	}
}

// slots is how many VMs of a size fit into the given cores and memory of a machine.
func (n *node) slots(size amounts, freeCores, freeMemory int64) int {
	fit := freeCores / size[cores]
	if size[memory] > 0 && n.capacity[memory] > 0 {
		fit = min(fit, freeMemory/size[memory])
	}
	return int(min(max(fit, 0), maxTenantVMs))
}
