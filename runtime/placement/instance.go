package placement

import "fmt"

// Instance is a whole problem in one document: a tree, what runs on it (each
// group's Placement) and what is wanted (its VMs).
type Instance struct {
	Nodes   []Node   `json:"nodes"`
	Tenants []Tenant `json:"tenants,omitempty"`
	Weights Weights  `json:"weights"`
}

// Answer is where an instance's VMs run once a plan is carried out, and that plan.
type Answer struct {
	// Placement counts VMs by tenant and machine.
	Placement map[string]map[string]int `json:"placement"`
	// Groups splits those counts by group, for each tenant that has several.
	Groups     map[string][]map[string]int `json:"groups,omitempty"`
	Elasticity float64                     `json:"elasticity"`
	Bottleneck Bottleneck                  `json:"bottleneck"`
	Stop       []Batch                     `json:"stop"`
	Moves      []Move                      `json:"moves"`
	Start      []Batch                     `json:"start"`
	Rejected   []Rejection                 `json:"rejected"`
}

// DataCenter returns the instance's tree with what already runs on it.
func (in *Instance) DataCenter() (*DataCenter, error) {
	dc, err := NewDataCenter(in.Nodes, in.Weights)
	if err != nil {
		return nil, err
	}
	for _, tenant := range in.Tenants {
		if err := dc.Adopt(tenant); err != nil {
			return nil, err
		}
	}
	return dc, nil
}

// Solve gives every tenant the size that it wants, if it fits, with at most so many migrations.
func (in *Instance) Solve(method Method, migrations int) (*Answer, error) {
	dc, err := in.DataCenter()
	if err != nil {
		return nil, err
	}
	plan, err := dc.Plan(method, Request{Tenants: in.Tenants, Migrations: migrations})
	if err != nil {
		return nil, err
	}
	if err := dc.Apply(plan); err != nil {
		return nil, fmt.Errorf("applying the plan: %w", err)
	}
	answer := &Answer{
		Placement: map[string]map[string]int{}, Groups: map[string][]map[string]int{},
		Elasticity: plan.Elasticity, Bottleneck: plan.Bottleneck,
		// Empty lists, not null, in JSON.
		Stop: append([]Batch{}, plan.Stop...), Moves: append([]Move{}, plan.Moves...),
		Start: append([]Batch{}, plan.Start...), Rejected: append([]Rejection{}, plan.Rejected...),
	}
	for _, id := range dc.Tenants() {
		tenant, _ := dc.Tenant(id)
		answer.Placement[id] = map[string]int{}
		for _, group := range tenant.Groups {
			for machine, vms := range group.Placement {
				answer.Placement[id][machine] += vms
			}
			if len(tenant.Groups) > 1 {
				answer.Groups[id] = append(answer.Groups[id], group.Placement)
			}
		}
	}
	return answer, nil
}
