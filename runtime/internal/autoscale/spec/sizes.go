package spec

import (
	"errors"
	"fmt"
	"slices"
	"sort"
)

// AnySize reports whether one resize may go to any allowed size.
func (s *Spec) AnySize() bool { return len(s.Actions) == 0 }

// Choices is the number of values that the policy's network gives.
func (s *Spec) Choices() int {
	switch {
	case !s.AnySize():
		return len(s.Actions)
	case s.Planner != nil:
		return 1 + len(Shifts)
	}
	return 1 + len(s.Targets)
}

// Allows reports whether a size is within the limits and fills its racks.
func (s *Spec) Allows(nodes int) bool {
	return nodes >= s.MinNodes && nodes <= s.MaxNodes && (s.MultipleOf == 1 || nodes%s.MultipleOf == 0)
}

// Permits reports whether one resize may make a change to some nodes.
func (s *Spec) Permits(nodes, change int) bool {
	return s.Allows(nodes+change) && (s.AnySize() || slices.Contains(s.Actions, change))
}

// Nearest returns the allowed size that is nearest to nodes, rounding up between racks.
func (s *Spec) Nearest(nodes int) int {
	nodes = min(max(nodes, s.MinNodes), s.MaxNodes)
	if s.MultipleOf == 1 {
		return nodes
	}
	return min((nodes+s.MultipleOf-1)/s.MultipleOf, s.MaxNodes/s.MultipleOf) * s.MultipleOf
}

// Least returns the least allowed size that is enough or, if none is, the largest.
func (s *Spec) Least(enough func(nodes int) bool) int {
	return s.Nearest(sort.Search(s.MaxNodes, enough))
}

// Toward returns the largest permitted change that does not take nodes past an allowed size.
func (s *Spec) Toward(nodes, wanted int) int {
	if s.AnySize() {
		return wanted - nodes
	}
	best := 0
	for _, change := range s.Actions {
		up := change > best && wanted > nodes && nodes+change <= wanted
		down := change < best && wanted < nodes && nodes+change >= wanted
		if (up || down) && s.Allows(nodes+change) {
			best = change
		}
	}
	return best
}

// Reaching returns the smallest permitted growth that takes nodes to wanted or, failing that, the largest.
func (s *Spec) Reaching(nodes, wanted int) int {
	if s.AnySize() {
		return max(s.Nearest(wanted)-nodes, 0)
	}
	best := 0
	for _, change := range s.Actions {
		if change > 0 && nodes+best < wanted && s.Allows(nodes+change) {
			best = change
		}
	}
	return best
}

// Extremes returns the largest shrink, which is below 0, and the largest growth.
func (s *Spec) Extremes() (shrink, growth int) {
	if s.AnySize() {
		return s.MinNodes - s.MaxNodes, s.MaxNodes - s.MinNodes
	}
	return s.Actions[0], s.Actions[len(s.Actions)-1]
}

// SmallestGrowth returns the first action above 0.
func (s *Spec) SmallestGrowth() int {
	first := slices.IndexFunc(s.Actions, func(change int) bool { return change > 0 })
	if first < 0 {
		return s.MultipleOf
	}
	return s.Actions[first]
}

func (s *Spec) validateSizes() error {
	shrink, growth := s.Extremes()
	listed := slices.Contains(s.Actions, 0) && ascending(s.Actions, func(a int) float64 { return float64(a) })
	switch {
	case s.MinNodes < 1 || s.MaxNodes > MostNodes || s.MultipleOf < 1 || !s.Allows(s.InitialNodes):
		return fmt.Errorf("the sizes are not 1 ≤ min ≤ initial ≤ max ≤ %d, in whole racks", MostNodes)
	case s.Choices() > maxActions || !s.AnySize() && !listed || max(-shrink, growth) > MostNodes:
		return fmt.Errorf("the actions are not up to %d ascending changes with 0 among them", maxActions)
	case slices.ContainsFunc(s.Targets, func(target float64) bool { return !positive(target) }):
		return errors.New("a target is not positive")
	case len(s.Targets) > 0 && (s.Forecast == nil || !s.AnySize()):
		return errors.New("targets need a forecast, and no actions")
	}
	return nil
}
