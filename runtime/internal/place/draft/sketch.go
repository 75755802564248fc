package draft

import (
	"slices"

	"github.com/tideline/tideline/runtime/internal/place/ledger"
	"github.com/tideline/tideline/runtime/internal/place/queue"
)

// Sketch lays out one order's new VMs inside a subtree without touching the
// books. It only estimates links, so what it draws is weighed before it is used.
type Sketch struct {
	dc          *ledger.DataCenter
	order       *Order
	Scope       int
	groups      []int
	left        []int // for each group
	total       int64 // the tenant's bandwidth once all have started
	ignoreLinks bool
	Overfill    bool // pass machines' capacities, for moves to mend afterwards
	changes     []ledger.Change

	// For each node, what the sketch has put beneath it.
	addedVMs []int
	amounts  ledger.Amounts // of each node in turn
	machines queue.Queue
}

// NewSketch returns the scratch space for layouts in a data center.
func NewSketch(dc *ledger.DataCenter) *Sketch {
	nodes := len(dc.Nodes)
	return &Sketch{dc: dc, addedVMs: make([]int, nodes), amounts: make(ledger.Amounts, nodes*len(dc.Names))}
}

// Added is what the sketch has put beneath a node.
func (s *Sketch) Added(n int) ledger.Amounts { return s.amounts[n*len(s.dc.Names):][:len(s.dc.Names)] }

// Begin clears the sketch, to lay out an order inside the subtree scope.
func (s *Sketch) Begin(o *Order, scope int) *Sketch {
	for _, c := range s.changes {
		for n := c.Machine; n >= 0 && s.addedVMs[n] > 0; n = s.dc.Nodes[n].Parent {
			s.addedVMs[n] = 0
			clear(s.Added(n))
		}
	}
	*s = Sketch{
		dc: s.dc, order: o, Scope: scope, groups: o.WaitingGroups(), left: append(s.left[:0], o.Waiting...),
		total: o.Tenant.Below[ledger.Root].Bandwidth, changes: s.changes[:0],
		addedVMs: s.addedVMs, amounts: s.amounts, machines: s.machines,
	}
	for g, vms := range o.Waiting {
		s.total += int64(vms) * s.size(g)[ledger.Link]
	}
	return s
}

func (s *Sketch) size(group int) ledger.Amounts { return s.order.Tenant.Groups[group].Size }

// Empty reports whether no VM is laid out.
func (s *Sketch) Empty() bool { return len(s.changes) == 0 }

// Complete reports whether all the order's VMs are laid out.
func (s *Sketch) Complete() bool { return s.addedVMs[ledger.Root] == s.order.VMs }

func (s *Sketch) put(group, machine, vms int) {
	s.left[group] -= vms
	s.changes = append(s.changes, s.order.Tenant.Change(group, machine, vms, ledger.Starting))
	for n := machine; n >= 0; n = s.dc.Nodes[n].Parent {
		s.addedVMs[n] += vms
		for r, amount := range s.size(group) {
			s.Added(n)[r] += int64(vms) * amount
		}
	}
}

// Layout returns the changes drawn so far, one for each share.
func (s *Sketch) Layout() []ledger.Change {
	slices.SortFunc(s.changes, func(a, b ledger.Change) int {
		if a.Machine != b.Machine {
			return a.Machine - b.Machine
		}
		return a.Group - b.Group
	})
	merged := s.changes[:0]
	for _, c := range s.changes {
		if last := len(merged) - 1; last >= 0 && merged[last].Machine == c.Machine && merged[last].Group == c.Group {
			merged[last].Count += c.Count
		} else {
			merged = append(merged, c)
		}
	}
	s.changes = merged
	return merged
}

// room is how many VMs of a group a machine can take while its stress stays within level.
func (s *Sketch) room(group, machine int, level float64) int {
	n, added, g := &s.dc.Nodes[machine], s.Added(machine), &s.order.Tenant.Groups[group]
	if !g.Allows(machine) {
		return 0
	}
	kept := (1 - level - ledger.Tolerance) / s.dc.MachineWeight
	vms := s.left[group]
	for r := ledger.Cores; r < len(g.Size); r++ {
		if g.Size[r] == 0 {
			continue
		}
		free := n.Free(r) - added[r]
		if s.Overfill {
			free += n.Used(r)
		} else if level < 1 {
			free -= int64(kept * float64(n.Capacity(r)))
		}
		if free < g.Size[r] {
			return 0
		}
		if free < int64(vms)*g.Size[r] {
			vms = int(free / g.Size[r])
		}
	}
	if t := s.order.Tenant; t.Limited() {
		for up := machine; up >= 0; up = s.dc.Nodes[up].Parent {
			vms = min(vms, s.dc.LimitAt(t, up)-t.Below[up].VMs-s.addedVMs[up])
		}
	}
	return vms
}

// linkStress is the highest stress on a link of the scope that more VMs beneath a node would add to.
func (s *Sketch) linkStress(group, node, vms int) float64 {
	stress, more := float64(ledger.Uncounted), int64(vms)*s.size(group)[ledger.Link]
	for n := node; n > s.Scope; n = s.dc.Nodes[n].Parent {
		stress = max(stress, s.uplinkStress(n, more))
	}
	return stress
}

// uplinkStress is the stress on a node's own link, if more of the tenant's bandwidth beneath it would add to that.
func (s *Sketch) uplinkStress(node int, more int64) float64 {
	if s.ignoreLinks || node <= s.Scope || more == s.total {
		return ledger.Uncounted
	}
	var had, carried int64
	if t := s.order.Tenant; len(t.Shares) > 0 {
		had = t.Below[node].Bandwidth
		carried = ledger.Hose(had, t.Below[ledger.Root].Bandwidth)
	}
	below := had + s.Added(node)[ledger.Link]
	next := ledger.Hose(below+more, s.total)
	if next <= ledger.Hose(below, s.total) {
		return ledger.Uncounted
	}
	return s.dc.Nodes[node].Stress(ledger.Link, next-carried)
}

// stressWith is a machine's own stress with what the sketch has put there, and some more VMs of a group.
func (s *Sketch) stressWith(group, machine, vms int) float64 {
	n, added, size := &s.dc.Nodes[machine], s.Added(machine), s.size(group)
	greatest := float64(ledger.Uncounted)
	for r := ledger.Cores; r < len(size); r++ {
		if stress := n.Stress(r, added[r]+int64(vms)*size[r]); stress > greatest {
			greatest = stress
		}
	}
	return greatest
}

// strain ranks machines for more VMs, least first.
func (s *Sketch) strain(group, machine, vms int) float64 {
	return strainOf(s.stressWith(group, machine, vms), s.linkStress(group, machine, vms))
}

// strainOf lets a machine's own stress break the tie among those behind one busy link.
func strainOf(own, links float64) float64 { return max(own, links) + float64(own/4) }

// rankByStrain queues machines by their strain with one more VM. Neighbours share all links but their own.
func (s *Sketch) rankByStrain(group int, machines []int) {
	s.machines = s.machines[:0]
	rack, shared := ledger.Root, float64(ledger.Uncounted)
	for _, m := range machines {
		if parent := s.dc.Nodes[m].Parent; parent != rack {
			rack, shared = parent, s.linkStress(group, parent, 1)
		}
		links := max(shared, s.uplinkStress(m, s.size(group)[ledger.Link]))
		s.machines = append(s.machines, queue.Entry{Key: strainOf(s.stressWith(group, m, 1), links), Item: m})
	}
	s.machines.Heapify()
}
