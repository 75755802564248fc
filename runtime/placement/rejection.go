package placement

import "fmt"

// Rejection says why a tenant's request was refused. The tenant keeps what it had.
type Rejection struct {
	Tenant   string   `json:"tenant"`
	Resource Resource `json:"resource"` // what ran short
	Reason   string   `json:"reason"`   // a sentence for the operator
}

// reject refuses an order, none of whose new VMs may be in the draft.
func (d *draft) reject(o *order) {
	resource, reason := d.shortage(o)
	if resource == "" {
		resource, reason = d.likelyShortage(o)
	}
	o.rejection = &Rejection{Tenant: o.tenant.id, Resource: resource, Reason: reason}
	o.tenant.frozen = true
}

// totalShortage finds a resource of which all open machines together have too little.
func (d *draft) totalShortage(demand [link]float64) (resource int, free float64, short bool) {
	top := &d.nodes[root]
	for r, needed := range demand {
		free := float64(top.poolCapacity[r] - top.poolUsed[r])
		if needed > free && (r == cores || d.countsAllMemory) {
			return r, free, true
		}
	}
	return 0, 0, false
}

// shortage names a constraint that is sure to leave too little room, if one does.
func (d *draft) shortage(o *order) (Resource, string) {
	if r, free, short := d.totalShortage(o.machineDemand()); short {
		return resourceNames[r], fmt.Sprintf("not enough %s: it needs %v%s, and machines that are not drained have %v free",
			resourceNames[r], o.demand[r]/unitsPer[r], [link]string{"", " GB"}[r], free/unitsPer[r])
	}
	constraints := []Resource{Cores, Memory, Machines, MaxPerMachine, MaxPerSubtree}
	for _, g := range o.waitingGroups() {
		for i, room := range d.roomUnder(o.tenant, g, root) {
			if room < o.waiting[g] {
				return constraints[i], fmt.Sprintf("%s room for only %d of the %d new VMs of group %d",
					[]string{
						"the free cores of each machine leave", "the free memory of each machine leaves",
						"the machines that are allowed and not drained have", "max_per_machine leaves", "max_per_subtree or max_per_rack leaves",
					}[i], room, o.waiting[g], g)
			}
		}
	}
	if at, found := d.outgrownLink(o); found {
		t := o.tenant
		return Bandwidth, fmt.Sprintf("not enough bandwidth: at its new size, its %d running VMs under %q pass that uplink wherever the new ones go; some must migrate",
			t.below[at].vms, d.nodes[at].id)
	}
	return "", ""
}

// roomUnder counts the VMs of a group that a subtree could take, under one more
// constraint at each position: cores, memory, filters, and the two limits.
func (d *draft) roomUnder(t *tenant, group, subtree int) (room [5]int) {
	n, size := &d.nodes[subtree], t.groups[group].size
	for _, child := range n.children {
		for i, vms := range d.roomUnder(t, group, child) {
			room[i] = min(room[i]+vms, maxTenantVMs)
		}
	}
	if n.capacity[cores] > 0 {
		room[0] = n.slots(amounts{cores: size[cores]}, n.free(cores), 0)
		room[1] = n.slots(size, n.free(cores), n.free(memory))
		if room[1] > 0 && d.accepts(t, subtree) {
			room[2], room[3] = room[1], room[1]
		}
		if t.maxPerMachine > 0 {
			room[3] = min(room[3], max(t.maxPerMachine-t.below[subtree].vms, 0))
		}
		room[4] = room[3]
	}
	if t.limited() {
		room[4] = min(room[4], max(d.limitAt(t, subtree)-t.below[subtree].vms, 0))
	}
	return room
}

// likelyShortage explains an order whose groups each have room on the machines.
func (d *draft) likelyShortage(o *order) (Resource, string) {
	const together = "its groups each have room, but no way was found to fit them all within the "
	s := d.sketch.begin(d, o, root)
	s.ignoreLinks = true
	machines := d.neighbourhood(o.tenant, root, len(d.machines))
	s.pack(machines, 1, largestFirst)
	switch {
	case s.complete() && o.tenant.below[root].bandwidth+int64(o.demand[link]) > 0:
		return Bandwidth, "not enough bandwidth: machines have room, but every placement tried passes a link's capacity"
	case o.tenant.maxPerRack > 0 || len(o.tenant.maxUnder) > 0:
		return MaxPerSubtree, together + "free machines and max_per_subtree or max_per_rack"
	case o.tenant.maxPerMachine > 0:
		return MaxPerMachine, together + "free machines and max_per_machine"
	case d.poolStress(root, [link]float64{memory: o.demand[memory]}) > d.poolStress(root, [link]float64{cores: o.demand[cores]}):
		return Memory, together + "free memory"
	default:
		return Cores, together + "free cores"
	}
}
