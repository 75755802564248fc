package controller

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/controller/monitor"
	"github.com/tideline/tideline/internal/controller/target"
)

// worker controls one service.
type worker struct {
	// These are set once, and safe to share.
	process   *process
	config    *config.Config
	settings  core.Settings
	log       *slog.Logger
	problems  *problems
	counters  counters
	sources   *sources
	follower  *follower
	published atomic.Pointer[status]

	// These belong to the loop's goroutine.
	core       *core.Core
	policy     *core.Policy
	state      *state
	recordings *recordings
	past       past
	calendar   calendar
	attempts   attempts
	status     status
	lastRow    time.Time
}

// newWorker finds what it can of a wrong configuration. It contacts nothing and writes nothing.
func (p *process) newWorker(ctx context.Context, conf *config.Config, log *slog.Logger) (w *worker, err error) {
	log = log.With("service", conf.Service)
	w = &worker{
		process: p, config: conf, log: log, problems: &problems{log: log}, counters: newCounters(),
		attempts: attempts{outcomes: make(chan outcome)},
	}
	w.sources, err = newSources(conf, log, w.problems)
	if err != nil {
		return nil, err
	}
	w.state, err = newState(conf, w.sources.targetName(), log, w.problems)
	if err != nil {
		return nil, err
	}
	w.settings = settingsOf(conf, w.sources)
	w.core = core.New(w.settings)
	w.status = status{Service: conf.Service, Mode: conf.Mode, Target: w.sources.targetName()}
	w.follower, err = newFollower(ctx, conf, w.settings)
	return w, err
}

func settingsOf(conf *config.Config, sources *sources) core.Settings {
	settings := core.Settings{
		Service:       conf.Service,
		TrainedFor:    conf.Policy.TrainedFor,
		Acting:        conf.Acting(),
		Ring:          conf.Target.IsRing(),
		Floor:         conf.Limits.Floor,
		Ceiling:       conf.Limits.Ceiling,
		StuckAfter:    time.Duration(conf.Limits.StuckAfter),
		RespectManual: time.Duration(conf.Limits.RespectManual),
		TimeLimit:     time.Duration(conf.Target.Timeout),
		Columns:       sources.monitor.Columns(),
		Rates:         conf.Monitor.Rates(),
	}
	if sources.prometheus != nil {
		settings.Lookback = sources.prometheus.Lookback()
	}
	return settings
}

// open takes the service's folders, and gives HTTP a status to show.
func (w *worker) open() (unlock func(), err error) {
	unlock, err = w.state.open(w.core)
	if err != nil {
		return nil, err
	}
	w.recordings, err = openRecordings(w.config.Recordings, w.settings.Columns, w.problems)
	if err != nil {
		unlock()
		return nil, err
	}
	w.publish()
	w.registerMetrics()
	return unlock, nil
}

// run returns once ctx has ended and everything is saved.
func (w *worker) run(ctx context.Context) {
	var background sync.WaitGroup
	if ganglia, ok := w.sources.monitor.(*monitor.Ganglia); ok {
		background.Go(func() { ganglia.Run(ctx) })
	}
	if sequencer, ok := w.sources.target.(target.Sequencer); ok && w.config.Acting() {
		say := func(step string) { w.log.Info("Resizing: "+step+".", "event", "resize_step") }
		// Nothing waits for it, since a stop must not wait for a machine to start.
		go sequencer.Run(ctx, say, func(err error) { w.problems.report("resize", err) })
	}
	// The lease outlasts the loop, which has its last outcome to save.
	holding, stopHolding := context.WithCancel(context.WithoutCancel(ctx))
	background.Go(func() { w.state.holdLease(holding) })

	kept, err := w.follower.lastGood()
	w.problems.report("kept_policy", err)
	w.use(kept)
	policies := make(chan *core.Policy)
	background.Go(func() { w.follower.run(ctx, policies, w.problems) })

	w.loop(ctx, policies)

	w.keepHouse(true)
	w.awaitAttempts(holding)
	stopHolding()
	background.Wait()
}
