package spec

import "slices"

// Cluster is the one model of a cluster's nodes during a step: those that are ready, and those on their way.
type Cluster struct {
	Ready             int
	Booting, Draining []Cohort // oldest first
	Settling          int      // the steps that are left of it after a growth, the present one included
	Rested            int      // steps since the last resize ended, as far as the cooldown
	Began             bool     // this is the first step of a resize that has a price
}

// Cohort is some nodes that were ordered, or released, together.
type Cohort struct {
	Nodes int
	Steps int // those left, the present one included
}

// Size counts a cluster's nodes.
type Size struct {
	Nodes           int // once every resize is done
	Serving, Billed int
	Resizing        bool
	Settling        bool // the last part of a resize, in which all the nodes serve
	Began           bool // its first step, which pays its price
}

// Steady returns the size of some nodes at rest.
func Steady(nodes int) Size { return Size{Nodes: nodes, Serving: nodes, Billed: nodes} }

// Between returns the size of a cluster on its way from one number of nodes to another, by one resize.
func Between(from, to int) Size {
	return Size{Nodes: to, Serving: min(from, to), Billed: max(from, to), Resizing: true}
}

// AtRest returns a cluster of some nodes that is free to resize.
func (s *Spec) AtRest(nodes int) Cluster { return Cluster{Ready: nodes, Rested: s.CooldownSteps} }

// Size counts the nodes.
func (c *Cluster) Size() Size {
	booting, draining := count(c.Booting), count(c.Draining)
	return Size{
		Nodes: c.Ready + booting, Serving: c.Ready, Billed: c.Ready + booting + draining,
		Resizing: c.resizing(), Settling: c.Settling > 0, Began: c.Began,
	}
}

func (c *Cluster) resizing() bool { return len(c.Booting)+len(c.Draining)+c.Settling > 0 }

// Free reports whether a cluster takes an order now.
func (s *Spec) Free(c *Cluster) bool {
	return s.Resize.Overlap || !c.resizing() && !s.CoolingDown(c.Rested)
}

// Advance moves a cluster on by one step, after an order for a change, which may be 0.
// It reports whether a resize began: an order that the cluster cannot take is passed over.
func (s *Spec) Advance(c *Cluster, change int) (began bool) {
	nodes := c.Ready + count(c.Booting)
	began = change != 0 && s.Free(c) && s.Permits(nodes, change)
	if !began {
		change = 0
	}
	released := 0
	if change < 0 {
		released = c.cancelBoots(-change)
	}
	joined := age(&c.Booting)
	age(&c.Draining)

	steps := s.Resize.Steps(nodes, change)
	switch {
	case change > 0 && steps == 0:
		joined += change
	case change > 0:
		c.Booting = append(c.Booting, Cohort{change, steps})
	case released > 0 && steps > 0:
		c.Draining = append(c.Draining, Cohort{released, steps})
	}
	c.Ready += joined - released
	c.Settling = max(c.Settling-1, s.Resize.Settles(joined))

	c.Began = began && s.Prices.Resize > 0
	if began {
		c.Rested = 0
	}
	if !c.resizing() {
		c.Rested = min(c.Rested+1, s.CooldownSteps)
	}
	return began
}

// cancelBoots gives up some of the newest nodes, as Kubernetes does, and returns how many ready ones must go besides.
func (c *Cluster) cancelBoots(nodes int) int {
	for nodes > 0 && len(c.Booting) > 0 {
		newest := &c.Booting[len(c.Booting)-1]
		cancelled := min(nodes, newest.Nodes)
		nodes -= cancelled
		newest.Nodes -= cancelled
		if newest.Nodes == 0 {
			c.Booting = c.Booting[:len(c.Booting)-1]
		}
	}
	return nodes
}

// age takes a step off each cohort, and returns the nodes of those whose time is up.
func age(cohorts *[]Cohort) (done int) {
	left := (*cohorts)[:0]
	for _, cohort := range *cohorts {
		cohort.Steps--
		if cohort.Steps > 0 {
			left = append(left, cohort)
		} else {
			done += cohort.Nodes
		}
	}
	*cohorts = left
	return done
}

func count(cohorts []Cohort) (nodes int) {
	for _, cohort := range cohorts {
		nodes += cohort.Nodes
	}
	return nodes
}

// Clone returns a cluster that can be advanced apart from this one.
func (c *Cluster) Clone() Cluster {
	clone := *c
	clone.Booting = slices.Clone(c.Booting)
	clone.Draining = slices.Clone(c.Draining)
	return clone
}

// Equal reports whether two clusters have the same future.
func (c *Cluster) Equal(other *Cluster) bool {
	return c.Ready == other.Ready && c.Settling == other.Settling && c.Rested == other.Rested &&
		slices.Equal(c.Booting, other.Booting) && slices.Equal(c.Draining, other.Draining)
}
