// Package controller runs a policy against a live service. It brings the time and the I/O to package core,
// which makes every decision.
package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/build"
	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/controller/kube"
	"github.com/tideline/tideline/internal/controller/monitor"
	"github.com/tideline/tideline/internal/controller/record"
	"github.com/tideline/tideline/internal/controller/target"
	"github.com/tideline/tideline/internal/fault"
)

// controller's fields from core on belong to the loop's goroutine. The others are set once, and safe to share.
type controller struct {
	config     *config.Config
	settings   core.Settings
	log        *slog.Logger
	problems   *problems
	counters   counters
	monitor    monitor.Monitor
	prometheus *monitor.Prometheus // nil without one
	target     target.Target       // nil where the monitor gives the size
	lease      *kube.Lease         // nil without one, and in shadow mode
	follower   *follower
	published  atomic.Pointer[status]

	core     *core.Core
	policy   *core.Policy
	recorder *record.Recorder
	status   status
	outcomes chan outcome
	contend  func() // for the lease, if there is one
	attempts int    // whose outcomes are yet to come

	saved                 string // the memory as it is stored
	term                  int    // of the lease, under which it was taken up
	lastRow, recorded     time.Time
	flushed, historySaved time.Time
	carriedSince          time.Time // the oldest row of a history that was carried over, until it is deepened
}

// assemble finds what it can of a wrong configuration. It contacts nothing and writes nothing.
func assemble(ctx context.Context, conf *config.Config, log *slog.Logger) (c *controller, err error) {
	log = log.With("service", conf.Service)
	c = &controller{config: conf, log: log, problems: &problems{log: log}, counters: newCounters(), outcomes: make(chan outcome)}
	c.settings = core.Settings{
		Service: conf.Service, Acting: conf.Acting(), Floor: conf.Limits.Floor, Ceiling: conf.Limits.Ceiling,
		StuckAfter: time.Duration(conf.Limits.StuckAfter), RespectManual: time.Duration(conf.Limits.RespectManual), TimeLimit: time.Duration(conf.Target.Timeout),
	}
	if conf.Monitor.Prometheus != nil {
		warn := func(warning string) { log.Warn(warning, "event", "prometheus_warning") }
		if c.prometheus, err = monitor.NewPrometheus(conf.Monitor.Prometheus, warn); err != nil {
			return nil, err
		}
		c.monitor, c.settings.Lookback = c.prometheus, c.prometheus.Lookback()
	}
	if conf.Monitor.Ganglia != nil {
		c.monitor = monitor.NewGanglia(conf.Monitor.Ganglia)
	}
	c.settings.Columns = c.monitor.Columns()
	if c.target, err = target.New(conf.Target); err != nil {
		return nil, err
	}
	// A replica in shadow mode that held the lease would keep the one that acts from acting.
	if conf.Lease != nil && conf.Acting() {
		if c.lease, err = kube.NewLease(conf.Lease); err != nil {
			return nil, err
		}
	}
	c.core = core.New(c.settings)
	c.status = status{Service: conf.Service, Mode: conf.Mode, Target: c.targetName()}
	c.follower, err = newFollower(ctx, conf, c.settings)
	return c, err
}

func (c *controller) targetName() string {
	if c.target == nil {
		return "monitor"
	}
	return c.target.String()
}

// Run controls a service until ctx ends. It fails only at start: after that, trouble is logged and outlived.
func Run(ctx context.Context, conf *config.Config, log *slog.Logger) error {
	c, err := assemble(ctx, conf, log)
	if err != nil {
		return err
	}
	unlock, err := c.openState()
	if err != nil {
		return err
	}
	defer unlock()
	if c.recorder, err = record.Open(conf.Recordings.Path, time.Duration(conf.Recordings.Keep)); err != nil {
		return fault.Input("recordings.path: %w", err)
	}
	for _, column := range []string{dataset.Load, dataset.Throughput, dataset.Nodes} {
		if c.recorded.IsZero() && slices.Contains(c.settings.Columns, column) {
			c.recorded = c.recorder.Last(column)
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", conf.Listen)
	if err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	c.log.Info("Started in "+conf.Mode+" mode.", "event", "start", "version", build.Version, "target", c.targetName(), "listen", listener.Addr().String())
	c.publish()

	var background sync.WaitGroup
	server := &http.Server{Handler: c.routes(), ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
	background.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			c.problems.report("http", err)
		}
	})
	if ganglia, is := c.monitor.(*monitor.Ganglia); is {
		background.Go(func() { ganglia.Run(ctx) })
	}
	// The lease outlasts the loop, which has its last outcome to save.
	holding, stopHolding := context.WithCancel(context.WithoutCancel(ctx))
	defer stopHolding()
	if c.lease != nil {
		// Without a policy a replica could only keep the other from acting.
		c.contend = func() {
			background.Go(func() { c.lease.Run(holding, func(err error) { c.problems.report("lease", err) }) })
		}
	}
	kept, err := c.follower.lastGood()
	c.problems.report("kept_policy", err)
	c.use(kept)
	policies := make(chan *core.Policy)
	background.Go(func() { c.follower.run(ctx, policies, c.problems) })

	c.loop(ctx, policies)

	c.finish(holding)
	stopHolding()
	_ = server.Close() // it can only fail to close a listener that is no longer needed
	background.Wait()
	if c.lease != nil {
		c.problems.report("lease", c.lease.Release(context.WithoutCancel(ctx)))
	}
	c.log.Info("Stopped.", "event", "stop")
	return nil
}
