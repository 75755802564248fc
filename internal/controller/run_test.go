package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/policytest"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/servers"
)

// standIn plays Prometheus under a steady load, and an API server with a Deployment and version 1 of the Lease.
type standIn struct {
	url, kubeconfig string
	replicas        atomic.Int64
	lease           atomic.Value
}

func newStandIn(t *testing.T) *standIn {
	s, routes := new(standIn), http.NewServeMux()
	s.lease.Store(testkit.Must(os.ReadFile("testdata/v1-lease.json")))
	routes.HandleFunc("/apis/coordination.k8s.io/", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			s.lease.Store(testkit.Must(io.ReadAll(r.Body)))
		}
		fmt.Fprintf(w, "%s", s.lease.Load())
	})
	routes.HandleFunc("/apis/apps/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w,
			`{"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": %d}, `+
				`"status": {"replicas": %[1]d, "readyReplicas": %[1]d}}`, s.replicas.Load())
	})
	routes.HandleFunc("/api/v1/query_range", func(w http.ResponseWriter, r *http.Request) {
		number := func(key string) float64 { return testkit.Must(strconv.ParseFloat(r.FormValue(key), 64)) }
		var points []string
		for at := number("start"); at <= number("end"); at += number("step") {
			points = append(points, fmt.Sprintf(`[%f, %q]`, at, r.FormValue("query")))
		}
		fmt.Fprintf(w,
			`{"status": "success", "data": {"resultType": "matrix", "result": [{"metric": {}, "values": [%s]}]}}`,
			strings.Join(points, ","))
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	s.kubeconfig = testkit.WriteFile(t, "kubeconfig", fmt.Appendf(nil,
		"clusters: [{name: a, cluster: {server: %q}}]\ncontexts: [{name: a, context: {cluster: "+
			"a}}]\ncurrent-context: a", s.url))
	return s
}

// Every goroutine works at once and within this process, where the race detector can see them.
func TestItResizesThroughKEDAWhileEveryRouteIsRead(t *testing.T) {
	for mode, want := range map[string]string{"act": `"wanted": 14`, "shadow": `"resizes": 2`} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s, address := newStandIn(t), fmt.Sprint("127.0.0.1:", servers.FreePort())
			s.replicas.Store(10)
			policy := testkit.WriteFile(t, "policy", policytest.Bytes(policytest.Spec(time.Second)))
			conf := testkit.Must(config.Load(testkit.WriteFile(t, "controller.yaml", fmt.Appendf(nil, `
service: orders
mode: %s
listen: %s
state: state
policy: {file: %q, poll: 100ms}
monitor: {prometheus: {url: %q, queries: {load: "800", throughput: "800"}}}
target: {kubernetes: {preset: deployment, namespace: orders, name: orders, kubeconfig: %q, keda: true}}
limits: {floor: 2, ceiling: 14, hold_query: "0", floor_query: "3"}
lease: {name: tideline-controller}`, mode, address, policy, s.url, s.kubeconfig)), nil))

			ctx, stop := context.WithCancel(t.Context())
			var running sync.WaitGroup
			defer running.Wait()
			defer stop()
			running.Go(func() { testkit.Check(Run(ctx, conf, slog.New(slog.NewJSONHandler(t.Output(), nil)))) })
			get := func(route string) []byte {
				response, err := http.Get("http://" + address + route)
				if err != nil {
					return nil
				}
				defer response.Body.Close()
				body, _ := io.ReadAll(response.Body)
				return body
			}
			for _, route := range []string{"/metrics", "/healthz", "/readyz", "/keda"} {
				running.Go(func() {
					for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
						var served struct{ Nodes int64 }
						if json.Unmarshal(get(route), &served) == nil {
							s.replicas.Store(served.Nodes)
						}
					}
				})
			}
			servers.WaitFor(t, want, func() bool { return strings.Contains(string(get("/status")), want) })
			if replicas := s.replicas.Load(); mode == "shadow" && replicas != 10 {
				t.Errorf("shadow mode led to %d replicas", replicas)
			}
		})
	}
}

func TestAnEditedCalendarTakesEffectAndABrokenOneChangesNothing(t *testing.T) {
	s, address := newStandIn(t), fmt.Sprint("127.0.0.1:", servers.FreePort())
	s.replicas.Store(4)
	policy := testkit.WriteFile(t, "policy", policytest.Bytes(policytest.Spec(time.Second)))
	calendar := testkit.WriteFile(t, "events.yaml", []byte("events: []"))
	conf := testkit.Must(config.Load(testkit.WriteFile(t, "controller.yaml", fmt.Appendf(nil, `
service: orders
listen: %s
state: state
calendar: %q
policy: {file: %q}
monitor: {prometheus: {url: %q, queries: {load: "200"}}}
target: {kubernetes: {preset: deployment, namespace: orders, name: orders, kubeconfig: %q}}`,
		address, calendar, policy, s.url, s.kubeconfig)), nil))
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { testkit.Check(Run(ctx, conf, slog.New(slog.NewJSONHandler(t.Output(), nil)))) })

	const launch = `The event \"launch\" asks for at least 9 nodes`
	shows := func(wanted ...string) {
		servers.WaitFor(t, wanted[0], func() bool {
			response, err := http.Get("http://" + address + "/status")
			if err != nil {
				return false
			}
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			return !slices.ContainsFunc(wanted, func(text string) bool { return !strings.Contains(string(body), text) })
		})
	}
	shows("a load of 200 is expected, which needs 4 nodes")
	testkit.Check(os.WriteFile(calendar, fmt.Appendf(nil, "events: [{name: launch, min_nodes: 9, from: %s, until: %s}]",
		now().Format(time.RFC3339), now().Add(time.Hour).Format(time.RFC3339)), 0o644))
	shows(launch)
	testkit.Check(os.WriteFile(calendar, nil, 0o644))
	shows("it has no events", launch)
	testkit.Check(os.WriteFile(calendar, []byte("events: []"), 0o644))
	shows("a load of 200 is expected, which needs 4 nodes")
}
