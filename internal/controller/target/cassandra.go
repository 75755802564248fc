package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/controller/ring"
)

// cassandra is a data center on plain machines. An order only goes into the journal, and Run carries it out.
type cassandra struct {
	*runner
	start, stop   []string
	hosts         []string
	limits        ring.Limits
	poll, timeout time.Duration
	nodetool      ring.Nodetool
	watch         *ring.Watch
	journal       journalFile
	ordered       chan struct{}

	mutex sync.Mutex
	// While Run is at work it looks at the ring often, and Read goes by that.
	seen   *ring.Datacenter
	seenAt time.Time
	// inspected is the ring as Resize found it. Run takes it for its first change, which follows at once.
	inspected *ring.Datacenter
}

func newCassandra(target config.Target) (Target, error) {
	settings := target.Cassandra
	r, err := newRunner(settings.Folder)
	if err != nil {
		return nil, err
	}
	nodetool, nodetoolErr := r.prepare("target.cassandra.nodetool", settings.Nodetool)
	start, startErr := r.prepare("target.cassandra.start", settings.Start)
	stop, stopErr := r.prepare("target.cassandra.stop", settings.Stop)
	if err := errors.Join(nodetoolErr, startErr, stopErr); err != nil {
		return nil, err
	}
	c := &cassandra{
		runner: r, start: start, stop: stop, hosts: settings.Hosts,
		limits: ring.Limits{
			DiskBytes: settings.DiskGB * 1e9, MostDiskShare: target.MaxDiskShare, Keep: settings.Hosts,
		},
		poll:    time.Duration(settings.Poll),
		timeout: time.Duration(target.Timeout),
		journal: journalFile{settings.Journal, settings.Hosts},
		ordered: make(chan struct{}, 1),
	}
	c.nodetool = func(ctx context.Context, address string, arguments ...string) (string, error) {
		printed, err := r.run(ctx, append(fill(nodetool, "{host}", address), arguments...), nil, nil)
		if err != nil {
			return "", fmt.Errorf("%s on %s: %w", arguments[0], address, err)
		}
		return string(printed), nil
	}
	c.watch = &ring.Watch{Source: c.nodetool}
	return c, nil
}

func (c *cassandra) String() string { return "cassandra " + slices.Min(c.hosts) }

func (c *cassandra) Read(ctx context.Context) (core.Reading, error) {
	// The journal comes first. Were the ring older than it, a resize that had just ended would seem undone.
	j, err := c.journal.load()
	if err != nil {
		return core.Reading{}, err
	}
	c.mutex.Lock()
	d, age := c.seen, time.Since(c.seenAt)
	c.mutex.Unlock()
	if j == nil || age > 2*c.poll {
		d, err = c.look(ctx, c.watch.Look)
		if err != nil {
			return core.Reading{}, err
		}
	}
	reading := core.Reading{
		Wanted: len(d.Nodes), Ready: d.Serving(), Present: len(d.Nodes), Racks: len(d.Racks()), Busy: d.Trouble,
		Resizing: slices.ContainsFunc(d.Nodes, func(n ring.Node) bool {
			return n.State == ring.Joining || n.State == ring.Leaving
		}),
	}
	if j != nil {
		reading.Wanted = j.Wanted
		reading.Present = max(reading.Present, j.Wanted)
		reading.Resizing = j.Stage != cleaning
		reading.Busy = j.describe()
	}
	limitShrinks(&reading, d, c.limits)
	return reading, nil
}

// limitShrinks says in a reading how far a data center may shrink.
func limitShrinks(reading *core.Reading, d *ring.Datacenter, limits ring.Limits) {
	removable, why := d.Removable(limits)
	reading.Fewest, reading.WhyNoFewer = len(d.Nodes)-len(removable), why
}

type lookAtRing func(ctx context.Context, contacts []string) (*ring.Datacenter, error)

func (c *cassandra) look(ctx context.Context, by lookAtRing) (*ring.Datacenter, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	d, err := by(ctx, c.hosts)
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.seen, c.seenAt = d, time.Now()
	return d, nil
}

func (c *cassandra) Resize(ctx context.Context, order core.Order) (core.Outcome, error) {
	j, err := c.journal.load()
	switch {
	case err != nil:
		return core.Failed, err
	case j != nil && j.Wanted == order.To:
		return core.Applied, nil
	case j != nil:
		return core.Refused, errors.New(j.describe())
	}
	d, err := c.look(ctx, c.watch.Inspect)
	if err != nil {
		return core.Failed, err
	}
	if len(d.Nodes) == order.To {
		return core.Applied, nil
	}
	if err := allows(d, c.limits, order); err != nil {
		return core.Refused, err
	}
	c.mutex.Lock()
	c.inspected = d
	c.mutex.Unlock()
	if err := c.journal.save(&journal{Key: order.Key, Wanted: order.To, Stage: choosing}); err != nil {
		return core.Failed, err
	}
	select {
	case c.ordered <- struct{}{}:
	default:
	}
	return core.Applied, nil
}

// allows says why a data center that has just been inspected cannot take an order.
func allows(d *ring.Datacenter, limits ring.Limits, order core.Order) error {
	removable, why := d.Removable(limits)
	switch {
	case d.Trouble != "":
		return errors.New(d.Trouble)
	case len(d.Nodes) != order.From:
		return fmt.Errorf("the ring has %d nodes, and no longer %d", len(d.Nodes), order.From)
	case order.To < len(d.Nodes)-len(removable):
		return errors.New(why)
	}
	return nil
}
