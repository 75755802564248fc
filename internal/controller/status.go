package controller

import (
	"context"
	"log/slog"
	"maps"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/tideline/tideline/internal/controller/core"
)

// status is what HTTP shows. The loop publishes copies, and replaces what they point to instead of changing it.
type status struct {
	Service  string            `json:"service"`
	Mode     string            `json:"mode"`
	Target   string            `json:"target"`
	Leading  bool              `json:"leading"`
	Paused   bool              `json:"paused"`
	Policy   *policyStatus     `json:"policy,omitempty"`
	Cluster  *clusterStatus    `json:"cluster,omitempty"`
	Resize   *resizeStatus     `json:"resize,omitempty"`
	Decision *decisionStatus   `json:"decision,omitempty"`
	Shadow   *core.Comparison  `json:"shadow,omitempty"`
	Failing  map[string]string `json:"failing,omitempty"`

	at     time.Time
	step   time.Duration
	memory string // as it is stored
}

type policyStatus struct {
	Version   string    `json:"version"`
	Step      string    `json:"step"`
	DataUntil time.Time `json:"data_until,omitzero"`
}

type clusterStatus struct {
	Wanted int    `json:"wanted"`
	Ready  int    `json:"ready"`
	Busy   string `json:"busy,omitempty"`
	paused bool
}

type resizeStatus struct {
	Key   string    `json:"key,omitempty"`
	Stage string    `json:"stage"`
	From  int       `json:"from"`
	To    int       `json:"to"`
	Began time.Time `json:"began"`
	Stuck bool      `json:"stuck"`
}

type decisionStatus struct {
	Row         time.Time    `json:"row"`
	Load        *float64     `json:"load"`
	Informed    bool         `json:"informed"`
	Recommended core.Verdict `json:"recommended"`
	Limited     core.Verdict `json:"limited"`
	Done        core.Verdict `json:"done"`
}

func (c *controller) publish() {
	s := c.status
	s.at, s.step, s.memory = time.Now(), c.stepLength(), c.saved
	position, _ := pauseSwitch(c.config.Limits.PauseFile) // each step reports its error
	s.Paused = position != core.Off || s.Cluster != nil && s.Cluster.paused
	if r := c.core.Memory().Resize; r.Stage != "" {
		s.Resize = &resizeStatus{r.Key, string(r.Stage), r.From, r.To, r.Began, c.core.Stuck(now())}
	}
	c.published.Store(&s)
}

// unfit says why the last decision is not one to go by, or returns "".
func (s *status) unfit() string {
	switch d := s.Decision; {
	case s.Policy == nil:
		return "There is no policy yet."
	case d == nil || time.Since(d.Row) > 3*s.step+time.Minute:
		return "There has been no recent decision."
	case !d.Informed:
		return d.Recommended.Message
	}
	return ""
}

// report logs a decision and shows it.
func (c *controller) report(in core.Input, r core.Result) {
	decision := &decisionStatus{Row: in.Row.Time, Informed: r.Informed, Recommended: r.Recommended, Limited: r.Limited, Done: r.Done}
	fields := []any{"event", "decision", "row", in.Row.Time, "mode", c.config.Mode, "reason", r.Done.Reason}
	if c.policy != nil {
		fields = append(fields, "policy", c.policy.Version)
		if load := in.Row.Value(c.policy.Signal); !math.IsNaN(load) && !math.IsInf(load, 0) {
			decision.Load, fields = &load, append(fields, "load", load)
		}
	}
	if in.Target != nil {
		fields = append(fields, "nodes", r.Seen.Nodes, "ready", in.Target.Ready, "resizing", r.Seen.Resizing,
			"recommended", r.Recommended.Nodes, "recommended_reason", r.Recommended.Reason, "limited", r.Limited.Nodes)
	}
	if r.Order != nil {
		fields = append(fields, "to", r.Order.To, "key", r.Order.Key)
	}
	if r.Shadow != nil {
		c.status.Shadow, fields = r.Shadow, append(fields, "shadow_nodes", r.Shadow.Policy.Nodes)
	}
	c.log.Info(r.Done.Message, fields...)
	c.counters.decisions.WithLabelValues(r.Done.Reason).Inc()
	c.status.Decision = decision
}

// problems keeps what each source last said, and logs a lasting error once a minute. It is safe for several goroutines.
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
	switch p.latest[source] = message; {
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
