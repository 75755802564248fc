package controller

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// hungAfter is longer than the loop's slowest turn, in which every request runs into its time limit.
const hungAfter = 5 * time.Minute

// routes only read: no handler can reach what a worker's loop owns.
func (p *process) routes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", p.metricsHandler())
	routes.HandleFunc("GET /healthz", p.serveHealth)
	routes.HandleFunc("GET /{$}", p.route(p.serveIndex, p.serveServicePage))
	routes.HandleFunc("GET /readyz", p.route(p.serveReadiness, serveServiceReadiness))
	routes.HandleFunc("GET /status", p.route(p.serveStatuses, serveStatus))
	routes.HandleFunc("GET /keda", p.route(func(reply http.ResponseWriter, _ *http.Request) {
		http.Error(reply, "Name the service, as in /keda?service=orders.", http.StatusBadRequest)
	}, serveKEDA))
	return routes
}

// route answers for the service that ?service= names or the only one, and otherwise for the whole fleet.
func (p *process) route(
	fleet http.HandlerFunc, one func(http.ResponseWriter, *http.Request, *member),
) http.HandlerFunc {
	return func(reply http.ResponseWriter, request *http.Request) {
		name := request.URL.Query().Get("service")
		if name == "" && p.file.Alone {
			name = p.file.Services[0].Service
		}
		switch m := p.members.find(name); {
		case name == "":
			fleet(reply, request)
		case m == nil:
			http.Error(reply, "There is no such service.", http.StatusNotFound)
		default:
			one(reply, request, m)
		}
	}
}

// serveHealth fails only if every loop has hung, since a restart for one service's sake would stop the others.
func (p *process) serveHealth(reply http.ResponseWriter, _ *http.Request) {
	members := p.members.all()
	alive := func(m *member) bool { return m.worker == nil || time.Since(m.worker.published.Load().at) <= hungAfter }
	if len(members) > 0 && !slices.ContainsFunc(members, alive) {
		http.Error(reply, "The loop has hung.", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(reply, "ok")
}

func (p *process) serveReadiness(reply http.ResponseWriter, _ *http.Request) {
	if p.watch != nil && !p.watch.Synced() {
		http.Error(reply, "The workloads have yet to be read.", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(reply, "ok")
}

func serveServiceReadiness(reply http.ResponseWriter, _ *http.Request, m *member) {
	s := m.status()
	if why := s.unfit(); why != "" {
		http.Error(reply, why, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(reply, "ok")
}

func serveStatus(reply http.ResponseWriter, _ *http.Request, m *member) { writeJSON(reply, m.status()) }

func (p *process) statuses() []status {
	all := []status{}
	for _, m := range p.members.all() {
		all = append(all, m.status())
	}
	return all
}

func (p *process) serveStatuses(reply http.ResponseWriter, _ *http.Request) {
	writeJSON(reply, map[string]any{"services": p.statuses(), "failing": p.problems.failing()})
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
