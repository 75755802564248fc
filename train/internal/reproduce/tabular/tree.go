package tabular

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// splitChance is the largest p-value at which a leaf is split.
const splitChance = 0.001

// node is a region of the inputs: a state while it is a leaf, and a test of one input afterwards.
type node struct {
	input        int
	cut          float64
	below, above *node

	q       []float64  // by action
	value   float64    // the greatest of q
	samples [][]sample // by action
}

// sample is one step of experience.
type sample struct {
	from, to []float64
	reward   float64
	next     *node // holds to; it may have been split since
}

func newLeaf(q []float64) *node {
	return &node{q: slices.Clone(q), value: slices.Max(q), samples: make([][]sample, len(q))}
}

func (n *node) leafOf(inputs []float64) *node {
	for n.below != nil {
		if inputs[n.input] < n.cut {
			n = n.below
		} else {
			n = n.above
		}
	}
	return n
}

func (n *node) appendLeaves(leaves []*node) []*node {
	if n.below == nil {
		return append(leaves, n)
	}
	return n.above.appendLeaves(n.below.appendLeaves(leaves))
}

func (n *node) best() int { return slices.Index(n.q, n.value) }

func (n *node) set(action int, q float64) {
	n.q[action] = q
	n.value = slices.Max(n.q)
}

// split gives a leaf two children, which start with its values, and returns its samples.
func (n *node) split(input int, cut float64) (samples [][]sample) {
	n.input, n.cut, n.below, n.above = input, cut, newLeaf(n.q), newLeaf(n.q)
	samples, n.samples = n.samples, nil
	return samples
}

// worth is what a sample says of its action's value, by the present values.
func (s *sample) worth() float64 {
	s.next = s.next.leafOf(s.to)
	return s.reward + discount*s.next.value
}

// bestCut finds the input and cut that best part samples by their worth, with at least
// so many on each side, and reports whether Student's t-test finds the sides different.
func bestCut(samples []sample, side int) (input int, cut float64, significant bool) {
	n := len(samples)
	if n < 2*side {
		return 0, 0, false
	}
	worths, mean, squares := make([]float64, n), 0.0, 0.0
	for i := range samples {
		worths[i] = samples[i].worth()
		mean += worths[i] / float64(n)
	}
	for _, worth := range worths {
		squares += (worth - mean) * (worth - mean)
	}
	// Every cut has the same degrees of freedom, so the one that explains the most squares has the least p.
	type point struct{ x, deviation float64 }
	points, most := make([]point, n), 0.0
	for candidate := range samples[0].from {
		for i, s := range samples {
			points[i] = point{s.from[candidate], worths[i] - mean}
		}
		slices.SortFunc(points, func(a, b point) int { return cmp.Compare(a.x, b.x) })
		sum := 0.0
		for below := 1; below <= n-side; below++ {
			sum += points[below-1].deviation
			explained := sum * sum * float64(n) / float64(below*(n-below))
			if low, high := points[below-1].x, points[below].x; below >= side && low < high && explained > most {
				input, cut, most = candidate, (low+high)/2, explained
			}
		}
	}
	const roundingError = 1e-9
	if most < roundingError {
		return 0, 0, false
	}
	t := math.Sqrt(most * float64(n-2) / max(squares-most, roundingError))
	return input, cut, 2*distuv.StudentsT{Sigma: 1, Nu: float64(n - 2)}.Survival(t) <= splitChance
}
