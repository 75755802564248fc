package schedulers

import (
	"container/heap"

	"github.com/tideline/tideline/runtime/placement"
)

// Oktopus puts a tenant in the lowest subtree that fits it, and fills machines
// there one after another. Among equally low subtrees it takes the one with the
// most free cores, which is the tie-break that favours elasticity.
func Oktopus() placement.Rule {
	var (
		free       []float64
		height     []int
		candidates scored
	)
	return func(a *placement.Arrival) {
		var demand float64
		for _, group := range a.Waiting() {
			demand += float64(group.VMs) * group.Cores
		}
		free, height = append(free[:0], make([]float64, a.Nodes())...), append(height[:0], make([]int, a.Nodes())...)
		for n := a.Nodes() - 1; n >= 0; n-- {
			usage := a.Usage(n)
			free[n] += usage.Cores - usage.UsedCores
			if parent := usage.Parent; parent >= 0 {
				free[parent] += free[n]
				height[parent] = max(height[parent], height[n]+1)
			}
		}
		for level := 0; level <= height[0]; level++ {
			candidates = candidates[:0]
			for n := range free {
				if height[n] == level && free[n]+1e-9 >= demand {
					candidates = append(candidates, scoredMachine{n, free[n]})
				}
			}
			for heap.Init(&candidates); len(candidates) > 0; a.Reset() {
				if fill(a, heap.Pop(&candidates).(scoredMachine).number) {
					return
				}
			}
		}
	}
}

// fill starts as many VMs as fit on each machine of a subtree in turn, and reports whether that was all.
func fill(a *placement.Arrival, subtree int) bool {
	groups := a.Waiting()
	for _, g := range largestFirst(groups) {
		group := groups[g]
		for n, end := subtree, a.Usage(subtree).End; n < end && group.VMs > 0; n++ {
			for vms := slots(a.Usage(n), group); vms > 0; {
				if a.Start(g, n, vms) {
					group.VMs -= vms
					vms = slots(a.Usage(n), group)
				} else {
					vms /= 2
				}
			}
		}
		if group.VMs > 0 {
			return false
		}
	}
	return true
}
