package placement

type ranked struct {
	key  float64
	item int
}

func (a ranked) before(b ranked) bool {
	return a.key < b.key || a.key == b.key && a.item < b.item
}

// queue is a heap with the least key, then the least item, in front. It spares
// the hot loops the allocation that container/heap makes for each entry.
type queue []ranked

// order makes a heap of entries that were appended directly.
func (q queue) order() {
	for i := len(q)/2 - 1; i >= 0; i-- {
		q.sink(i)
	}
}

func (q queue) sink(i int) {
	for child := 2*i + 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1].before(q[child]) {
			child++
		}
		if !q[child].before(q[i]) {
			return
		}
		q[i], q[child] = q[child], q[i]
	}
}

func (q queue) rekeyFront(key float64) {
	q[0].key = key
	q.sink(0)
}

func (q *queue) push(entry ranked) {
	*q = append(*q, entry)
	for h, i := *q, len(*q)-1; i > 0 && h[i].before(h[(i-1)/2]); i = (i - 1) / 2 {
		h[i], h[(i-1)/2] = h[(i-1)/2], h[i]
	}
}

func (q *queue) pop() ranked {
	h := *q
	front := h[0]
	h[0] = h[len(h)-1]
	*q = h[:len(h)-1]
	q.sink(0)
	return front
}
