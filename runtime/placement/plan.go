package placement

import (
	"errors"
	"fmt"
	"slices"
)

// Request asks for tenants to have certain sizes. With no tenants and some
// migrations, it asks only for more elasticity.
type Request struct {
	// Tenants arrive, grow, shrink or leave. When not all fit, earlier ones come
	// first. Tenants that are not named keep their size.
	Tenants []Tenant
	// Migrations is the most Moves that the plan may have, of any tenant's VMs.
	Migrations int
	// Allow, if set, says whether a VM of the tenant may be started on or moved
	// to the machine. It must not use the data center.
	Allow func(tenant, machine string) bool
	// Seed varies the search.
	Seed uint64
}

// Plan answers a request. Carry it out in order: Stop, then Moves one by one,
// then Start. No capacity is passed at any point on the way.
type Plan struct {
	Stop     []Batch
	Moves    []Move
	Start    []Batch
	Rejected []Rejection
	// Elasticity and Bottleneck are those of the data center after the plan.
	Elasticity float64
	Bottleneck Bottleneck

	dc      *DataCenter
	version uint64
	orders  []*order
	changes [][]change
}

// Batch is some VMs of one group on one machine.
type Batch struct {
	Tenant  string `json:"tenant"`
	Group   int    `json:"group"`
	Machine string `json:"machine"`
	VMs     int    `json:"vms"`
}

// Move migrates one running VM.
type Move struct {
	Tenant string `json:"tenant"`
	Group  int    `json:"group"`
	From   string `json:"from"`
	To     string `json:"to"`
}

// Method chooses machines. It is a [*Policy], [Greedy], [MFIP] or a [Rule].
type Method interface {
	// admit starts each order's waiting VMs, all or none, and rejects the orders that get none.
	admit(d *draft, orders []*order)
	// improve rearranges the draft to raise its elasticity.
	improve(d *draft)
}

// ErrStale is returned for a plan made before the data center last changed.
var ErrStale = errors.New("the data center has changed since the plan was made")

// Plan works out how to meet a request, and changes nothing. A tenant that does
// not fit is no error: it is listed in the plan's Rejected.
func (dc *DataCenter) Plan(method Method, request Request) (*Plan, error) {
	if policy, isPolicy := method.(*Policy); method == nil || isPolicy && policy == nil {
		return nil, errors.New("a plan needs a method")
	}
	if request.Migrations < 0 {
		return nil, fmt.Errorf("the migration budget is %d, want 0 or more", request.Migrations)
	}
	orders, err := dc.ordersOf(request.Tenants)
	if err != nil {
		return nil, err
	}
	d := &draft{DataCenter: dc, allow: request.Allow, budget: request.Migrations, random: random(request.Seed)}
	for _, o := range orders {
		o.swapTerms()
	}
	// Deferred, so that a panic in the caller's filter or rule leaves nothing behind.
	defer func() {
		d.rollBack(0)
		for _, o := range orders {
			o.swapTerms()
			o.tenant.frozen = false
		}
	}()
	for !d.serve(method, orders) {
		d.rollBack(0)
	}
	method.improve(d)
	return d.plan(orders), nil
}

// serve releases and then admits. It fails if a tenant was rejected after the draft
// had stopped or moved some of its VMs: that tenant keeps all it had, so the rest start over.
func (d *draft) serve(method Method, orders []*order) bool {
	var growing []*order
	for _, o := range orders {
		if o.rejection == nil {
			d.release(o)
			if o.vms > 0 {
				growing = append(growing, o)
			}
		}
	}
	method.admit(d, growing)
	if !slices.ContainsFunc(growing, (*order).rejectedButChanged) {
		return true
	}
	for _, o := range growing {
		if !o.rejectedButChanged() {
			o.rejection, o.tenant.frozen = nil, false
		}
	}
	return false
}

func (d *draft) plan(orders []*order) *Plan {
	p := &Plan{Elasticity: d.Elasticity(), Bottleneck: d.Bottleneck(), dc: d.DataCenter, version: d.version}
	for _, changes := range d.journal {
		switch first := changes[0]; {
		case isMigration(changes):
			to := changes[1]
			to.stage = running
			p.changes = append(p.changes, []change{first, to})
			p.Moves = append(p.Moves, Move{first.tenant.id, first.group, d.nodes[first.machine].id, d.nodes[to.machine].id})
		case first.stage == running:
			p.changes = append(p.changes, changes)
			for _, c := range changes {
				p.Stop = append(p.Stop, Batch{c.tenant.id, c.group, d.nodes[c.machine].id, -c.count})
			}
		}
	}
	for _, o := range orders {
		if o.rejection != nil {
			p.Rejected = append(p.Rejected, *o.rejection)
			continue
		}
		starts := o.tenant.startingVMs()
		for i, c := range starts {
			starts[i].stage = running
			p.Start = append(p.Start, Batch{c.tenant.id, c.group, d.nodes[c.machine].id, c.count})
		}
		p.changes = append(p.changes, starts)
		p.orders = append(p.orders, o)
	}
	return p
}

// Apply records a plan as carried out. Edits to the plan's fields have no effect.
func (dc *DataCenter) Apply(plan *Plan) error {
	if plan == nil || plan.dc != dc {
		return errors.New("the plan was not made by this data center")
	}
	if plan.version != dc.version {
		return ErrStale
	}
	dc.version++
	for _, o := range plan.orders {
		o.swapTerms()
	}
	for _, changes := range plan.changes {
		dc.commit(changes)
	}
	for _, o := range plan.orders {
		if t := o.tenant; len(t.shares) > 0 {
			dc.tenants[t.id] = t
		} else {
			delete(dc.tenants, t.id)
		}
	}
	return nil
}
