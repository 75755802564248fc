package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/time/rate"

	"github.com/tideline/tideline/internal/controller/core"
)

// hungAfter is longer than the loop's slowest turn, in which every request runs into its time limit.
const hungAfter = 5 * time.Minute

// routes only read: no handler can reach what the loop owns.
func (c *controller) routes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(c.registry(), promhttp.HandlerOpts{DisableCompression: true}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if time.Since(c.published.Load().at) > hungAfter {
			http.Error(w, "The loop has hung.", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if why := c.published.Load().unfit(); why != "" {
			http.Error(w, why, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	routes.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) {
		s := *c.published.Load()
		s.Failing = c.problems.all()
		maps.DeleteFunc(s.Failing, func(_, message string) bool { return message == "" })
		writeJSON(w, s)
	})
	// Each answer costs requests to the API server, of which the loop must not run short.
	answers := rate.NewLimiter(5, 10)
	routes.HandleFunc("GET /keda", func(w http.ResponseWriter, r *http.Request) {
		if k := c.config.Target.Kubernetes; k == nil || !k.KEDA {
			http.Error(w, "Set target.kubernetes.keda to serve KEDA.", http.StatusNotFound)
			return
		}
		if !answers.Allow() {
			http.Error(w, "Too many requests.", http.StatusTooManyRequests)
			return
		}
		nodes, err := c.sizeForKEDA(r.Context())
		if err != nil {
			// Any number would be obeyed, and KEDA reads NaN as 0. On an error HPA keeps the size.
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		writeJSON(w, map[string]int{"nodes": nodes})
	})
	return routes
}

func writeJSON(w http.ResponseWriter, value any) {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(append(data, '\n')) // the client has gone
}

// sizeForKEDA is the order in hand or else the present size. Both are read afresh: from a copy a few seconds old,
// a standby would serve the size from before the leader's order, and HPA would undo that.
func (c *controller) sizeForKEDA(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	s := c.published.Load()
	saved, memory := s.memory, core.Memory{}
	var err error
	if c.lease != nil {
		saved, err = c.lease.State(ctx)
	}
	if err == nil && saved != "" && c.config.Acting() {
		memory, err = core.DecodeMemory([]byte(saved), c.targetName())
	}
	if err != nil {
		return 0, fmt.Errorf("the order in hand cannot be read: %w", err)
	}
	reading, err := c.target.Read(ctx)
	if err != nil {
		return 0, fmt.Errorf("the size cannot be read: %w", err)
	}
	position, _ := pauseSwitch(c.config.Limits.PauseFile) // unreadable is as good as on
	if nodes, changing := memory.Ordered(now(), reading.Wanted, c.settings.TimeLimit); changing && position == core.Off && !reading.Paused {
		return nodes, nil
	}
	if why := s.unfit(); why != "" {
		return 0, errors.New(why)
	}
	return reading.Wanted, nil
}
