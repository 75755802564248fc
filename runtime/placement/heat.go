package placement

// A resource's stress is 1 less its weighted free share, so the highest stress
// sets the elasticity. That maximum is flat under most changes. Its soft forms,
// log(sum(exp(sharpness*stress)))/sharpness, are not; a resource's terms in
// those sums are its heat.

const (
	sharpnesses = 4
	uncounted   = -1e18 // the stress of a resource that a node does not have
	tolerance   = 1e-9  // stresses closer than this are the same
)

// Each sharpness is four times the last, which heatOf relies on.
var sharpness = [sharpnesses]float64{8, 32, 128, 512}

type heat [sharpnesses]float64

func heatOf(stress float64) heat {
	// The bounds keep the sharpest term inside a float64.
	term := exp(float64(sharpness[0] * (min(max(stress, -0.3), 2) - 1)))
	var h heat
	for k := range h {
		h[k] = term
		if k+1 < sharpnesses {
			term *= term
			term = float64(term * term)
		}
	}
	return h
}

// stress is the resource's stress with some more of it taken.
func (n *node) stress(resource int, more int64) float64 {
	if n.slope[resource] == 0 {
		return uncounted
	}
	return 1 - float64(n.slope[resource]*float64(n.free(resource)-more))
}

func (n *node) machineStress(moreCores, moreMemory int64) float64 {
	return max(n.stress(cores, moreCores), n.stress(memory, moreMemory))
}

// poolStress is the stress of a subtree's machines if they took some more and shared it all evenly.
func (dc *DataCenter) poolStress(subtree int, more [link]float64) float64 {
	n := &dc.nodes[subtree]
	if n.poolCapacity[cores] == 0 {
		return -uncounted
	}
	var used float64
	for r, capacity := range n.poolCapacity {
		if capacity > 0 {
			used = max(used, (float64(n.poolUsed[r])+more[r])/float64(capacity))
		}
	}
	return 1 - float64(dc.weights[cores]*(1-used))
}

type heatCell struct {
	sum                   heat
	machinePeak, linkPeak float64
}

func (c *heatCell) peak() float64 { return max(c.machinePeak, c.linkPeak) }

// heatTree is a binary tree of sums and peaks over all nodes, with cell 1 on top.
// Sums are rebuilt from their parts, so they depend on the state and not on its history.
type heatTree []heatCell

func newHeatTree(nodes []node) heatTree {
	leaves := 1
	for leaves < len(nodes) {
		leaves *= 2
	}
	tree := make(heatTree, 2*leaves)
	for i := range tree {
		tree[i] = heatCell{machinePeak: uncounted, linkPeak: uncounted}
	}
	for i := range nodes {
		tree.update(i, &nodes[i])
	}
	return tree
}

func (t heatTree) leaves() int    { return len(t) / 2 }
func (t heatTree) top() *heatCell { return &t[1] }

func (t heatTree) update(at int, n *node) {
	i := t.leaves() + at
	t[i] = heatCell{machinePeak: n.machineStress(0, 0), linkPeak: n.stress(link, 0)}
	for r := range resources {
		if n.slope[r] > 0 {
			for k, term := range heatOf(n.stress(r, 0)) {
				t[i].sum[k] += term
			}
		}
	}
	for i /= 2; i > 0; i /= 2 {
		cell, left, right := &t[i], &t[2*i], &t[2*i+1]
		for k := range cell.sum {
			cell.sum[k] = left.sum[k] + right.sum[k]
		}
		cell.machinePeak = max(left.machinePeak, right.machinePeak)
		cell.linkPeak = max(left.linkPeak, right.linkPeak)
	}
}

// descend walks from the top to a node, and returns it with its most stressed resource.
func (dc *DataCenter) descend(goRight func(left, right *heatCell) bool) (at, resource int) {
	i := 1
	for i < dc.heat.leaves() {
		if i *= 2; goRight(&dc.heat[i], &dc.heat[i+1]) {
			i++
		}
	}
	at = i - dc.heat.leaves()
	for r := range resources {
		if dc.nodes[at].stress(r, 0) > dc.nodes[at].stress(resource, 0) {
			resource = r
		}
	}
	return at, resource
}

func (dc *DataCenter) hottest() (at, resource int) {
	return dc.descend(func(left, right *heatCell) bool { return right.peak() > left.peak() })
}

// drawHot draws a node with a chance in proportion to its heat at sharpness k.
func (dc *DataCenter) drawHot(k int, random *random) (at, resource int) {
	return dc.descend(func(left, right *heatCell) bool {
		return random.fraction()*(left.sum[k]+right.sum[k]) < right.sum[k]
	})
}

// softGains is how far the weighed changes lower each soft maximum, when
// background is heat that is still to come.
func (dc *DataCenter) softGains(background heat) (gains [sharpnesses]float64) {
	var added heat
	for _, at := range dc.effect.touched {
		n := &dc.nodes[at]
		for r, delta := range dc.effect.delta[at] {
			if delta != 0 {
				before, after := heatOf(n.stress(r, 0)), heatOf(n.stress(r, delta))
				for k := range added {
					added[k] += after[k] - before[k]
				}
			}
		}
	}
	for k := range gains {
		// Rounding hides what is left when one resource held nearly all the heat.
		const leastLeft = 1e-12
		gains[k] = -log1p(max(added[k]/(dc.heat.top().sum[k]+background[k]), leastLeft-1)) / sharpness[k]
	}
	return gains
}

// raised is the highest stress among the machine resources, and among the
// links, that the weighed changes add to.
func (dc *DataCenter) raised() (machines, links float64) {
	machines, links = uncounted, uncounted
	for _, at := range dc.effect.touched {
		for r, delta := range dc.effect.delta[at] {
			if delta > 0 && r == link {
				links = max(links, dc.nodes[at].stress(r, delta))
			} else if delta > 0 {
				machines = max(machines, dc.nodes[at].stress(r, delta))
			}
		}
	}
	return machines, links
}

// peakAfter is the highest stress anywhere after the weighed changes.
func (dc *DataCenter) peakAfter() float64 {
	peak := float64(uncounted)
	for _, at := range dc.effect.touched {
		for r, delta := range dc.effect.delta[at] {
			peak = max(peak, dc.nodes[at].stress(r, delta))
		}
	}
	return dc.untouchedPeak(1, peak)
}

func (dc *DataCenter) untouchedPeak(i int, known float64) float64 {
	switch t := dc.heat; {
	case t[i].peak() <= known:
		return known
	case i < t.leaves():
		first := 2 * i
		if t[first+1].peak() > t[first].peak() {
			first++
		}
		return dc.untouchedPeak(first^1, dc.untouchedPeak(first, known))
	case dc.effect.isTouched[i-t.leaves()]:
		return known
	default:
		return t[i].peak()
	}
}
