package kubernetes

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tideline/tideline/internal/source/promquery"
)

const (
	cpuUsed      = "container_cpu_usage_seconds_total"
	cpuRequested = "kube_pod_container_resource_requests"
)

// exporter is a usual source of a service's requests.
type exporter struct {
	counter   string
	histogram string // without _bucket; it may be absent
	toMS      float64
	matcher   string // leaves out the requests that the pod itself sends
}

// exporters are tried in this order. A mesh comes last, since it also counts health checks and scrapes.
var exporters = []exporter{
	// OpenTelemetry, and Micrometer as in Spring Boot.
	{"http_server_request_duration_seconds_count", "http_server_request_duration_seconds", 1000, ""},
	{"http_server_requests_seconds_count", "http_server_requests_seconds", 1000, ""},
	// The names that Prometheus' own guides use.
	{"http_requests_total", "http_request_duration_seconds", 1000, ""},
	{"http_request_duration_seconds_count", "http_request_duration_seconds", 1000, ""},
	{"grpc_server_handled_total", "grpc_server_handling_seconds", 1000, ""},
	{"response_total", "response_latency_ms", 1, `direction="inbound"`}, // Linkerd
	istio,
}

var istio = exporter{"istio_requests_total", "istio_request_duration_milliseconds", 1, `reporter="destination"`}

// selector joins some label matchers to those of the workload's namespace and cluster.
func (w workload) selector(metric string, matchers ...string) string {
	return w.inCluster(metric, append(matchers, fmt.Sprintf("namespace=%q", w.namespace))...)
}

func (w workload) inCluster(metric string, matchers ...string) string {
	if w.cluster != "" {
		matchers = append(matchers, fmt.Sprintf("cluster=%q", w.cluster))
	}
	var given []string
	for _, matcher := range matchers {
		if matcher != "" {
			given = append(given, matcher)
		}
	}
	return metric + "{" + strings.Join(given, ",") + "}"
}

// replicas takes the greatest, since a cluster may run kube-state-metrics twice.
func (w workload) replicas(metrics ...string) string {
	var choices []string
	for _, metric := range metrics {
		choices = append(choices, "max("+w.selector(metric, fmt.Sprintf("%s=%q", w.kind.label, w.name))+")")
	}
	return strings.Join(choices, " or ")
}

// hpaLimit finds the workload's HPA by its target or, where that is not exported, by its name.
func (w workload) hpaLimit(limit string) string {
	const info, label = "kube_horizontalpodautoscaler_info", "horizontalpodautoscaler"
	metric := "kube_horizontalpodautoscaler_spec_" + limit + "_replicas"
	target := w.selector(info, fmt.Sprintf("scaletargetref_kind=%q,scaletargetref_name=%q", w.kind.name, w.name))
	return fmt.Sprintf("max(%s and on (%s) %s) or max(%s unless on (%[2]s) %[5]s)",
		w.selector(metric), label, target, w.selector(metric, fmt.Sprintf("%s=%q", label, w.name)), w.selector(info))
}

// owned has a series for each of the workload's pods.
func (w workload) owned() string {
	owner := regexp.QuoteMeta(w.name) + w.kind.ownerSuffix
	return w.selector("kube_pod_owner", fmt.Sprintf("owner_kind=%q,owner_name=~%q", w.kind.owner, owner))
}

// scope picks a workload's series: by a matcher, and then by a clause that may be empty.
type scope struct{ matcher, clause string }

// pods is exact where their owners are known. By name alone, a Job called like the workload could pass for it.
func (w workload) pods(ownersKnown bool) scope {
	if !ownersKnown {
		return scope{matcher: fmt.Sprintf("pod=~%q", promquery.PodPattern(w.kind.name, w.name))}
	}
	const keptOfName = 58 // Kubernetes cuts a pod's name there, to add five random characters
	prefix := regexp.QuoteMeta(w.name[:min(len(w.name), keptOfName)])
	return scope{fmt.Sprintf("pod=~%q", prefix+".*"), " and on (pod) " + w.owned()}
}

// containers leaves out cAdvisor's series for the whole pod and for its sandbox, which would count the CPU twice.
func (w workload) containers(pods scope) string {
	return w.selector(cpuUsed, pods.matcher, `container!="",container!="POD"`)
}

func (w workload) cpu(pods scope) string {
	return fmt.Sprintf("sum(max by (pod, container) (rate(%s[$__interval]))%s)", w.containers(pods), pods.clause)
}

func (w workload) cpuPerPod(pods scope) string {
	requests := w.selector(cpuRequested, pods.matcher, `resource="cpu"`)
	return fmt.Sprintf("avg(sum by (pod) (max by (pod, container) (%s))%s)", requests, pods.clause)
}

// requestSource is where an exporter's series for one workload might be.
type requestSource struct {
	exporter
	series func(metric string) string
	clause string
}

// requestSources lists the places to look, the most exact first.
func (w workload) requestSources(pods scope) (all []requestSource) {
	byService := scope{matcher: fmt.Sprintf("service=%q", w.name)}
	byJob := scope{matcher: fmt.Sprintf("job=%q", w.name)}
	for _, s := range []scope{pods, byService, byJob} {
		for _, e := range exporters {
			series := func(metric string) string { return w.selector(metric, s.matcher, e.matcher) }
			all = append(all, requestSource{e, series, s.clause})
		}
	}
	// Istio names the workload itself, whatever labels the scrape adds.
	destination := fmt.Sprintf("destination_workload=%q,destination_workload_namespace=%q", w.name, w.namespace)
	series := func(metric string) string { return w.inCluster(metric, destination, istio.matcher) }
	return append(all, requestSource{exporter: istio, series: series})
}

func (s requestSource) rate() string {
	return fmt.Sprintf("sum(rate(%s[$__interval])%s)", s.series(s.counter), s.clause)
}

func (s requestSource) p99() string {
	return fmt.Sprintf("%g * histogram_quantile(0.99, sum by (le) (rate(%s[$__interval])%s))",
		s.toMS, s.series(s.histogram+"_bucket"), s.clause)
}

var namesWorkload = regexp.MustCompile(`\$__(workload|pods)`)

func (w workload) fill(query string) string {
	return promquery.FillWorkload(query, w.kind.name, w.namespace, w.name)
}
