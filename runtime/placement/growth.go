package placement

import "slices"

// A hose is the lesser side of a link. So an uplink that is too narrow for a tenant's
// running VMs beneath it holds only while nearly all the tenant's others are beneath it too.

// narrowLinks lists such uplinks, the lowest first.
func (d *draft) narrowLinks(t *tenant) (narrow []int) {
	for at, below := range t.below {
		if at != root && below.bandwidth > d.linkRoom(t, at) {
			narrow = append(narrow, at)
		}
	}
	slices.Sort(narrow)
	slices.Reverse(narrow)
	return narrow
}

// linkRoom is the most that a tenant may put on an uplink.
func (d *draft) linkRoom(t *tenant, at int) int64 {
	return d.nodes[at].free(link) + hose(t.below[at].bandwidth, t.below[root].bandwidth)
}

// proposeHomeward offers to fill the subtrees beneath the narrow links, and to put only the rest elsewhere.
func (s *searcher) proposeHomeward(o *order) {
	narrow := s.narrowLinks(o.tenant)
	if len(narrow) == 0 {
		return
	}
	machines := s.neighbourhood(o.tenant, root, len(s.machines))
	for _, spreads := range [...]bool{true, false} {
		sketch := s.sketch.begin(s.draft, o, root)
		for _, at := range narrow {
			sketch.scope = at
			sketch.pack(s.neighbourhood(o.tenant, at, s.nodes[at].machines), 1, largestFirst)
		}
		if sketch.scope = root; spreads {
			sketch.spread(machines)
		} else {
			sketch.pack(machines, 1, largestFirst)
		}
		s.offerSketch()
	}
}

// outgrownLink finds a narrow link that is sure to be passed, since too few of the new VMs have room beneath it.
func (d *draft) outgrownLink(o *order) (at int, found bool) {
	t := o.tenant
	for _, at := range d.narrowLinks(t) {
		outside := t.below[root].bandwidth - t.below[at].bandwidth
		for _, g := range o.waitingGroups() {
			room := d.roomUnder(t, g, at)
			outside += int64(max(o.waiting[g]-room[len(room)-1], 0)) * t.groups[g].size[link]
		}
		if outside > d.linkRoom(t, at) {
			return at, true
		}
	}
	return 0, false
}
