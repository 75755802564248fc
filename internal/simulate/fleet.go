package simulate

import "slices"

// fleet is the nodes of a simulated cluster.
type fleet interface {
	// next moves on by a row, and returns the size during it.
	next() Size
	// order asks for a change, and reports whether a resize began.
	order(change int) bool
}

// oneAtATime takes an order only at rest, after its cooldown, and only one of the job's actions.
type oneAtATime struct {
	world         *World
	nodes, change int // before the last order, and that order
	elapsed       int // rows since it
}

func (f *oneAtATime) next() Size {
	f.elapsed++
	return f.world.After(f.nodes, f.change, f.elapsed)
}

func (f *oneAtATime) order(change int) bool {
	spec, now := &f.world.Spec, f.nodes+f.change
	if change == 0 || f.elapsed < f.world.Duration(f.change) || !slices.Contains(spec.Actions, change) || !spec.Allows(now+change) {
		return false
	}
	f.nodes, f.change, f.elapsed = now, change, 0
	return true
}

// overlapping is a stateless Deployment: each node boots or drains on its own clock.
type overlapping struct {
	world             *World
	ready             int
	booting, draining []int // the rows left for each such node, oldest first
}

func (f *overlapping) next() Size {
	f.ready += countDown(&f.booting)
	countDown(&f.draining)
	changing := len(f.booting) + len(f.draining)
	return Size{Nodes: f.ready + len(f.booting), Serving: f.ready, Billed: f.ready + changing, Resizing: changing > 0}
}

// countDown removes the nodes whose time is up, and returns their number.
func countDown(nodes *[]int) (done int) {
	for i := range *nodes {
		if (*nodes)[i]--; (*nodes)[i] < 0 {
			done++
		}
	}
	*nodes = (*nodes)[done:]
	return done
}

func (f *overlapping) order(change int) bool {
	for range change {
		f.booting = append(f.booting, f.world.BootSteps)
	}
	// As Kubernetes does, it gives up nodes that are not ready before those that are.
	for range -change {
		if len(f.booting) > 0 {
			f.booting = f.booting[:len(f.booting)-1]
		} else {
			f.ready, f.draining = f.ready-1, append(f.draining, f.world.DrainSteps)
		}
	}
	return change != 0
}
