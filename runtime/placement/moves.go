package placement

import "slices"

// How widely one step looks. Larger lists are sampled.
const (
	sourcesPerSpot   = 4
	ownDestinations  = 4
	coolDestinations = 3
	longestWalk      = 1024 // nodes
)

// moving says which VMs a search moves, and how far it may stress a resource on the way.
type moving struct {
	from, to stage
	ceiling  float64
}

func (m moving) movable(t *tenant, s share) int {
	if m.from == running && (t.frozen || t.groups[s.group].pinned) {
		return 0
	}
	return s.vms[m.from]
}

// appendPair appends the removal and the addition that move some VMs of a share.
func (m moving) appendPair(pairs []change, t *tenant, s share, to, vms int) []change {
	return append(pairs, change{t, s.group, s.machine, -vms, m.from}, change{t, s.group, to, vms, m.to})
}

// source is a share whose VMs might move, and the subtrees that they must enter and leave.
type source struct {
	tenant *tenant
	share
	into, outOf int
}

// proposeMoves offers moves that relieve the bottleneck or another hot resource.
func (s *searcher) proposeMoves(m moving) {
	at, resource := s.hottest()
	if s.PaperMoves {
		s.proposePaperMoves(m, at)
		return
	}
	sources := s.sourcesAt(m, at, resource)
	if len(sources) == 0 {
		return
	}
	if other, r := s.drawHot(2, &s.random); other != at {
		sources = append(sources, s.sourcesAt(m, other, r)...)
	}
	var machines []int
	for _, from := range sources {
		if machines == nil || s.allow != nil {
			machines = s.neighbourhood(from.tenant, root, reach)
		}
		for _, to := range s.destinations(from, machines) {
			s.proposeBetween(m, from, to)
		}
	}
}

// sourcesAt samples the shares whose moving could relieve a resource.
func (s *searcher) sourcesAt(m moving, at, resource int) []source {
	var sources []source
	size := s.nodes[at].end - at
	// A walk from a random machine, which goes on only while it has found too little.
	for i, first := 0, s.random.below(size); i < min(size, longestWalk) && len(sources) < 2*sourcesPerSpot; i++ {
		machine := at + (first+i)%size
		for _, t := range s.nodes[machine].residents {
			below, total := t.below[at].bandwidth, t.below[root].bandwidth
			if resource == link && hose(below, total) == 0 {
				continue
			}
			if resource == link && 2*below > total {
				// Most of the tenant is below the link, so the way to relieve it is to fetch the rest.
				if outside := s.drawOutside(t, at); m.movable(t, outside) > 0 {
					sources = append(sources, source{t, outside, at, outside.machine})
				}
			}
			for _, share := range t.sharesIn(machine, machine+1) {
				if m.movable(t, share) > 0 {
					sources = append(sources, source{t, share, root, at})
				}
			}
		}
	}
	return sample(sources, sourcesPerSpot, &s.random)
}

func (s *searcher) drawOutside(t *tenant, subtree int) share {
	before, after := t.sharesIn(root, subtree), t.sharesIn(s.nodes[subtree].end, len(s.nodes))
	i := s.random.below(len(before) + len(after))
	if i < len(before) {
		return before[i]
	}
	return after[i-len(before)]
}

// sample shuffles up to n items to the front, and returns them.
func sample[T any](items []T, n int, random *random) []T {
	if len(items) <= n {
		return items
	}
	for i := range n {
		j := i + random.below(len(items)-i)
		items[i], items[j] = items[j], items[i]
	}
	return items[:n]
}

// destinations lists machines for a source: the tenant's own, where a VM adds
// least traffic, the coolest ones, and one by chance.
func (s *searcher) destinations(from source, machines []int) []int {
	t := from.tenant
	eligible := func(m int) bool { return s.contains(from.into, m) && !s.contains(from.outOf, m) }
	var found []int
	add := func(m int) {
		if eligible(m) && !slices.Contains(found, m) && s.accepts(t, m) {
			found = append(found, m)
		}
	}
	own := t.sharesIn(from.into, s.nodes[from.into].end)
	largest := slices.MaxFunc(own, func(a, b share) int { return a.total() - b.total() })
	add(largest.machine)
	for i, first := 0, s.random.below(len(own)); i < len(own) && len(found) < ownDestinations; i++ {
		add(own[(first+i)%len(own)].machine)
	}
	if from.into != root {
		machines = s.neighbourhood(t, from.into, block)
	}
	for _, vms := range slices.Compact([]int{1, from.total()}) {
		for _, m := range s.coolest(from, vms, machines, coolDestinations) {
			add(m)
		}
	}
	// Beside the largest share, a VM crosses no link that the tenant does not use already.
	if rack := s.nodes[largest.machine].parent; rack > root && s.nodes[rack].machines <= block {
		for _, m := range s.coolest(from, 1, s.neighbourhood(t, rack, block), 1) {
			add(m)
		}
	}
	if len(machines) > 0 {
		add(machines[s.random.below(len(machines))])
	}
	return found
}

// coolest returns the n machines that some of a source's VMs would stress least.
func (s *searcher) coolest(from source, vms int, machines []int, n int) []int {
	size := from.tenant.groups[from.group].size
	for r := range size {
		size[r] *= int64(vms)
	}
	traffic := hose(size[link], from.tenant.below[root].bandwidth)
	best := make([]ranked, 0, n+1)
	for _, m := range machines {
		entry := ranked{max(s.nodes[m].machineStress(size[cores], size[memory]), s.nodes[m].stress(link, traffic)), m}
		if len(best) == n && !entry.before(best[n-1]) || s.contains(from.outOf, m) ||
			s.allowance(from.tenant, m, from.machine) < vms {
			continue
		}
		i := len(best)
		for i > 0 && entry.before(best[i-1]) {
			i--
		}
		best = slices.Insert(best, i, entry)[:min(len(best)+1, n)]
	}
	coolest := make([]int, len(best))
	for i, entry := range best {
		coolest[i] = entry.item
	}
	return coolest
}

// proposeBetween offers to move one VM of a source or all, alone or in exchange for another tenant's.
func (s *searcher) proposeBetween(m moving, from source, to int) {
	other, partner := s.drawResident(to)
	for _, vms := range slices.Compact([]int{1, m.movable(from.tenant, from.share)}) {
		pairs := m.appendPair(make([]change, 0, 4), from.tenant, from.share, to, vms)
		s.offerMoves(m, pairs)
		if other == nil || other == from.tenant || m.movable(other, partner) == 0 || !s.accepts(other, from.machine) {
			continue
		}
		back := m.movable(other, partner)
		if vms == 1 && from.total() > 1 {
			back = 1
		}
		s.offerMoves(m, m.appendPair(pairs, other, partner, from.machine, back))
	}
}

func (s *searcher) drawResident(machine int) (*tenant, share) {
	residents := s.nodes[machine].residents
	if len(residents) == 0 {
		return nil, share{}
	}
	t := residents[s.random.below(len(residents))]
	shares := t.sharesIn(machine, machine+1)
	return t, shares[s.random.below(len(shares))]
}

// offerMoves offers pairs of a removal and an addition, if every mask lets them.
func (s *searcher) offerMoves(m moving, pairs []change) {
	migrations := 0
	for i := 0; i < len(pairs); i += 2 {
		from, to := pairs[i], pairs[i+1]
		if s.allowance(to.tenant, to.machine, from.machine) < to.count || s.undoesRecent(to) {
			return
		}
		if m.from == running {
			migrations += to.count
		}
	}
	if migrations > s.budget || !s.fits(pairs) {
		return
	}
	if machines, links := s.raised(); max(machines, links) <= m.ceiling+tolerance {
		s.offer(pairs, migrations)
	}
}

// proposePaperMoves offers to move the VM of the paper's Algorithm 4 to the
// machines of its Algorithm 3, which are those not at or under the bottleneck.
func (s *searcher) proposePaperMoves(m moving, at int) {
	from, found := s.paperSource(m, at)
	if !found {
		return
	}
	for _, to := range s.neighbourhood(from.tenant, root, reach) {
		if !s.contains(from.outOf, to) {
			s.offerMoves(m, m.appendPair(nil, from.tenant, from.share, to, 1))
		}
	}
}

// paperSource is Algorithm 4: on the most stressed machine of the bottleneck,
// the VM whose tenant has the most traffic on that machine's link.
func (s *searcher) paperSource(m moving, bottleneck int) (from source, found bool) {
	var stress float64
	var traffic int64
	for machine := bottleneck; machine < s.nodes[bottleneck].end; machine++ {
		own := s.nodes[machine].machineStress(0, 0)
		if found && own <= stress {
			continue
		}
		for _, t := range s.nodes[machine].residents {
			demand := hose(t.below[machine].bandwidth, t.below[root].bandwidth)
			for _, share := range t.sharesIn(machine, machine+1) {
				if m.movable(t, share) > 0 && (!found || from.machine != machine || demand > traffic) {
					from, found, stress, traffic = source{t, share, root, bottleneck}, true, own, demand
				}
			}
		}
	}
	return from, found
}
