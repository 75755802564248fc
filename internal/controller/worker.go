package controller

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/controller/monitor"
	"github.com/tideline/tideline/internal/controller/target"
)

// worker controls one service.
type worker struct {
	// These are set once, and safe to share.
	process  *process
	config   *config.Config
	settings core.Settings
	log      *slog.Logger
	problems *problems
	counters counters
	sources  *sources
	follower *follower
	// Each answer to KEDA costs requests to the API server, of which the loop must not run short.
	kedaAnswers *rate.Limiter
	published   atomic.Pointer[status]

	// These belong to the loop's goroutine.
	core        *core.Core
	policy      *core.Policy
	nextPolicy  *core.Policy // that waits for a turn
	state       *state
	recordings  *recordings
	past        past
	calendar    calendar
	attempts    attempts
	status      status
	lastRow     time.Time
	totalsSaved time.Time
	warnedOfHPA bool
}

// newWorker finds what it can of a wrong configuration. It contacts nothing and writes nothing.
func (p *process) newWorker(ctx context.Context, conf *config.Config) (w *worker, err error) {
	log := p.serviceLog.With("service", conf.Service)
	w = &worker{
		process: p, config: conf, log: log, problems: &problems{log: log}, counters: newCounters(conf.Service),
		attempts: attempts{outcomes: make(chan outcome, 1)}, kedaAnswers: rate.NewLimiter(5, 10),
	}
	w.sources, err = p.newSources(conf, w.problems)
	if err != nil {
		return nil, err
	}
	w.state = p.newState(conf, w.sources.targetName(), log, w.problems)
	w.settings = settingsOf(conf, w.sources)
	w.core = core.New(w.settings)
	w.status = status{Service: conf.Service, Mode: conf.Mode, Target: w.sources.targetName()}
	if conf.BesideHPA() {
		w.status.Mode = "beside-hpa"
	}
	w.follower, err = p.newFollower(ctx, conf, w.settings)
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
		MaxAge:        time.Duration(conf.Policy.MaxAge),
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
func (w *worker) open() (err error) {
	if err := w.state.open(w.core); err != nil {
		return err
	}
	w.recordings, err = openRecordings(w.config.Recordings, w.settings.Columns, w.problems)
	if err != nil {
		return err
	}
	w.showTotals()
	w.publish()
	return w.noteBorrowedHPA()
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
	kept, err := w.follower.lastGood()
	w.problems.report("kept_policy", err)
	w.useInTurn(ctx, kept)
	policies := make(chan *core.Policy)
	background.Go(func() { w.follower.run(ctx, policies, w.problems) })

	w.loop(ctx, policies)

	w.awaitAttempts(context.WithoutCancel(ctx))
	w.keepHouse(true)
	background.Wait()
}
