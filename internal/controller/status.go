package controller

import (
	"maps"
	"math"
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
	Held     *core.HeldSize    `json:"held,omitempty"`
	Cautious core.Caution      `json:"cautious,omitzero"`
	Recent   []pastDecision    `json:"recent,omitempty"` // newest first
	Shadow   *core.Comparison  `json:"shadow,omitempty"`
	Saving   *core.Saving      `json:"saving,omitempty"`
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
	Wanted  int    `json:"wanted"`
	Ready   int    `json:"ready"`
	Busy    string `json:"busy,omitempty"`
	reading *core.Reading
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
	Row         time.Time      `json:"row"`
	Load        *float64       `json:"load"`
	Forecast    *core.Forecast `json:"forecast,omitempty"`
	Informed    bool           `json:"informed"`
	Recommended core.Verdict   `json:"recommended"`
	Limited     core.Verdict   `json:"limited"`
	Done        core.Verdict   `json:"done"`
}

// keptDecisions is how many a status has.
const keptDecisions = 20

// pastDecision stands for some steps in a row with the same size and reason, by the last of them.
type pastDecision struct {
	Row   time.Time `json:"row"`
	Steps int       `json:"steps"`
	From  int       `json:"from"`
	core.Verdict
}

func (s *status) addDecision(d pastDecision) {
	earlier := s.Recent
	if len(earlier) > 0 && earlier[0].From == d.From && earlier[0].Nodes == d.Nodes && earlier[0].Reason == d.Reason {
		d.Steps, earlier = d.Steps+earlier[0].Steps, earlier[1:]
	}
	s.Recent = append([]pastDecision{d}, earlier[:min(len(earlier), keptDecisions-1)]...)
}

// status returns the member's as it is now.
func (m *member) status() status {
	if m.worker == nil {
		return status{Service: m.name, Failing: map[string]string{"start": m.failure.Error()}, at: time.Now()}
	}
	s := *m.worker.published.Load()
	s.Failing = m.worker.problems.failing()
	if p := m.worker.process; p.file.Alone {
		maps.Copy(s.Failing, p.problems.failing())
	}
	return s
}

// showTotals shows those of the present mode.
func (w *worker) showTotals() {
	totals := w.core.Totals()
	switch {
	case w.config.Acting() && !totals.Acting.Since.IsZero():
		w.status.Saving = &totals.Acting
	case !w.config.Acting() && totals.Shadow.Rows > 0:
		w.status.Shadow = &totals.Shadow
	}
}

func (w *worker) publish() {
	s := w.status
	s.at, s.step, s.memory = time.Now(), w.stepLength(), w.state.saved
	s.Leading = w.state.leading
	var reading *core.Reading
	if s.Cluster != nil {
		reading = s.Cluster.reading
	}
	position, _ := pauseSwitch(w.config.PauseFiles()) // each step reports its error
	held := core.HeldAt(now(), reading, w.sources.readHold())
	s.Paused = position != core.Off || reading != nil && reading.Paused || held.Unreadable != ""
	if held.Nodes > 0 {
		s.Held = &held
	}
	r := w.core.Memory().Resize
	if r.Stage != "" {
		s.Resize = &resizeStatus{r.Key, string(r.Stage), r.From, r.To, r.Began, w.core.Stuck(now())}
	}
	w.published.Store(&s)
}

// unfit says why the last decision is not one to go by, or returns "".
func (s *status) unfit() string {
	d := s.Decision
	switch {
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
func (w *worker) report(in core.Input, r core.Result) {
	decision := &decisionStatus{
		Row: in.Row.Time, Informed: r.Informed, Recommended: r.Recommended, Limited: r.Limited, Done: r.Done,
		Forecast: r.Forecast,
	}
	fields := []any{"event", "decision", "row", in.Row.Time, "mode", w.config.Mode, "reason", r.Done.Reason}
	if w.policy != nil {
		fields = append(fields, "policy", w.policy.Version)
		load := in.Row.Value(w.policy.Signal)
		if !math.IsNaN(load) && !math.IsInf(load, 0) {
			decision.Load, fields = &load, append(fields, "load", load)
		}
	}
	if in.Target != nil {
		fields = append(fields, "nodes", r.Seen.Nodes, "ready", in.Target.Ready, "resizing", r.Resizing,
			"recommended", r.Recommended.Nodes, "recommended_reason", r.Recommended.Reason, "limited", r.Limited.Nodes)
	}
	if r.Seen.Utilisation > 0 {
		fields = append(fields, "utilisation", r.Seen.Utilisation)
	}
	if r.Order != nil {
		fields = append(fields, "to", r.Order.To, "key", r.Order.Key)
	}
	if r.Shadow != nil {
		fields = append(fields, "shadow_nodes", r.Shadow.Policy.Nodes)
	}
	w.log.Info(r.Done.Message, fields...)
	w.counters.decisions.WithLabelValues(r.Done.Reason).Inc()
	w.status.Decision, w.status.Cautious = decision, r.Caution
	w.status.addDecision(pastDecision{in.Row.Time, 1, r.Seen.Nodes, r.Done})
	w.showTotals()
}
