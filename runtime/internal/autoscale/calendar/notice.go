package calendar

// leastChange returns the least change from some nodes after which the needed ones can still serve so many steps
// ahead. It reports false while any change leaves time enough.
func (c *Calendar) leastChange(nodes, needed, ahead int) (change int, binds bool) {
	s := c.spec
	if nodes < needed && c.notice(nodes, needed) >= ahead {
		return s.Reaching(nodes, needed), true
	}
	shrink, _ := s.Extremes()
	lowest := s.Nearest(nodes + shrink)
	if lowest < needed && s.Duration(nodes, lowest-nodes)+c.notice(lowest, needed) > ahead {
		// A tenth is kept in hand, so that the size does not follow each ripple of the usual load.
		return min(s.Toward(nodes, s.Nearest(needed+needed/10)), 0), true
	}
	return 0, false
}

// notice returns how many steps ahead a growth must begin, by the largest actions.
// It adds a quarter and a step, since nodes are sometimes late.
func (c *Calendar) notice(from, to int) int {
	s := c.spec
	_, largest := s.Extremes()
	largest = max(min(largest, to-from), 1)
	resizes := (to - from + largest - 1) / largest
	steps := resizes * s.Duration(from, largest)
	if s.Resize.Overlap {
		steps += s.Resize.BootSteps
	}
	return steps + steps/4 + 1
}

// longestNotice is how far ahead an event can matter.
func (c *Calendar) longestNotice() int {
	shrink, _ := c.spec.Extremes()
	return c.spec.LongestDuration(shrink) + c.notice(c.spec.MinNodes, c.spec.MaxNodes)
}
