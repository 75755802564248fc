package ring

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
)

// Limits say what a shrink must leave.
type Limits struct {
	DiskBytes     float64 // of one node
	MostDiskShare float64
	Keep          []string // the addresses that never leave
}

// Removable returns the nodes that may leave, in the order in which they should, and why no more may.
func (d *Datacenter) Removable(limits Limits) (leaving []Node, why string) {
	racks := d.Racks()
	if len(racks) == 0 {
		return nil, "the data center has no nodes"
	}
	// Replicas are spread over the racks, so with three racks a factor of 3 puts one in each.
	perRack := (d.Replicas + len(racks) - 1) / len(racks)
	for {
		if len(d.Nodes)-len(leaving) <= d.Replicas {
			return leaving, fmt.Sprintf("the replication factor is %d", d.Replicas)
		}
		rack, index := nextToLeave(racks, limits.Keep)
		if index < 0 {
			return leaving, "only the configured hosts are left in the largest rack"
		}
		if len(racks[rack]) <= max(perRack, 1) {
			return leaving, fmt.Sprintf("each rack holds up to %d of the %d replicas", perRack, d.Replicas)
		}
		rest := handOver(racks[rack], index)
		share := fullest(rest) / limits.DiskBytes
		switch {
		case math.IsNaN(share) || math.IsInf(share, 0):
			return leaving, "it is unknown how full the disks are"
		case share > limits.MostDiskShare:
			return leaving, fmt.Sprintf("with a node less, a disk would be %.0f%% full, and the limit is %.0f%%",
				100*share, 100*limits.MostDiskShare)
		}
		leaving = append(leaving, racks[rack][index])
		racks[rack] = rest
	}
}

// nextToLeave keeps the racks even: it takes from a largest one, and there the node with the least data to stream.
// The index is −1 if the largest racks have only nodes that are kept.
func nextToLeave(racks map[string][]Node, keep []string) (rack string, index int) {
	largest := 0
	for _, nodes := range racks {
		largest = max(largest, len(nodes))
	}
	index = -1
	for _, name := range slices.Sorted(maps.Keys(racks)) {
		for i, node := range racks[name] {
			if len(racks[name]) < largest || slices.Contains(keep, node.Address) {
				continue
			}
			if index < 0 || cmp.Less(node.Bytes, racks[rack][index].Bytes) {
				rack, index = name, i
			}
		}
	}
	return rack, index
}

// handOver returns a rack without one node. Its data is taken to stay in the rack, which is the worst case,
// and to go to the others in proportion to what they have.
func handOver(rack []Node, index int) []Node {
	rest := slices.Delete(slices.Clone(rack), index, index+1)
	held := 0.0
	for _, node := range rest {
		held += node.Bytes
	}
	for i := range rest {
		share := 1 / float64(len(rest))
		if held > 0 {
			share = rest[i].Bytes / held
		}
		rest[i].Bytes += share * rack[index].Bytes
	}
	return rest
}

// fullest is NaN if any node's data is unknown.
func fullest(nodes []Node) (bytes float64) {
	for _, node := range nodes {
		bytes = max(bytes, node.Bytes)
	}
	return bytes
}
