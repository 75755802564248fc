package train

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tideline/tideline/export"
	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/store"
	"github.com/tideline/tideline/train/internal/fleet"
	"github.com/tideline/tideline/train/internal/nightly"
	"github.com/tideline/tideline/train/internal/torch"
)

// ErrHeld is what Nightly's error wraps if nothing failed, but the gate kept some service's policy in place.
var ErrHeld = fault.ErrHeld

// NightlyOptions say where a night publishes. Their Job may be a fleet, and a night always resumes.
type NightlyOptions struct {
	Options
	Store    string    // a folder, or an s3:// address
	SignKey  string    // the path of an Ed25519 private key; empty publishes unsigned files
	Unsigned bool      // without SignKey, publish even where the store has signed versions
	Textfile string    // the path for Prometheus' metrics; by default tideline.prom in Out
	Now      time.Time // the night's time; by default the present, and never later
	// Shards splits a fleet among that many runs, of which this is number Shard, counted from 0.
	Shard, Shards int
}

// Nightly trains each job on its rolling window, and publishes the policies that pass the gate.
// Once any service has an outcome it returns a result, beside the error of the worst one.
func Nightly(ctx context.Context, options NightlyOptions) (*Result, error) {
	config, err := options.config()
	if err != nil {
		return nil, err
	}
	if err := options.connect(ctx, &config); err != nil {
		config.ReportFailure()
		return nil, err
	}
	summary, err := nightly.Run(ctx, config)
	if summary == "" {
		return nil, err
	}
	return &Result{Summary: summary}, err
}

// config settles where the night writes, so that any later failure can be told in its textfile.
func (o NightlyOptions) config() (nightly.Config, error) {
	c := nightly.Config{
		Job:      o.Job,
		Set:      o.Set,
		KindOf:   kindOf,
		Out:      o.Out,
		Textfile: cmp.Or(o.Textfile, filepath.Join(o.Out, "tideline.prom")),
		Unsigned: o.Unsigned,
		Now:      cmp.Or(o.Now, time.Now()),
		Shard:    fleet.Shard{Index: o.Shard, Count: cmp.Or(o.Shards, 1)},
		Log:      &lockedWriter{out: cmp.Or(o.Log, io.Discard)},
	}
	if o.Out == "" {
		return c, fault.Input("give a folder for the results")
	}
	if o.Shard < 0 || o.Shard >= c.Shard.Count {
		return c, fault.Input("there is no shard %d among %d; they count from 0", o.Shard, c.Shard.Count)
	}
	return c, c.CheckTextfile()
}

// connect checks the other options, and gives the night its store, key and device.
func (o NightlyOptions) connect(ctx context.Context, c *nightly.Config) (err error) {
	c.Threads, err = settleThreads(o.Out, o.Threads)
	switch {
	case err != nil:
		return err
	case store.InFuture(c.Now):
		return fault.Input("--now %s is in the future; it can only replay a past night", c.Now.Format(time.RFC3339))
	case strings.HasPrefix(strings.ToLower(o.Store), "https://"):
		return fault.Input("an https:// store can only be read; publish to the folder or bucket behind it")
	}
	c.Store, err = store.Open(ctx, o.Store)
	if err != nil {
		return err
	}
	if o.SignKey != "" {
		c.Key, err = export.LoadPrivateKey(o.SignKey)
		if err != nil {
			return fault.Input("%w", err)
		}
	}
	c.ChooseDevice = func(jobs []*job.Document) torch.Device {
		log := progress.New(c.Log)
		defer func() { log.Start("", 0).Close() }() // says which device
		return chooseDevice(o.Device, workloadOf(c.Threads, jobs...), log)
	}
	return checkDevice(o.Device)
}

// lockedWriter lets a fleet's services share one log.
type lockedWriter struct {
	mutex sync.Mutex
	out   io.Writer
}

func (w *lockedWriter) Write(line []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.out.Write(line)
}
