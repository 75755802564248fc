package placement

// release stops the VMs that an order named, and then its surplus.
func (d *draft) release(o *order) {
	d.do(o.named)
	for g, surplus := range o.surplus {
		mark := d.mark()
		stopped := map[int]int{}
		for surplus > 0 {
			changes := d.nextToStop(o.tenant, g, surplus)
			for _, c := range changes {
				stopped[c.machine] += c.count
				surplus += c.count
			}
			d.do(changes)
		}
		if d.mark() > mark+1 {
			// Redo the rounds as one, so that the plan names each machine once.
			d.rollBack(mark)
			var merged []change
			for _, s := range o.tenant.shares {
				if s.group == g && stopped[s.machine] < 0 {
					merged = append(merged, change{o.tenant, g, s.machine, stopped[s.machine], running})
				}
			}
			d.do(merged)
		}
	}
}

// nextToStop picks some of a group's surplus: first on drained machines, then
// where stopping a VM relieves the most stress.
func (d *draft) nextToStop(t *tenant, group, surplus int) []change {
	var shares queue
	held := 0
	for i, s := range t.shares {
		if s.group == group {
			shares = append(shares, ranked{-d.relief(t, s), i})
			held += s.total()
		}
	}
	shares.order()
	// Small shrinks go a VM at a time; large ones in strides, to bound the rounds.
	stride := 1 + surplus/32
	each := 1 + stride/(2*len(shares))
	if held == surplus {
		stride, each = surplus, surplus
	}
	var changes []change
	for stride > 0 && len(shares) > 0 {
		s := t.shares[shares.pop().item]
		vms := min(s.total(), each, stride)
		changes = append(changes, change{t, group, s.machine, -vms, running})
		if stride -= vms; d.nodes[s.machine].drained && held > surplus {
			break
		}
	}
	return changes
}

// relief is the highest stress that stopping one VM of a share would lower.
func (d *draft) relief(t *tenant, s share) float64 {
	if d.nodes[s.machine].drained {
		return -uncounted
	}
	stress := d.nodes[s.machine].machineStress(0, 0)
	total, bandwidth := t.below[root].bandwidth, t.groups[s.group].size[link]
	for n := s.machine; n > root; n = d.nodes[n].parent {
		if below := t.below[n].bandwidth; hose(below-bandwidth, total-bandwidth) < hose(below, total) {
			stress = max(stress, d.nodes[n].stress(link, 0))
		}
	}
	return stress
}
