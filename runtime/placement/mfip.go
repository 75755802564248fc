package placement

import "math/bits"

// MFIP returns the first stage of DUES alone (its Algorithm 1): machines get
// quotas in proportion to their free cores, and the largest tenant goes to the
// largest quota until all are placed. It needs no policy and never migrates.
func MFIP() Method { return mfip{} }

type mfip struct{}

func (mfip) improve(*draft) {}

// piece is what is left to place of one group.
type piece struct {
	order       *order
	group, left int
}

func (p piece) vmCores() int64 { return p.order.tenant.groups[p.group].size[cores] }

// rank puts the piece with the most cores first in a queue.
func (p piece) rank() float64 { return -float64(int64(p.left) * p.vmCores()) }

func (m mfip) admit(d *draft, orders []*order) {
	var (
		pieces  []piece
		demand  [link]float64
		wanted  int64
		largest queue
		failed  = map[*order]bool{}
	)
	for _, o := range orders {
		with := [link]float64{demand[cores] + o.demand[cores], demand[memory] + o.demand[memory]}
		if _, _, short := d.totalShortage(with); short {
			failed[o] = true
			continue
		}
		demand = with
		for _, g := range o.waitingGroups() {
			p := piece{o, g, o.waiting[g]}
			largest.push(ranked{p.rank(), len(pieces)})
			pieces = append(pieces, p)
			wanted += int64(p.left) * p.vmCores()
		}
	}
	var quotas queue
	if len(pieces) > 0 {
		quotas = d.quotas(wanted)
	}
	for len(largest) > 0 {
		i := largest.pop().item
		switch p := &pieces[i]; {
		case failed[p.order]:
		case !d.matchQuota(p, &quotas):
			failed[p.order] = true
			d.do(inverse(p.order.tenant.startingVMs()))
		case p.left > 0:
			largest.push(ranked{p.rank(), i})
		}
	}
	for _, o := range orders {
		switch {
		case !failed[o]:
		case len(orders) > 1:
			// With quotas of its own it may yet fit.
			m.admit(d, []*order{o})
		default:
			d.reject(o)
		}
	}
}

// quotas shares out the wanted cores (lines 3 to 11). The queue holds positions
// in d.machines, with the largest quota in front.
func (d *draft) quotas(wanted int64) queue {
	top := &d.nodes[root]
	allFree, core := uint64(top.poolCapacity[cores]-top.poolUsed[cores]), int64(unitsPer[cores])
	quota := make([]int64, len(d.machines))
	roomiest := make(queue, 0, len(d.machines))
	left := wanted
	for i, machine := range d.machines {
		if n := &d.nodes[machine]; n.open() && n.free(cores) > 0 {
			high, low := bits.Mul64(uint64(n.free(cores)), uint64(wanted))
			exact, _ := bits.Div64(high, low, allFree)
			quota[i] = int64(exact) / core * core
			left -= quota[i]
			roomiest = append(roomiest, ranked{float64(quota[i] - n.free(cores)), i})
		}
	}
	for roomiest.order(); left > 0; left -= core {
		quota[roomiest[0].item] += core
		roomiest.rekeyFront(roomiest[0].key + float64(core))
	}
	for i, entry := range roomiest {
		roomiest[i].key = -float64(quota[entry.item])
	}
	roomiest.order()
	return roomiest
}

// matchQuota puts as much of a piece as it can on the machine with the largest
// quota (lines 13 to 20). The paper has no masks; a machine that they rule out is passed over.
func (d *draft) matchQuota(p *piece, quotas *queue) bool {
	var passed []ranked
	defer func() {
		for _, entry := range passed {
			quotas.push(entry)
		}
	}()
	t := p.order.tenant
	for len(*quotas) > 0 {
		front := (*quotas)[0]
		machine := d.machines[front.item]
		n := &d.nodes[machine]
		vms := min(int(min(max(int64(-front.key)/p.vmCores(), 1), int64(p.left))),
			n.slots(t.groups[p.group].size, n.free(cores), n.free(memory)), d.allowance(t, machine, nowhere))
		for ; vms > 0; vms /= 2 {
			if d.start(t, p.group, machine, vms) {
				p.left -= vms
				quotas.rekeyFront(front.key + float64(int64(vms)*p.vmCores()))
				return true
			}
		}
		passed = append(passed, quotas.pop())
	}
	return false
}
