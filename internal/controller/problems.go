package controller

import (
	"context"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"
)

// problems keeps what each source last said, and logs a lasting error once a minute.
// It is safe for several goroutines.
type problems struct {
	log *slog.Logger

	mutex  sync.Mutex
	latest map[string]string // "" for a source that works
	logged map[string]time.Time
}

func (p *problems) report(source string, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.latest == nil {
		p.latest, p.logged = map[string]string{}, map[string]time.Time{}
	}
	message, failing := "", p.latest[source] != ""
	if err != nil {
		message = strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	p.latest[source] = message
	switch {
	case err == nil && failing:
		p.log.Info(source+" works again.", "event", "recovered", "source", source)
	case err != nil && (!failing || time.Since(p.logged[source]) >= time.Minute):
		p.logged[source] = time.Now()
		p.log.Error(source+": "+message, "event", "failing", "source", source)
	}
}

// reportUnlessStopping passes over the errors that stopping the controller causes.
func (p *problems) reportUnlessStopping(ctx context.Context, source string, err error) {
	if ctx.Err() == nil {
		p.report(source, err)
	}
}

func (p *problems) all() map[string]string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return maps.Clone(p.latest)
}

// failing is all, less the sources that work.
func (p *problems) failing() map[string]string {
	failing := map[string]string{}
	for source, message := range p.all() {
		if message != "" {
			failing[source] = message
		}
	}
	return failing
}
