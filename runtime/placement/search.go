package placement

import (
	"cmp"
	"slices"
)

// Greedy returns the method that needs no training. It has a policy's
// candidates, and takes the best by one step of look-ahead.
func Greedy() Method { return Search{} }

// Search is for trainers. It is the method behind a policy: for each decision it draws
// up a shortlist of feasible candidates, and takes one. The zero Search is [Greedy].
type Search struct {
	// Choose, if set, returns the row of the shortlist to take. A trainer explores with it.
	Choose func(*Shortlist) int `json:"-"`
	// StartWithMFIP places new VMs by MFIP, as the paper does, and only moves by the shortlist.
	StartWithMFIP bool `json:"start_with_mfip,omitempty"`
	// PaperMoves moves only the one VM of the paper's Algorithm 4, to a machine of its Algorithm 3.
	PaperMoves bool `json:"paper_moves,omitempty"`
	// SingleDraft trusts Choose with the migrations. Otherwise they are drafted
	// twice, once by look-ahead alone, and the better draft is kept.
	SingleDraft bool `json:"single_draft,omitempty"`
}

// Work is counted in steps, never by a clock, so that plans can be repeated.
const (
	stepsPerTenant = 8    // of free rearranging, for each tenant with new VMs and once more
	maxFreeSteps   = 1000 // of the same, in one plan
	mendingSteps   = 32   // to make room for a tenant that does not fit as things stand
	patience       = 256  // migrating steps without a rise in elasticity
	maxBlanks      = 4    // steps in a row that find no candidate
)

// searcher is a Search at work on one draft.
type searcher struct {
	Search
	*draft
	moving     moving
	proposals  []proposal
	arena      []change // holds the proposals' changes
	background heat
	shortlist  Shortlist
	// departures are where free moves lately took VMs from, so that they are not put straight back.
	departures [8]change
	departed   int
}

func (search Search) admit(d *draft, orders []*order) {
	if search.StartWithMFIP {
		mfip{}.admit(d, orders)
		return
	}
	s := &searcher{Search: search, draft: d}
	// The most talkative tenants have the fewest good places, so they choose first.
	byTraffic := slices.Clone(orders)
	slices.SortStableFunc(byTraffic, func(a, b *order) int { return cmp.Compare(b.demand[link], a.demand[link]) })
	mark := d.mark()
	if !slices.Equal(byTraffic, orders) && s.admitInOrder(byTraffic, false) {
		return
	}
	// Not all fit, so the caller's order decides who does.
	d.rollBack(mark)
	s.admitInOrder(orders, true)
}

func (s *searcher) admitInOrder(orders []*order, mayReject bool) bool {
	var pending [link]float64
	for _, o := range orders {
		pending[cores], pending[memory] = pending[cores]+o.demand[cores], pending[memory]+o.demand[memory]
	}
	if _, _, short := s.totalShortage(pending); short && !mayReject {
		return false
	}
	for _, o := range orders {
		if !s.place(o, min(s.poolStress(root, pending), 1)) && !s.makeRoom(o) {
			if !mayReject {
				return false
			}
			s.reject(o)
		}
		pending[cores], pending[memory] = pending[cores]-o.demand[cores], pending[memory]-o.demand[memory]
	}
	return true
}

// place starts an order's VMs by the chosen layout, if any fits.
func (s *searcher) place(o *order, even float64) bool {
	if _, _, short := s.totalShortage(o.machineDemand()); short {
		return false
	}
	s.beginDecision()
	// Machines will reach the even level whatever is chosen, so stress below it costs little.
	for k, term := range heatOf(even) {
		s.background[k] = term * float64(len(s.machines))
	}
	if s.proposeLayouts(o, even); len(s.proposals) == 0 {
		s.proposeAnyFit(o)
	}
	if len(s.proposals) == 0 {
		s.proposeHomeward(o)
	}
	if len(s.proposals) == 0 {
		return false
	}
	row := s.choose(Layout, even)
	s.do(s.proposals[row].changes)
	return true
}

// makeRoom forces an order in, and then moves VMs until nothing is over
// capacity: new ones for free if that is enough, else running ones within the budget.
func (s *searcher) makeRoom(o *order) bool {
	if _, _, short := s.totalShortage(o.machineDemand()); short {
		return false
	}
	sketch := s.sketch.begin(s.draft, o, root)
	sketch.overfill = true
	if sketch.spread(s.neighbourhood(o.tenant, root, reach+8*o.vms)); !sketch.complete() {
		return false
	}
	layout, mark := slices.Clone(sketch.layout()), s.mark()
	if s.do(layout); s.mend(moving{from: starting, to: starting, ceiling: 1}) {
		return true
	}
	s.rollBack(mark)
	s.do(layout)
	mended := s.mend(moving{from: running, to: migrated, ceiling: 1})
	migrations := slices.Clone(s.journal[mark+1:])
	s.rollBack(mark)
	// The plan migrates before it starts VMs, so each move must fit in that order too.
	for _, changes := range append(migrations, layout) {
		if !mended || !s.fits(changes) {
			s.rollBack(mark)
			return false
		}
		s.do(changes)
	}
	return true
}

func (s *searcher) mend(m moving) bool {
	for steps, blanks := 0, 0; s.overloaded > 0 && steps < mendingSteps && blanks < maxBlanks; steps++ {
		if blanks++; s.step(m) {
			blanks = 0
		}
	}
	return s.overloaded == 0
}

func (search Search) improve(d *draft) {
	s := &searcher{Search: search, draft: d}
	if tenants := d.startingTenants(); tenants > 0 {
		s.climb(moving{from: starting, to: starting}, min(stepsPerTenant*(tenants+1), maxFreeSteps))
	}
	if d.budget > 0 {
		s.rebalance()
	}
}

// rebalance spends the migration budget. Look-ahead drafts first, so whatever a
// network chooses, the plan is no worse than that: higher, or as high in fewer moves.
func (s *searcher) rebalance() {
	migrating := moving{from: running, to: migrated}
	if s.SingleDraft {
		s.climb(migrating, patience)
		return
	}
	mark, choose := s.mark(), s.Choose
	s.Choose = nil
	s.climb(migrating, patience)
	fallback, fallbackPeak := slices.Clone(s.journal[mark:]), s.heat.top().peak()
	s.rollBack(mark)
	s.Choose = choose
	s.climb(migrating, patience)
	if gain := fallbackPeak - s.heat.top().peak(); gain < -tolerance || gain < tolerance && s.mark()-mark > len(fallback) {
		s.rollBack(mark)
		for _, changes := range fallback {
			s.do(changes)
		}
	}
}

func (d *draft) startingTenants() int {
	tenants := map[*tenant]bool{}
	for _, changes := range d.journal {
		if changes[0].stage == starting {
			tenants[changes[0].tenant] = true
		}
	}
	return len(tenants)
}

// climb takes steps, and then keeps only as many as it took to reach the best
// elasticity, so moves that gain nothing never reach a plan. Migrations are
// bounded by their budget as well, so for them each gain starts the count anew.
func (s *searcher) climb(m moving, steps int) {
	best, bestMark := s.heat.top().peak(), s.mark()
	m.ceiling = best
	if m.from == starting {
		m.ceiling = 1
	}
	for taken, blanks := 0, 0; taken < steps && blanks < maxBlanks; taken++ {
		if blanks++; s.step(m) {
			blanks = 0
		}
		if peak := s.heat.top().peak(); peak < best-tolerance {
			best, bestMark = peak, s.mark()
			if m.from == running {
				taken = 0
			}
		}
	}
	s.rollBack(bestMark)
}

// step makes one chosen move or swap, if there is a candidate.
func (s *searcher) step(m moving) bool {
	if s.moving = m; !s.findMoves() {
		return false
	}
	decision := Rearrangement
	if m.from == running {
		decision = Migration
	}
	// A share that fits where it ends may not fit on the way there, one VM at a time.
	for len(s.proposals) > 0 {
		row := s.choose(decision, s.poolStress(root, [link]float64{}))
		if s.take(s.proposals[row].changes) {
			return true
		}
		s.proposals = slices.Delete(s.proposals, row, row+1)
	}
	return false
}

func (s *searcher) findMoves() bool {
	if s.beginDecision(); s.moving.from == starting || s.budget > 0 {
		s.proposeMoves(s.moving)
	}
	return len(s.proposals) > 0
}

func (s *searcher) take(pairs []change) bool {
	if s.moving.from == running {
		return s.migrate(pairs)
	}
	s.do(pairs)
	for i := 0; i < len(pairs); i += 2 {
		s.departures[s.departed%len(s.departures)] = pairs[i]
		s.departed++
	}
	return true
}

func (s *searcher) undoesRecent(arrival change) bool {
	for _, c := range s.departures {
		if c.tenant == arrival.tenant && c.machine == arrival.machine && c.stage == arrival.stage {
			return true
		}
	}
	return false
}
