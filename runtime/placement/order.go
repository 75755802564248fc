package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// maxRequestVMs bounds the work of one plan.
const maxRequestVMs = 1_000_000

// order is one tenant's part of a request, checked and set against what runs.
type order struct {
	tenant *tenant
	terms  terms // the request's; while they are swapped in, the tenant's former ones

	named   []change // the releases that the request named
	surplus []int    // for each group, further VMs to release
	shrinks bool

	waiting []int // for each group, VMs to start
	vms     int   // their number
	demand  [resources]float64

	rejection *Rejection
}

func (o *order) swapTerms() { o.tenant.terms, o.terms = o.terms, o.tenant.terms }

func (o *order) rejectedButChanged() bool {
	return o.rejection != nil && (o.shrinks || slices.ContainsFunc(o.tenant.shares, func(s share) bool { return s.vms[migrated] > 0 }))
}

// machineDemand is the cores and memory of the waiting VMs.
func (o *order) machineDemand() [link]float64 { return [link]float64(o.demand[:link]) }

// waitingGroups lists the groups that have VMs to start, those with the largest VMs first.
func (o *order) waitingGroups() []int {
	var groups []int
	for g, vms := range o.waiting {
		if vms > 0 {
			groups = append(groups, g)
		}
	}
	slices.SortStableFunc(groups, func(a, b int) int {
		first, second := o.tenant.groups[a].size, o.tenant.groups[b].size
		return cmp.Or(cmp.Compare(second[cores], first[cores]), cmp.Compare(second[memory], first[memory]))
	})
	return groups
}

func (dc *DataCenter) ordersOf(tenants []Tenant) ([]*order, error) {
	orders := make([]*order, len(tenants))
	seen := make(map[string]bool, len(tenants))
	vms := 0
	for i, given := range tenants {
		o, err := dc.orderOf(given)
		if err == nil && seen[given.ID] {
			err = errRepeatedID
		}
		if err != nil {
			return nil, fmt.Errorf("tenant %q: %w", given.ID, err)
		}
		if vms += o.vms; vms > maxRequestVMs {
			return nil, fmt.Errorf("the request starts more than %d VMs: split it", maxRequestVMs)
		}
		orders[i], seen[given.ID] = o, true
	}
	return orders, nil
}

func (dc *DataCenter) orderOf(given Tenant) (*order, error) {
	terms, err := dc.termsOf(given)
	if err != nil {
		return nil, err
	}
	t := dc.tenants[given.ID]
	if t == nil {
		t = newTenant(given.ID)
	}
	if len(terms.groups) < len(t.groups) {
		terms.groups = append(terms.groups, t.groups[len(terms.groups):]...)
	}
	o := &order{tenant: t, terms: terms, surplus: make([]int, len(terms.groups)), waiting: make([]int, len(terms.groups))}
	for _, s := range t.shares {
		o.surplus[s.group] += s.total()
	}
	wanted := 0
	for g, group := range given.Groups {
		if group.VMs < 0 {
			return nil, fmt.Errorf("vms is %d, want 0 or more", group.VMs)
		}
		if group.VMs > maxTenantVMs-wanted {
			return nil, errTooManyVMs
		}
		wanted += group.VMs
		if err := dc.resize(o, g, group); err != nil {
			return nil, err
		}
	}
	o.shrinks = len(o.named) > 0 || slices.ContainsFunc(o.surplus, func(vms int) bool { return vms > 0 })
	return o, nil
}

// resize sets what a group stops and starts. Its surplus holds its running VMs on entry.
func (dc *DataCenter) resize(o *order, g int, group Group) error {
	t, size, kept := o.tenant, o.terms.groups[g].size, o.surplus[g]
	if kept > 0 && size != t.groups[g].size {
		return fmt.Errorf("group %d has running VMs of another size: put the new size in a new group", g)
	}
	if len(group.Placement) > 0 && !dc.runsAt(t, g, group.Placement) {
		return fmt.Errorf("group %d does not run where its placement says: leave that out, or adopt the tenant first", g)
	}
	named, err := dc.changesAt(t, g, group.Release, -1)
	if err != nil {
		return fmt.Errorf("release: %w", err)
	}
	for _, c := range named {
		if i, found := t.find(c.machine, g); !found || t.shares[i].total() < -c.count {
			return fmt.Errorf("release: fewer than %d of its VMs run on %q", -c.count, dc.nodes[c.machine].id)
		}
		kept += c.count
	}
	o.named = append(o.named, named...)
	o.surplus[g], o.waiting[g] = max(kept-group.VMs, 0), max(group.VMs-kept, 0)
	o.vms += o.waiting[g]
	for r := range o.demand {
		o.demand[r] += float64(int64(o.waiting[g]) * size[r])
	}
	return nil
}

func (dc *DataCenter) runsAt(t *tenant, group int, claimed map[string]int) bool {
	difference := maps.Clone(claimed)
	for _, s := range t.shares {
		if s.group == group {
			difference[dc.nodes[s.machine].id] -= s.total()
		}
	}
	for _, vms := range difference {
		if vms != 0 {
			return false
		}
	}
	return true
}
