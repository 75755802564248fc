package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tideline/tideline/internal/controller/ring"
)

// errNotYet is a step's answer while it waits for the ring.
var errNotYet = errors.New("not yet")

// A step does a stage's work, and moves the journal on. It sets the stage to "" at the end of the resize.
type step func(c *cassandra, ctx context.Context, j *journal) error

var steps = map[stage]step{
	choosing: (*cassandra).choose,
	starting: (*cassandra).startMachine,
	joining:  (*cassandra).awaitJoin,
	cleaning: (*cassandra).cleanUp,
	leaving:  (*cassandra).decommission,
	stopping: (*cassandra).stopMachine,
}

// Run implements Sequencer.
func (c *cassandra) Run(ctx context.Context, say func(step string), fail func(error)) {
	said, pause := "", c.poll
	for {
		j, err := c.journal.load()
		if j != nil {
			if now := j.describe(); now != said {
				said = now
				say(now)
			}
			err = c.advance(ctx, j)
		}
		switch {
		case ctx.Err() != nil:
			return
		case err == nil && j != nil:
			fail(nil)
			continue
		case err == nil || errors.Is(err, errNotYet):
			fail(nil)
			pause = c.poll
		default:
			fail(err)
			pause = max(min(2*pause, 5*time.Minute), c.poll)
		}
		select {
		case <-ctx.Done():
			return
		case <-c.ordered:
		case <-time.After(pause):
		}
	}
}

func (c *cassandra) advance(ctx context.Context, j *journal) error {
	key := j.Key
	if err := steps[j.Stage](c, ctx, j); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err() // the folder may be another process's by now
	}
	// A step can take hours, in which the resize may have been given up.
	current, err := c.journal.load()
	if current == nil || current.Key != key {
		return err
	}
	if j.Stage == "" {
		return os.Remove(c.journal.path)
	}
	return c.journal.save(j)
}

// choose inspects the whole ring before each node's move.
func (c *cassandra) choose(ctx context.Context, j *journal) error {
	c.mutex.Lock()
	d := c.inspected
	c.inspected = nil
	c.mutex.Unlock()
	if d == nil {
		var err error
		// The quick look spares every node a question at each poll, for as long as the same trouble lasts.
		for _, by := range []lookAtRing{c.watch.Look, c.watch.Inspect} {
			d, err = c.look(ctx, by)
			if err != nil {
				return err
			}
			if d.Trouble != "" {
				return fmt.Errorf("the resize to %d nodes waits, since %s", j.Wanted, d.Trouble)
			}
		}
	}
	removable, _ := d.Removable(c.limits)
	switch {
	case len(d.Nodes) < j.Wanted:
		j.Stage, j.Rack, j.Older = starting, d.SmallestRack(), d.Addresses()
	case len(d.Nodes) > j.Wanted && len(removable) > 0:
		j.Stage, j.Host = leaving, removable[0].Address
	default:
		j.Stage = "" // the size is reached, or the disks have filled meanwhile
	}
	return nil
}

// command runs one of the operator's. It is not broken off when the controller stops.
func (c *cassandra) command(ctx context.Context, words []string, environment ...string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.timeout)
	defer cancel()
	_, err := c.run(ctx, words, nil, environment)
	return err
}

func (c *cassandra) startMachine(ctx context.Context, j *journal) error {
	if !j.Tried.IsZero() {
		// An earlier attempt outlives a killed controller, and one that failed may still have made a machine.
		d, err := c.look(ctx, c.watch.Look)
		switch {
		case err != nil:
			return err
		case len(d.Nodes) > len(j.Older):
			j.Stage, j.Tried = joining, time.Time{}
			return nil
		case time.Since(j.Tried).Abs() < c.timeout || d.Trouble != "":
			return errNotYet
		}
	}
	j.Tried = time.Now().UTC()
	if err := c.journal.save(j); err != nil {
		return err
	}
	key := fmt.Sprintf("%s-%d", j.Key, len(j.Older)+1)
	err := c.command(ctx, fill(c.start, "{rack}", j.Rack, "{key}", key), "TIDELINE_RACK="+j.Rack, "TIDELINE_KEY="+key)
	if err != nil {
		return fmt.Errorf("starting a machine, which is tried again after %v: %w", c.timeout, err)
	}
	j.Stage, j.Tried = joining, time.Time{}
	return nil
}

func (c *cassandra) awaitJoin(ctx context.Context, j *journal) error {
	d, err := c.look(ctx, c.watch.Look)
	if err != nil {
		return err
	}
	isNew := func(n ring.Node) bool { return !slices.Contains(j.Older, n.Address) }
	switch i := slices.IndexFunc(d.Nodes, isNew); {
	case i < 0 || !d.Nodes[i].Serves():
		return errNotYet
	case len(d.Nodes) < j.Wanted:
		j.Stage = choosing
	default:
		j.Stage = cleaning
	}
	return nil
}

// cleanUp does one node. A cleanup that is repeated finds nothing to do.
func (c *cassandra) cleanUp(ctx context.Context, j *journal) error {
	if _, err := c.nodetool(ctx, j.Older[0], "cleanup"); err != nil {
		d, lookErr := c.look(ctx, c.watch.Look)
		if lookErr != nil || slices.Contains(d.Addresses(), j.Older[0]) {
			return err
		}
		// Someone has taken that node out of the ring.
	}
	j.Older = j.Older[1:]
	if len(j.Older) == 0 {
		j.Stage = ""
	}
	return nil
}

// decommission goes on only once the node itself says that it has left. One that is just missing from
// the ring's status may still have the only copy of some data.
func (c *cassandra) decommission(ctx context.Context, j *journal) error {
	mode, err := c.nodetool.Mode(ctx, j.Host)
	switch {
	case err != nil:
		return err
	case mode == ring.Decommissioned:
		j.Stage = stopping
		return nil
	case mode == ring.StillLeaving && !j.Tried.IsZero() && time.Since(j.Tried).Abs() < c.timeout:
		return errNotYet
	}
	// A repeat changes nothing in a node that is still at it, and resumes in one whose streams have failed.
	j.Tried = time.Now().UTC()
	if err := c.journal.save(j); err != nil {
		return err
	}
	if _, err := c.nodetool(ctx, j.Host, "decommission"); err != nil {
		return err
	}
	if mode, err = c.nodetool.Mode(ctx, j.Host); err != nil || mode != ring.Decommissioned {
		return cmp.Or(err, errNotYet)
	}
	j.Stage = stopping
	return nil
}

func (c *cassandra) stopMachine(ctx context.Context, j *journal) error {
	d, err := c.look(ctx, c.watch.Look)
	switch {
	case err != nil:
		return err
	case slices.Contains(d.Addresses(), j.Host):
		return errNotYet // the others have yet to hear that it has left
	}
	if err := c.command(ctx, fill(c.stop, "{host}", j.Host), "TIDELINE_HOST="+j.Host); err != nil {
		return fmt.Errorf("stopping the machine %s: %w", j.Host, err)
	}
	j.Stage, j.Host, j.Tried = choosing, "", time.Time{}
	if len(d.Nodes) <= j.Wanted {
		j.Stage = ""
	}
	return nil
}
