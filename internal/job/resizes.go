package job

import (
	"errors"
	"fmt"
	"time"

	"github.com/tideline/tideline/runtime/trainer"
)

// leastCountedStep is the shortest at which a policy's history holds a day, and so can count that day's resizes.
const leastCountedStep = Duration(2 * time.Second)

// Spec returns the cluster's limits, actions and resizes as a policy states them.
func (c *Cluster) Spec(step Duration) trainer.Spec {
	return trainer.Spec{
		Step: time.Duration(step), Actions: c.Actions, CooldownSteps: c.Cooldown.Steps(step),
		MinNodes: c.MinNodes, MaxNodes: c.MaxNodes, InitialNodes: c.InitialNodes, MultipleOf: c.MultipleOf,
		Resize: trainer.Resize{
			BootSteps: c.Boot.Steps(step), DrainSteps: c.Drain.Steps(step), Drag: c.ResizeDrag,
			Serial: c.Resize == "serial", Overlap: c.Resize == "overlap",
			StreamSteps: float64(c.Streaming) / float64(step), MostPerDay: c.MostPerDay,
			SettleSteps: c.Settle.Steps(step), SettleDrag: c.SettleDrag,
		},
	}
}

// oneAtATime reports whether any key is given that makes no sense for resizes that overlap.
func (c *Cluster) oneAtATime() bool {
	return c.Cooldown > 0 || c.ResizeDrag > 0 || c.Settle > 0 || c.MostPerDay > 0
}

func (c *Cluster) checkResizes(section string, step Duration) error {
	if err := oneOf("cluster.resize", &c.Resize, "parallel", "serial", "overlap"); err != nil {
		return err
	}
	spec := c.Spec(step)
	shrink, growth := spec.Extremes()
	longest := max(spec.Resize.Steps(c.MinNodes-shrink, shrink), spec.Resize.Steps(c.MinNodes, growth))
	switch {
	case min(c.Boot, c.Drain, c.Cooldown, c.Streaming, c.Settle) < 0:
		return errors.New("cluster.boot, drain, cooldown, streaming and settle cannot be negative")
	case max(longest, spec.CooldownSteps, spec.Resize.SettleSteps) > maxSteps:
		return fmt.Errorf("a resize or cluster.cooldown lasts more than %d steps; choose a longer %s.step",
			maxSteps, section)
	case c.ResizeDrag < 0 || c.ResizeDrag >= 1:
		return errors.New("cluster.resize_drag must be at least 0 and below 1")
	case c.SettleDrag < 0 || c.SettleDrag >= 1 || c.SettleDrag > 0 && c.Settle == 0:
		return errors.New("cluster.settle_drag must be at least 0 and below 1, and needs cluster.settle")
	case c.Streaming > 0 && !spec.Resize.Serial:
		return errors.New("cluster.streaming needs cluster.resize: serial")
	case c.MostPerDay < 0 || c.MostPerDay == 1:
		return errors.New("cluster.max_resizes_per_day must be at least 2, so that a shrink can be undone")
	case c.MostPerDay > 0 && step < leastCountedStep:
		return fmt.Errorf("cluster.max_resizes_per_day needs a %s.step of at least %v", section, leastCountedStep)
	case spec.Resize.Overlap && c.oneAtATime():
		return errors.New("cluster.cooldown, resize_drag, settle and max_resizes_per_day are for " +
			"one resize at a time, and not for resize: overlap")
	}
	return nil
}
