// Package ring reads a Cassandra ring, and says when its topology may change and how far it may shrink.
// It changes nothing by itself. docs/cassandra.md states its rules.
package ring

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// State is a node's part in the ring.
type State string

// The states, as a sentence uses them.
const (
	Normal  State = "normal"
	Joining State = "joining"
	Leaving State = "leaving"
	Moving  State = "moving"
)

// Node is a member of the ring.
type Node struct {
	Address, Datacenter, Rack string
	Up                        bool
	State                     State
	Bytes                     float64 // of data; NaN if unknown
}

// Serves reports whether the node is a full member that answers.
func (n Node) Serves() bool { return n.Up && n.State == Normal }

// Datacenter is the part of a ring that is resized.
type Datacenter struct {
	Name  string
	Nodes []Node
	// Replicas is the highest replication factor that any keyspace has there.
	Replicas int
	// Trouble says why no topology may change now, here or in any other data center. It is empty if one may.
	Trouble string

	wholeRing []Node
}

// Serving counts the nodes that serve.
func (d *Datacenter) Serving() (count int) {
	for _, node := range d.Nodes {
		if node.Serves() {
			count++
		}
	}
	return count
}

// Addresses returns those of all its nodes.
func (d *Datacenter) Addresses() (addresses []string) {
	for _, node := range d.Nodes {
		addresses = append(addresses, node.Address)
	}
	return addresses
}

// Racks returns the nodes of each rack.
func (d *Datacenter) Racks() map[string][]Node {
	racks := map[string][]Node{}
	for _, node := range d.Nodes {
		racks[node.Rack] = append(racks[node.Rack], node)
	}
	return racks
}

// SmallestRack returns the one that the next node should join.
func (d *Datacenter) SmallestRack() string {
	racks := d.Racks()
	return slices.MinFunc(slices.Sorted(maps.Keys(racks)), func(a, b string) int {
		return cmp.Compare(len(racks[a]), len(racks[b]))
	})
}

// troubleAmong names the first node that is not at rest.
func troubleAmong(nodes []Node) string {
	for _, node := range nodes {
		switch {
		case !node.Up:
			return fmt.Sprintf("the node %s is down", node.Address)
		case node.State != Normal:
			return fmt.Sprintf("the node %s is %s", node.Address, node.State)
		}
	}
	return ""
}
