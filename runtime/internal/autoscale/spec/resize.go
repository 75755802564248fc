package spec

import (
	"errors"
	"math"
)

// Resize says how long a change of size takes, what it costs in capacity meanwhile, and how often it may be made.
type Resize struct {
	BootSteps  int `json:"boot_steps"`
	DrainSteps int `json:"drain_steps"`
	// Serial means that nodes join and leave one after another, as in Cassandra.
	Serial bool `json:"serial,omitempty"`
	// Overlap means that a resize need not wait for the one before, as in a Deployment.
	Overlap bool `json:"overlap,omitempty"`
	// Drag is the share of capacity that is lost while nodes join or leave.
	Drag float64 `json:"drag,omitempty"`

	// StreamSteps is how long all the data would take to reach one node. Each of n nodes holds an nth of it,
	// and takes that much longer to join or leave.
	StreamSteps float64 `json:"stream_steps,omitempty"`
	// SettleSteps follow a growth. The new nodes serve, but cold caches and cleanup take SettleDrag of the capacity.
	SettleSteps int     `json:"settle_steps,omitempty"`
	SettleDrag  float64 `json:"settle_drag,omitempty"`
	// MostPerDay bounds the resizes in any 24 hours, unless it is 0.
	MostPerDay int `json:"most_per_day,omitempty"`
}

// Steps returns the number of steps for which a change from some nodes boots or drains.
func (r *Resize) Steps(nodes, change int) int {
	steps := r.BootSteps
	if change < 0 {
		steps = r.DrainSteps
	}
	if r.StreamSteps > 0 {
		// From 4 to 7, the nodes join rings of 5, 6 and 7, whose middle is 6.
		middle := float64(2*nodes+change+1) / 2
		steps += int(math.Round(r.StreamSteps / max(middle, 1)))
	}
	if change == 0 || r.Serial {
		steps *= max(change, -change)
	}
	return steps
}

// Settles returns the number of steps for which a cluster settles after those.
func (r *Resize) Settles(change int) int {
	if change > 0 {
		return r.SettleSteps
	}
	return 0
}

// CoolingDown reports whether it is too soon for a resize, so many steps into the rest after the last.
func (s *Spec) CoolingDown(rested int) bool { return rested < s.CooldownSteps }

// Duration returns the number of steps from the choice of a change to the next choice.
func (s *Spec) Duration(nodes, change int) int {
	if change == 0 || s.Resize.Overlap {
		return 1
	}
	return s.Resize.Steps(nodes, change) + s.Resize.Settles(change) + max(1, s.CooldownSteps)
}

// LongestDuration is Duration in the smallest cluster that can make a change, whose nodes have the most data.
func (s *Spec) LongestDuration(change int) int { return s.Duration(s.MinNodes-min(change, 0), change) }

// DaySteps returns the number of steps that cover a day.
func (s *Spec) DaySteps() int { return int((Day + s.Step - 1) / s.Step) }

// WithinDailyLimit reports whether a change may follow the growths and shrinks of the last day.
// Shrinks get at most half of the limit and never the last of it, so that a rising load can still be met.
func (r *Resize) WithinDailyLimit(change, growths, shrinks int) bool {
	left := r.MostPerDay - growths - shrinks
	switch {
	case r.MostPerDay == 0 || change == 0:
		return true
	case change > 0:
		return left >= 1
	}
	return left >= 2 && shrinks < r.MostPerDay/2
}

// HasRingTerms reports whether the spec says anything of resizes that only format version 3 can.
func (s *Spec) HasRingTerms() bool {
	r := &s.Resize
	return r.StreamSteps != 0 || r.SettleSteps != 0 || r.SettleDrag != 0 || r.MostPerDay != 0 || s.Prices.Resize != 0
}

func (s *Spec) validateResize() error {
	r := &s.Resize
	isShare := func(x float64) bool { return x >= 0 && x < 1 }
	switch {
	case !isShare(r.Drag) || !isShare(r.SettleDrag):
		return errors.New("the drag of a resize is not a share")
	case !(r.StreamSteps >= 0 && r.StreamSteps <= maxSteps*MostNodes) || r.StreamSteps > 0 && !r.Serial:
		return errors.New("the time of streaming is out of range, or the resizes are not serial")
	case r.MostPerDay < 0 || r.MostPerDay == 1 || r.MostPerDay > 0 && s.DaySteps() > maxCycleSteps:
		return errors.New("the most resizes for a day are under 2, or a day has too many steps to count them")
	case r.Overlap && s.HasRingTerms():
		return errors.New("resizes that overlap have no settling, price or daily limit")
	}
	return nil
}
