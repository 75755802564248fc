package controller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/controller/kube"
)

func serveKEDA(reply http.ResponseWriter, request *http.Request, m *member) {
	w := m.worker
	switch {
	case w == nil:
		http.Error(reply, m.failure.Error(), http.StatusServiceUnavailable)
		return
	case w.config.Target.Kubernetes == nil || !w.config.Target.Kubernetes.KEDA:
		http.Error(reply, "Set target.kubernetes.keda to serve KEDA.", http.StatusNotFound)
		return
	case !w.kedaAnswers.Allow():
		http.Error(reply, "Too many requests.", http.StatusTooManyRequests)
		return
	}
	nodes, err := w.sizeForKEDA(request.Context())
	if err != nil {
		// Any number would be obeyed, and KEDA reads NaN as 0. On an error HPA keeps the size.
		http.Error(reply, err.Error(), http.StatusServiceUnavailable)
		return
	}
	writeJSON(reply, map[string]int{"nodes": nodes})
}

// sizeForKEDA is the order in hand or else the present size. Both are read afresh: from a copy a few seconds old,
// a standby would serve the size from before the leader's order, and HPA would undo that.
func (w *worker) sizeForKEDA(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	s := w.published.Load()
	saved, memory := s.memory, core.Memory{}
	var err error
	if w.state.lease != nil {
		var states kube.States
		states, err = w.state.lease.States(ctx)
		saved = states.Of(w.state.key)
	}
	if err == nil && saved != "" && w.config.Acting() {
		memory, err = core.DecodeMemory([]byte(saved), w.sources.targetName())
	}
	if err != nil {
		return 0, fmt.Errorf("the order in hand cannot be read: %w", err)
	}
	reading, err := w.sources.target.Read(ctx)
	if err != nil {
		return 0, fmt.Errorf("the size cannot be read: %w", err)
	}
	position, _ := pauseSwitch(w.config.PauseFiles()) // unreadable is as good as on
	nodes, changing := memory.Ordered(now(), reading.Wanted, w.settings.TimeLimit)
	if changing && position == core.Off && !reading.Paused {
		return nodes, nil
	}
	why := s.unfit()
	if why != "" {
		return 0, errors.New(why)
	}
	return reading.Wanted, nil
}
