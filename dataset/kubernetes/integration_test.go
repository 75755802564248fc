//go:build integration

package kubernetes

import (
	"bytes"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/tideline/tideline/dataset/prometheus"
	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/source/promquery"
	"github.com/tideline/tideline/internal/table/parquetfile"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/servers"
)

var start = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// samples are three hours of series, scraped every 30 seconds.
type samples struct{ strings.Builder }

func (s *samples) series(name string, at func(seconds float64) float64) {
	for second := int64(0); second <= 3*3600; second += 30 {
		fmt.Fprintf(s, "%s %g %d\n", name, at(float64(second)), start.Unix()+second)
	}
}

func (s *samples) gauge(value float64, format string, args ...any) {
	s.series(fmt.Sprintf(format, args...), func(float64) float64 { return value })
}

func (s *samples) counter(rate float64, format string, args ...any) {
	s.series(fmt.Sprintf(format, args...), func(seconds float64) float64 { return rate * seconds })
}

// pod uses some cores in its own container and 0.1 in a sidecar, and requests 1 and 0.25.
func (s *samples) pod(namespace, name string, cores float64) {
	at := fmt.Sprintf("namespace=%q,pod=%q", namespace, name)
	s.counter(cores, `container_cpu_usage_seconds_total{%s,container="app"}`, at)
	s.counter(0.1, `container_cpu_usage_seconds_total{%s,container="proxy"}`, at)
	s.counter(0.001, `container_cpu_usage_seconds_total{%s,container="POD"}`, at)
	s.counter(cores+0.1, `container_cpu_usage_seconds_total{%s}`, at)
	s.gauge(1, `kube_pod_container_resource_requests{%s,container="app",resource="cpu",unit="core"}`, at)
	s.gauge(0.25, `kube_pod_container_resource_requests{%s,container="proxy",resource="cpu",unit="core"}`, at)
	s.gauge(1e9, `kube_pod_container_resource_requests{%s,container="app",resource="memory",unit="byte"}`, at)
}

// deployment is seen by two replicas of kube-state-metrics.
func (s *samples) deployment(namespace, name string, wanted, ready float64) {
	for instance := range 2 {
		at := fmt.Sprintf(`namespace=%q,deployment=%q,instance="%d"`, namespace, name, instance)
		s.gauge(wanted, "kube_deployment_spec_replicas{%s}", at)
		s.gauge(ready, "kube_deployment_status_replicas_ready{%s}", at)
	}
}

func (s *samples) hpa(name, kind, target string, least, most float64) {
	at := fmt.Sprintf(`namespace="shop",horizontalpodautoscaler=%q`, name)
	s.gauge(1, "kube_horizontalpodautoscaler_info{%s,scaletargetref_kind=%q,scaletargetref_name=%q}", at, kind, target)
	s.gauge(least, "kube_horizontalpodautoscaler_spec_min_replicas{%s}", at)
	s.gauge(most, "kube_horizontalpodautoscaler_spec_max_replicas{%s}", at)
}

func cluster() string {
	var s samples
	s.deployment("shop", "api", 3, 2)
	s.hpa("scaler", "Deployment", "api", 2, 30)
	for _, pod := range []string{"api-5d8f9c7b6-x2k4p", "api-5d8f9c7b6-q7wzn"} {
		s.pod("shop", pod, 0.5)
		at := fmt.Sprintf(`namespace="shop",pod=%q`, pod)
		s.gauge(1, `kube_pod_owner{%s,owner_kind="ReplicaSet",owner_name="api-5d8f9c7b6"}`, at)
		s.counter(100, "http_server_requests_seconds_count{%s}", at)
		for le, rate := range map[string]float64{"0.1": 98, "0.2": 100, "+Inf": 100} {
			s.counter(rate, "http_server_requests_seconds_bucket{%s,le=%q}", at, le)
		}
	}
	// Only its owner tells this pod from api's.
	s.pod("shop", "api-backup-z9v8b", 7)
	s.gauge(1, `kube_pod_owner{namespace="shop",pod="api-backup-z9v8b",owner_kind="Job",owner_name="api-backup"}`)

	// This one's pods have no owners, and Istio counts its requests at both ends.
	s.deployment("shop", "api-v2", 2, 2)
	s.pod("shop", "api-v2-6c7d8-b2c4d", 0.9)
	for _, reporter := range []string{"source", "destination"} {
		s.counter(40, `istio_requests_total{reporter=%q,destination_workload="api-v2",`+
			`destination_workload_namespace="shop"}`, reporter)
	}

	s.deployment("staging", "api", 2, 2)
	s.pod("staging", "api-5d8f9c7b6-x2k4p", 0.2)
	s.counter(5, `orders_total{namespace="staging",app="api"}`)
	s.deployment("shop", "single", 1, 1)
	s.deployment("shop", "unmetered", 2, 2)
	for _, name := range []string{"workers", "cassandra"} {
		s.gauge(3, `kube_statefulset_replicas{namespace="shop",statefulset=%q}`, name)
		s.gauge(3, `kube_statefulset_status_replicas_ready{namespace="shop",statefulset=%q}`, name)
		s.pod("shop", name+"-0", 0.3)
	}
	s.hpa("workers", "StatefulSet", "workers", 1, 9)
	return s.String()
}

type row struct {
	Service    string   `parquet:"service"`
	Load       *float64 `parquet:"load,optional"`
	Throughput *float64 `parquet:"throughput,optional"`
	Nodes      *float64 `parquet:"nodes,optional"`
	Wanted     *float64 `parquet:"nodes_wanted,optional"`
	CPU        *float64 `parquet:"cpu,optional"`
	PerNode    *float64 `parquet:"cpu_per_node,optional"`
	P99        *float64 `parquet:"latency_p99_ms,optional"`
	Least      *float64 `parquet:"min_nodes,optional"`
	Most       *float64 `parquet:"max_nodes,optional"`
}

func (r row) String() string {
	text := r.Service
	for _, value := range []*float64{
		r.Load, r.Throughput, r.Nodes, r.Wanted, r.CPU, r.PerNode, r.P99, r.Least, r.Most,
	} {
		if value == nil {
			text += " -"
		} else {
			text += fmt.Sprint(" ", math.Round(1000**value)/1000)
		}
	}
	return text
}

func TestIntegrationDiscovery(t *testing.T) {
	server := servers.StartPrometheus(t, "")
	server.Backfill(cluster())
	forward := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(server.URL)))
	tenant := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Scope-OrgID") != "shop" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	defer tenant.Close()
	options := Options{Options: prometheus.Options{
		URL: tenant.URL, Headers: []string{"X-Scope-OrgID: shop"}, To: start.Add(3 * time.Hour),
	}}
	var origins map[string]parquetfile.Origin
	// lastRows returns each service's, and the warnings.
	lastRows := func() (string, string) {
		var table bytes.Buffer
		report := testkit.Must(Import(t.Context(), &table, options))
		rows := testkit.Must(parquet.Read[row](bytes.NewReader(table.Bytes()), int64(table.Len())))
		origins = parquetfile.Origins(testkit.WriteFile(t, "fleet.parquet", table.Bytes()))
		var last []string
		for i := 180; i < len(rows); i += 181 {
			last = append(last, rows[i].String())
		}
		return strings.Join(last, "\n"), strings.Join(report.Warnings, "\n")
	}

	got, warnings := lastRows()
	const want = `api-v2.shop - 40 2 2 1 1.25 - - -
api.shop - 200 2 3 1.2 1.25 150 2 30
api.staging - - 2 2 0.3 1.25 - - -
workers.shop - - 3 3 0.4 1.25 - 1 9`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	for _, warning := range []string{
		"cassandra.shop is left out: a StatefulSet", "unmetered.shop is left out: there is no",
	} {
		if !strings.Contains(warnings, warning) {
			t.Errorf("%q is not among\n%s", warning, warnings)
		}
	}

	// The table keeps the queries, for the controller that is to see the same.
	cpu := promquery.AtStep(origins["api.shop"].Queries["cpu"], time.Minute)
	client := testkit.Must(promquery.New(promquery.Config{URL: server.URL}))
	if got, err := client.At(t.Context(), cpu, options.To); math.Abs(got-1.2) > 0.01 || err != nil {
		t.Errorf("%s gives %v, %v", cpu, got, err)
	}

	options.Namespaces = []string{"staging"}
	options.Queries = map[string]string{
		"load": `sum(rate(orders_total{namespace="$__namespace",app="$__workload"}[$__interval]))`,
	}
	if got, _ := lastRows(); got != "api.staging 5 - 2 2 0.3 1.25 - - -" {
		t.Errorf("with a namespace and a query, got %s", got)
	}

	for cause, change := range map[string]func(*Options){
		"no workload of two or more": func(o *Options) { o.Namespaces = []string{`sho.|"}`} },
		"refused access":             func(o *Options) { o.Headers = nil },
		"the same values":            func(o *Options) { o.Queries = map[string]string{"load": "sum(up)"} },
		"refused the query":          func(o *Options) { o.Queries = map[string]string{"load": "sum($__pods"} },
	} {
		slipped := options
		change(&slipped)
		_, err := Import(t.Context(), new(bytes.Buffer), slipped)
		if !fault.IsInput(err) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
