package placement

import "slices"

// draft is a plan in the making. It works on the data center itself and keeps a
// journal to undo it, so a plan costs what it touches and not a copy of the tree.
type draft struct {
	*DataCenter
	allow   func(tenant, machine string) bool
	budget  int // migrations left
	random  random
	journal [][]change
}

// mark is a point in the journal to roll back to.
func (d *draft) mark() int { return len(d.journal) }

func (d *draft) do(changes []change) {
	if len(changes) == 0 {
		return
	}
	d.commit(changes)
	d.journal = append(d.journal, slices.Clone(changes))
	if isMigration(changes) {
		d.budget--
	}
}

func (d *draft) rollBack(mark int) {
	for i := len(d.journal) - 1; i >= mark; i-- {
		d.commit(inverse(d.journal[i]))
		if isMigration(d.journal[i]) {
			d.budget++
		}
	}
	d.journal = d.journal[:mark]
}

func inverse(changes []change) []change {
	undo := slices.Clone(changes)
	slices.Reverse(undo)
	for i := range undo {
		undo[i].count = -undo[i].count
	}
	return undo
}

func isMigration(changes []change) bool { return len(changes) == 2 && changes[1].stage == migrated }

// accepts reports whether a machine is open to a tenant, leaving aside whether it has room.
func (d *draft) accepts(t *tenant, machine int) bool {
	n := &d.nodes[machine]
	return n.open() && (d.allow == nil || d.allow(t.id, n.id))
}

// start adds VMs to a machine if every capacity, limit and filter lets it.
func (d *draft) start(t *tenant, group, machine, vms int) bool {
	n := &d.nodes[machine]
	if vms <= 0 || n.slots(t.groups[group].size, n.free(cores), n.free(memory)) < vms ||
		d.allowance(t, machine, nowhere) < vms || !d.accepts(t, machine) {
		return false
	}
	changes := []change{{t, group, machine, vms, starting}}
	if !d.fits(changes) {
		return false
	}
	d.do(changes)
	return true
}

// migrate carries out pairs of a removal and an addition one VM at a time, in
// any order that fits at every point. If there is none, it changes nothing.
func (d *draft) migrate(pairs []change) bool {
	mark, left := d.mark(), slices.Clone(pairs)
	for progress := true; progress; {
		progress = false
		for i := 0; i < len(left); i += 2 {
			from, to := left[i], left[i+1]
			from.count, to.count = -1, 1
			step := []change{from, to}
			if left[i+1].count > 0 && d.allowance(to.tenant, to.machine, from.machine) > 0 && d.fits(step) {
				d.do(step)
				left[i+1].count--
				progress = true
			}
		}
	}
	if slices.ContainsFunc(left, func(c change) bool { return c.count > 0 }) {
		d.rollBack(mark)
		return false
	}
	return true
}

// startingVMs lists where the draft has put the tenant's new VMs.
func (t *tenant) startingVMs() []change {
	var changes []change
	for _, s := range t.shares {
		if s.vms[starting] > 0 {
			changes = append(changes, change{t, s.group, s.machine, s.vms[starting], starting})
		}
	}
	return changes
}
