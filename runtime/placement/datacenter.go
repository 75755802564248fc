package placement

import (
	"fmt"
	"slices"
)

// Resource names something that can run short.
type Resource string

// The resources of a data center, and the constraints that can also leave a tenant without room.
const (
	Cores         Resource = "cores"
	Memory        Resource = "memory"
	Bandwidth     Resource = "bandwidth"
	MaxPerMachine Resource = "max_per_machine"
	MaxPerSubtree Resource = "max_per_subtree" // a tenant's MaxPerRack too
	Machines      Resource = "machines"        // drained, or refused by the request's filter
)

// Bottleneck is the resource that sets the elasticity. Bandwidth means the node's uplink.
type Bottleneck struct {
	Node     string   `json:"node"`
	Resource Resource `json:"resource"`
}

// DataCenter is a tree of machines and the tenants that run on it.
// It is not safe for concurrent use, not even by two calls to Plan.
type DataCenter struct {
	nodes    []node
	index    map[string]int
	machines []int // those with cores, in the caller's order
	tenants  map[string]*tenant
	// countsAllMemory is whether every machine states its memory.
	countsAllMemory bool
	// weights are scaled so that the lesser is 1; fullScale is what that one was.
	weights    [resources]float64
	fullScale  float64
	heat       heatTree
	overloaded int    // resources past their capacity, which only a draft may have
	version    uint64 // tells a stale plan

	effect effect
	sketch sketch
}

// NewDataCenter returns an empty data center.
func NewDataCenter(nodes []Node, weights Weights) (*DataCenter, error) {
	dc := &DataCenter{tenants: map[string]*tenant{}}
	if err := dc.buildTree(nodes); err != nil {
		return nil, err
	}
	for r, weight := range [resources]float64{weights.Machine, weights.Machine, weights.Link} {
		if weight == 0 {
			weight = 1
		}
		if !(weight >= 1/maxWeight && weight <= maxWeight) {
			return nil, fmt.Errorf("a weight is %v, want a number from %v to %v", weight, 1/maxWeight, maxWeight)
		}
		dc.weights[r] = weight
	}
	dc.fullScale = min(dc.weights[cores], dc.weights[link])
	for r := range dc.weights {
		dc.weights[r] /= dc.fullScale
		for i := range dc.nodes {
			if n := &dc.nodes[i]; n.capacity[r] > 0 {
				n.slope[r] = dc.weights[r] / float64(n.capacity[r])
			}
		}
	}
	dc.countsAllMemory = !slices.ContainsFunc(dc.machines, func(m int) bool { return dc.nodes[m].capacity[memory] == 0 })
	dc.heat = newHeatTree(dc.nodes)
	dc.effect = newEffect(len(dc.nodes))
	dc.sketch = sketch{added: make([]addition, len(dc.nodes))}
	return dc, nil
}

// Elasticity is the least weighted free share of any machine's resource or any link.
func (dc *DataCenter) Elasticity() float64 {
	at, r := dc.hottest()
	n := &dc.nodes[at]
	return dc.fullScale * dc.weights[r] * (float64(n.free(r)) / float64(n.capacity[r]))
}

// Bottleneck says where the least free share is.
func (dc *DataCenter) Bottleneck() Bottleneck {
	at, r := dc.hottest()
	return Bottleneck{Node: dc.nodes[at].id, Resource: resourceNames[r]}
}

// Usage is one node's capacity and how much of it is taken, in cores, GB and Gbps.
type Usage struct {
	ID string
	// Nodes are numbered depth first from the root, 0, whose Parent is -1.
	// A node's subtree runs from its own number up to End, exclusive.
	Parent, End            int
	Cores, UsedCores       float64
	MemoryGB, UsedMemoryGB float64
	Uplink, UsedUplink     float64
}

// NodeCount is the number of switches and machines.
func (dc *DataCenter) NodeCount() int { return len(dc.nodes) }

// Usage describes the node with a number from 0 up to NodeCount, exclusive.
func (dc *DataCenter) Usage(number int) Usage {
	n := &dc.nodes[number]
	return Usage{
		ID: n.id, Parent: n.parent, End: n.end,
		Cores: float64(n.capacity[cores]) / unitsPer[cores], UsedCores: float64(n.used[cores]) / unitsPer[cores],
		MemoryGB: float64(n.capacity[memory]) / unitsPer[memory], UsedMemoryGB: float64(n.used[memory]) / unitsPer[memory],
		Uplink: float64(n.capacity[link]) / unitsPer[link], UsedUplink: float64(n.used[link]) / unitsPer[link],
	}
}

// SetDrained closes a machine to new and migrating VMs, or opens it again.
// What runs there stays, and is the first to go when its tenant shrinks.
func (dc *DataCenter) SetDrained(machine string, drained bool) error {
	at, err := dc.machineNamed(machine)
	if err != nil || dc.nodes[at].drained == drained {
		return err
	}
	dc.nodes[at].drained = drained
	if drained {
		dc.pool(at, -1)
	} else {
		dc.pool(at, +1)
	}
	dc.version++
	return nil
}

// Adopt records a tenant whose VMs already run where its groups' Placement
// says, as a scheduler does when it starts. It does not read VMs or Release.
func (dc *DataCenter) Adopt(tenant Tenant) error {
	if err := dc.adopt(tenant); err != nil {
		return fmt.Errorf("tenant %q: %w", tenant.ID, err)
	}
	return nil
}

func (dc *DataCenter) adopt(given Tenant) error {
	if dc.tenants[given.ID] != nil {
		return errRepeatedID
	}
	terms, err := dc.termsOf(given)
	if err != nil {
		return err
	}
	t := newTenant(given.ID)
	t.terms = terms
	var changes []change
	vms := 0
	for g, group := range given.Groups {
		found, err := dc.changesAt(t, g, group.Placement, +1)
		if err != nil {
			return fmt.Errorf("placement: %w", err)
		}
		for _, c := range found {
			if vms += c.count; vms > maxTenantVMs {
				return errTooManyVMs
			}
		}
		changes = append(changes, found...)
	}
	dc.weigh(changes)
	if at, r, over := dc.excess(); over {
		return fmt.Errorf("its placement passes the %s of %q", resourceNames[r], dc.nodes[at].id)
	}
	if vms > 0 {
		dc.commit(changes)
		dc.tenants[t.id] = t
		dc.version++
	}
	return nil
}

// Tenant describes a running tenant, with each group's size and placement. To
// grow or shrink it, change VMs and send it back in a request.
func (dc *DataCenter) Tenant(id string) (Tenant, bool) {
	t := dc.tenants[id]
	if t == nil {
		return Tenant{}, false
	}
	described := Tenant{ID: id, MaxPerMachine: t.maxPerMachine, MaxPerRack: t.maxPerRack}
	for _, g := range t.groups {
		group := g.describe()
		group.Placement = map[string]int{}
		described.Groups = append(described.Groups, group)
	}
	for _, s := range t.shares {
		described.Groups[s.group].VMs += s.total()
		described.Groups[s.group].Placement[dc.nodes[s.machine].id] = s.total()
	}
	if len(t.maxUnder) > 0 {
		described.MaxPerSubtree = map[string]int{}
		for at, limit := range t.maxUnder {
			described.MaxPerSubtree[dc.nodes[at].id] = limit
		}
	}
	return described, true
}

// Tenants lists the ids of the running tenants, sorted.
func (dc *DataCenter) Tenants() []string { return sortedKeys(dc.tenants) }

func sortedKeys[V any](m map[string]V) []string {
	keys := make([]string, 0, len(m))
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}
