package placement

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Tenant is a set of VMs that talk to each other.
type Tenant struct {
	ID string `json:"id"`
	// Groups holds one entry for each size of VM. A group is known by its
	// position; one that is left off the end leaves, so a tenant with none leaves whole.
	Groups []Group `json:"groups"`
	// MaxPerMachine limits the tenant's VMs on any one machine. Zero means no limit.
	MaxPerMachine int `json:"max_per_machine,omitempty"`
	// MaxPerRack limits its VMs under any switch that is a machine's parent. A
	// machine that hangs from the root is a rack of its own. Zero means no limit.
	MaxPerRack int `json:"max_per_rack,omitempty"`
	// MaxPerSubtree limits its VMs under the nodes named, such as pods or zones.
	MaxPerSubtree map[string]int `json:"max_per_subtree,omitempty"`
}

// Group is a tenant's VMs of one size. The size cannot change while any of them run.
type Group struct {
	VMs       int     `json:"vms"`                 // how many are wanted
	Cores     float64 `json:"cores,omitempty"`     // of each VM; zero means 1
	MemoryGB  float64 `json:"memory_gb,omitempty"` // of each VM
	Bandwidth float64 `json:"bandwidth,omitempty"` // of each VM, in Gbps
	Pinned    bool    `json:"pinned,omitempty"`    // never migrate these
	// Placement counts the running VMs on each machine. A request may leave it out.
	Placement map[string]int `json:"placement,omitempty"`
	// Release names the machines whose VMs a shrink stops. The rest are chosen.
	Release map[string]int `json:"release,omitempty"`
}

const maxGroups = 1000

var (
	errRepeatedID = errors.New("the id is repeated")
	errTooManyVMs = fmt.Errorf("it has more than %d VMs", maxTenantVMs)
)

type group struct {
	size   amounts
	pinned bool
}

func (g group) describe() Group {
	return Group{
		Cores:     float64(g.size[cores]) / unitsPer[cores],
		MemoryGB:  float64(g.size[memory]) / unitsPer[memory],
		Bandwidth: float64(g.size[link]) / unitsPer[link],
		Pinned:    g.pinned,
	}
}

// terms are what a request says of a tenant, apart from how many VMs it wants.
type terms struct {
	groups                    []group
	maxPerMachine, maxPerRack int
	maxUnder                  map[int]int
}

// A VM's stage says what a draft may still do with it. Between plans all are running.
type stage int

const (
	running  stage = iota // moving it costs a migration
	starting              // not started yet, so it moves for free
	migrated              // moved by this plan, and stays
	stages
)

// share is a group's VMs on one machine.
type share struct {
	machine, group int
	vms            [stages]int
}

func (s share) total() int { return s.vms[running] + s.vms[starting] + s.vms[migrated] }

type tally struct {
	vms       int
	bandwidth int64
}

type tenant struct {
	id string
	terms
	shares []share       // in order of machine, then group
	below  map[int]tally // for each node that has any of its VMs beneath
	frozen bool          // rejected by the draft in progress, which must leave it alone
}

func newTenant(id string) *tenant { return &tenant{id: id, below: map[int]tally{}} }

func (t *tenant) find(machine, group int) (int, bool) {
	return slices.BinarySearchFunc(t.shares, share{machine: machine, group: group}, func(a, b share) int {
		return cmp.Or(a.machine-b.machine, a.group-b.group)
	})
}

// sharesIn returns the shares on the nodes from first up to end.
func (t *tenant) sharesIn(first, end int) []share {
	from, _ := t.find(first, 0)
	to, _ := t.find(end, 0)
	return t.shares[from:to]
}

func (t *tenant) limited() bool {
	return t.maxPerMachine > 0 || t.maxPerRack > 0 || len(t.maxUnder) > 0
}

// limitAt is how many of the tenant's VMs may be under a node.
func (dc *DataCenter) limitAt(t *tenant, at int) int {
	limit, named := t.maxUnder[at]
	if !named {
		limit = maxTenantVMs
	}
	if t.maxPerMachine > 0 && dc.nodes[at].isMachine() {
		limit = min(limit, t.maxPerMachine)
	}
	if t.maxPerRack > 0 && dc.nodes[at].rack {
		limit = min(limit, t.maxPerRack)
	}
	return limit
}

const nowhere = -1

// allowance is how many more VMs the tenant's limits let onto a machine, when
// they come from another machine or from nowhere.
func (dc *DataCenter) allowance(t *tenant, machine, from int) int {
	allowed := maxTenantVMs
	if !t.limited() {
		return allowed
	}
	for n := machine; n >= 0 && !dc.contains(n, from); n = dc.nodes[n].parent {
		allowed = min(allowed, dc.limitAt(t, n)-t.below[n].vms)
	}
	return max(allowed, 0)
}

func (dc *DataCenter) termsOf(given Tenant) (terms, error) {
	result := terms{maxPerMachine: given.MaxPerMachine, maxPerRack: given.MaxPerRack}
	switch {
	case given.ID == "":
		return result, errors.New("it needs an id")
	case given.MaxPerMachine < 0:
		return result, errors.New("max_per_machine is negative")
	case given.MaxPerRack < 0:
		return result, errors.New("max_per_rack, or a plain max_per_subtree, is negative")
	case len(given.Groups) > maxGroups:
		return result, fmt.Errorf("it has more than %d groups", maxGroups)
	}
	for _, id := range sortedKeys(given.MaxPerSubtree) {
		at, known := dc.index[id]
		if !known {
			return result, fmt.Errorf("max_per_subtree names the unknown node %q", id)
		}
		if given.MaxPerSubtree[id] < 0 {
			return result, fmt.Errorf("max_per_subtree is negative for %q", id)
		}
		if result.maxUnder == nil {
			result.maxUnder = map[int]int{}
		}
		result.maxUnder[at] = given.MaxPerSubtree[id]
	}
	for _, g := range given.Groups {
		size, err := toAmounts([resources]float64{cmp.Or(g.Cores, 1), g.MemoryGB, g.Bandwidth},
			[resources]float64{maxCapacity, maxCapacity, maxVMBandwidth}, "bandwidth")
		if err != nil {
			return result, err
		}
		size[cores] = max(size[cores], 1)
		result.groups = append(result.groups, group{size: size, pinned: g.Pinned})
	}
	return result, nil
}

// changesAt turns counts by machine name into changes to a group's running VMs.
func (dc *DataCenter) changesAt(t *tenant, group int, counts map[string]int, sign int) ([]change, error) {
	var changes []change
	for _, id := range sortedKeys(counts) {
		machine, err := dc.machineNamed(id)
		if err != nil {
			return nil, err
		}
		count := counts[id]
		if count < 0 || count > maxTenantVMs {
			return nil, fmt.Errorf("the count on %q is %d, want 0 to %d", id, count, maxTenantVMs)
		}
		if count > 0 {
			changes = append(changes, change{t, group, machine, sign * count, running})
		}
	}
	return changes, nil
}
