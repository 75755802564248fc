package placement

import (
	"errors"
	"fmt"
	"math"
)

// Node is a switch or, if no other node names it as parent, a machine.
type Node struct {
	ID     string `json:"id"`
	Parent string `json:"parent,omitempty"` // empty for the root
	// Uplink is the capacity of the link to the parent, in Gbps.
	Uplink float64 `json:"uplink,omitempty"`
	// Cores is a machine's capacity. A machine without cores takes no VMs.
	Cores float64 `json:"cores,omitempty"`
	// MemoryGB is a machine's memory. At zero, its memory is not counted.
	MemoryGB float64 `json:"memory_gb,omitempty"`
	// Drained closes a machine to new and migrating VMs.
	Drained bool `json:"drained,omitempty"`
}

// Weights scale the two sides of elasticity. Zero means 1.
type Weights struct {
	Machine float64 `json:"machine,omitempty"`
	Link    float64 `json:"link,omitempty"`
}

// These limits keep every sum inside an int64, and a plan within seconds.
const (
	maxNodes       = 1_000_000
	maxDepth       = 64
	maxCapacity    = 1e6 // cores, GB or Gbps
	maxVMBandwidth = 1e4 // Gbps
	maxTenantVMs   = 20_000
	maxWeight      = 1e6
)

const (
	cores = iota
	memory
	link
	resources
)

const root = 0

// amounts are whole millionths of a core, millionths of a GB and bits per
// second, so that adding and removing VMs never drifts.
type amounts [resources]int64

var (
	unitsPer      = [resources]float64{1e6, 1e6, 1e9}
	resourceNames = [resources]Resource{Cores, Memory, Bandwidth}
)

// node is numbered in preorder: node i's subtree is the nodes from i up to end.
type node struct {
	parent, end    int
	capacity, used amounts
	slope          [resources]float64 // stress per unit; zero where the resource does not count
	// The cores and memory of the subtree's machines that are not drained.
	poolCapacity, poolUsed [link]int64
	machines               int
	drained                bool
	rack                   bool // a machine's parent, or a machine that hangs from the root
	id                     string
	children               []int
	residents              []*tenant // in order of id
}

func (n *node) isMachine() bool { return len(n.children) == 0 }

func (n *node) open() bool { return n.capacity[cores] > 0 && !n.drained }

func (n *node) free(resource int) int64 { return n.capacity[resource] - n.used[resource] }

// toAmounts converts cores, GB and Gbps, which it names as the JSON does.
func toAmounts(values, most [resources]float64, linkKey string) (amounts, error) {
	var converted amounts
	for r, key := range [resources]string{"cores", "memory_gb", linkKey} {
		if !(values[r] >= 0 && values[r] <= most[r]) {
			return converted, fmt.Errorf("%s is %v, want a number from 0 to %.0f", key, values[r], most[r])
		}
		converted[r] = int64(math.Round(values[r] * unitsPer[r]))
	}
	return converted, nil
}

// linkTree finds the root and each node's children, as indexes into given.
func linkTree(given []Node) (top int, children [][]int, err error) {
	if len(given) == 0 || len(given) > maxNodes {
		return 0, nil, fmt.Errorf("the tree has %d nodes, want 1 to %d", len(given), maxNodes)
	}
	index := make(map[string]int, len(given))
	for i, n := range given {
		if n.ID == "" {
			return 0, nil, fmt.Errorf("node number %d has no id", i+1)
		}
		if _, repeated := index[n.ID]; repeated {
			return 0, nil, fmt.Errorf("node id %q is repeated", n.ID)
		}
		index[n.ID] = i
	}
	top, children = -1, make([][]int, len(given))
	for i, n := range given {
		parent, known := index[n.Parent]
		switch {
		case known:
			children[parent] = append(children[parent], i)
		case n.Parent != "":
			return 0, nil, fmt.Errorf("node %q has the unknown parent %q", n.ID, n.Parent)
		case top >= 0:
			return 0, nil, fmt.Errorf("node %q is a second root beside %q: give one a parent", n.ID, given[top].ID)
		default:
			top = i
		}
	}
	if top < 0 {
		return 0, nil, fmt.Errorf("node %q leads into a cycle of parents, and there is no root", given[0].ID)
	}
	return top, children, nil
}

func (dc *DataCenter) buildTree(given []Node) error {
	top, children, err := linkTree(given)
	if err != nil {
		return err
	}
	dc.nodes = make([]node, 0, len(given))
	dc.index = make(map[string]int, len(given))
	var visit func(i, parent, depth int) error
	visit = func(i, parent, depth int) error {
		n, err := newNode(given[i], parent, len(children[i]) == 0)
		if err == nil && depth > maxDepth {
			err = fmt.Errorf("it is more than %d levels deep", maxDepth)
		}
		if err != nil {
			return fmt.Errorf("node %q: %w", given[i].ID, err)
		}
		at := len(dc.nodes)
		dc.index[n.id] = at
		dc.nodes = append(dc.nodes, n)
		for _, child := range children[i] {
			dc.nodes[at].children = append(dc.nodes[at].children, len(dc.nodes))
			if err := visit(child, at, depth+1); err != nil {
				return err
			}
		}
		dc.nodes[at].end = len(dc.nodes)
		return nil
	}
	if err := visit(top, -1, 1); err != nil {
		return err
	}
	for _, n := range given {
		at, reached := dc.index[n.ID]
		if !reached {
			return fmt.Errorf("node %q leads into a cycle of parents", n.ID)
		}
		if dc.nodes[at].capacity[cores] > 0 {
			dc.addMachine(at)
		}
	}
	if len(dc.machines) == 0 {
		return errors.New("no machine has cores")
	}
	return nil
}

func newNode(given Node, parent int, machine bool) (node, error) {
	capacity, err := toAmounts([resources]float64{given.Cores, given.MemoryGB, given.Uplink},
		[resources]float64{maxCapacity, maxCapacity, maxCapacity}, "uplink")
	switch {
	case err != nil:
		return node{}, err
	case !machine && (capacity[cores] > 0 || capacity[memory] > 0 || given.Drained):
		return node{}, errors.New("it has children, and only machines have cores, memory or can be drained")
	case parent >= 0 && capacity[link] == 0:
		return node{}, errors.New("it needs an uplink above 0 Gbps")
	}
	if parent < 0 {
		capacity[link] = 0
	}
	if capacity[cores] == 0 {
		capacity[memory] = 0
	}
	return node{id: given.ID, parent: parent, capacity: capacity, drained: given.Drained}, nil
}

func (dc *DataCenter) addMachine(machine int) {
	dc.machines = append(dc.machines, machine)
	for n := machine; n >= 0; n = dc.nodes[n].parent {
		dc.nodes[n].machines++
	}
	if parent := dc.nodes[machine].parent; parent > root {
		dc.nodes[parent].rack = true
	} else {
		dc.nodes[machine].rack = true
	}
	if !dc.nodes[machine].drained {
		dc.pool(machine, +1)
	}
}

// pool adds a machine to the sums of its ancestors, or takes it out of them.
func (dc *DataCenter) pool(machine int, sign int64) {
	m := &dc.nodes[machine]
	for n := machine; n >= 0; n = dc.nodes[n].parent {
		for r := range link {
			dc.nodes[n].poolCapacity[r] += sign * m.capacity[r]
			dc.nodes[n].poolUsed[r] += sign * m.used[r]
		}
	}
}

func (dc *DataCenter) contains(subtree, n int) bool {
	return subtree <= n && n < dc.nodes[subtree].end
}

func (dc *DataCenter) machineNamed(id string) (int, error) {
	at, known := dc.index[id]
	if !known {
		return 0, fmt.Errorf("unknown machine %q", id)
	}
	if !dc.nodes[at].isMachine() {
		return 0, fmt.Errorf("%q is a switch, not a machine", id)
	}
	return at, nil
}
