//go:build integration

package main

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/table"
	"github.com/tideline/tideline/internal/testkit"
)

// dailyLoad needs some eight nodes of 100 a second.
func dailyLoad(second int64) float64 {
	return math.Round(500 + 150*math.Sin(2*math.Pi*float64(second)/86400) + 20*math.Sin(float64(second)))
}

// trainDefaultPolicy returns the file of a planner with a network, the largest that the defaults give.
func trainDefaultPolicy(b *testing.B) string {
	s, demand := newSite(b, ""), &table.Metrics{Columns: map[string][]float64{}}
	for at := time.Now().Add(-8 * 24 * time.Hour).Truncate(time.Minute); time.Since(at) > 0; at = at.Add(time.Minute) {
		demand.Times = append(demand.Times, at)
		demand.Columns[table.Load] = append(demand.Columns[table.Load], dailyLoad(at.Unix()))
	}
	write := func(w io.Writer) error { return table.WriteMetrics(w, demand) }
	testkit.Check(output.WriteFile(s.path("demand.parquet"), write))
	s.write("orders.yaml", `
task: scaling
demand: {path: demand.parquet, step: 1m}
cluster: {capacity_per_node: 100, min_nodes: 3, max_nodes: 24, actions: any, resize: overlap, boot: 2m}
prices: {node_hour: 1, million_unserved: 100}
agent: {inputs: planned, export: network}`)
	train := exec.Command(testkit.Repository("bin", "tideline"), "train", s.path("orders.yaml"), "--out", s.folder)
	if said, err := train.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, said)
	}
	return s.path("policy.safetensors")
}

// endlessPrometheus has any past for any service, which a real one could not be given in minutes.
func endlessPrometheus(b *testing.B, queries *atomic.Int64) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		queries.Add(1)
		number := func(key string) int64 { return int64(testkit.Must(strconv.ParseFloat(r.FormValue(key), 64))) }
		value := dailyLoad
		switch query := r.FormValue("query"); {
		case strings.Contains(query, "resource_requests"):
			value = func(int64) float64 { return 1000 }
		case strings.Contains(query, "cpu_usage"):
			value = func(second int64) float64 { return 10 * dailyLoad(second) }
		}
		reply := []byte(`{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":[`)
		for at, end, step := number("start"), number("end"), number("step"); at <= end; at += step {
			reply = append(strconv.AppendInt(append(reply, '['), at, 10), `,"`...)
			reply = append(strconv.AppendInt(reply, int64(value(at)), 10), `"],`...)
		}
		fmt.Fprintf(w, "%s]}]}}", reply[:len(reply)-1])
	}))
	b.Cleanup(server.Close)
	return server.URL
}

// BenchmarkFleet runs the real program on annotated Deployments in a real API server, each with the default policy
// and all the weeks that it looks back on. Once every history is full, it measures two steps and their scrapes.
func BenchmarkFleet(b *testing.B) {
	program, policy := buildWithoutCgo(b), trainDefaultPolicy(b)
	for _, fleet := range []struct {
		services int
		mode     string
	}{{1, "shadow"}, {20, "shadow"}, {500, "act"}, {500, "shadow"}} {
		b.Run(fmt.Sprint(fleet.services, "-", fleet.mode), func(b *testing.B) {
			c := startCluster(b, `controller: {config: {monitor: {prometheus: {queries: `+
				`{load: 'sum(rate(requests_total{job="$__workload"}[$__interval]))'}}}}}`)
			for i := range fleet.services {
				c.addAnnotated(fmt.Sprint("service-", i), fleet.mode)
			}
			var queries atomic.Int64
			s := c.site(b)
			s.program = program
			began := time.Now()
			p := s.start(append(c.local(&steadyLoad{url: endlessPrometheus(b, &queries)}), "lease.duration=15s",
				"discovery.kubeconfig="+c.kubeconfig, "policy.store=", "policy.file="+policy,
				"policy.trained_for=orders")...)
			for p.fullHistories() < fleet.services {
				time.Sleep(5 * time.Second)
			}
			b.ReportMetric(time.Since(began).Seconds(), "s-to-fill")
			b.ReportMetric(p.cpuSeconds(), "cpu-s-to-fill")
			time.Sleep(45 * time.Second) // for the histories to be saved
			p.measure(b, &queries, fleet.services)
			p.stop()
		})
	}
}

func (c *cluster) addAnnotated(name, mode string) {
	annotations := fmt.Sprintf(`%s, annotations: {tideline/mode: %s, tideline/floor: "3", tideline/ceiling: "24"}`,
		name, mode)
	testkit.Check(c.ApplyText(fmt.Sprintf(workload, annotations)))
	testkit.Check(c.Do(http.MethodPatch, deployments+"/"+name+"/status",
		`{"status": {"observedGeneration": 1, "replicas": 8, "readyReplicas": 8}}`, nil))
}

func (p *process) fullHistories() (count int) {
	for _, line := range p.lines("event=history_filled") {
		if line["rows"].(float64) > 40_000 {
			count++
		}
	}
	return count
}

func (p *process) measure(b *testing.B, queries *atomic.Int64, services int) {
	const steps, scrapes = 2, 8
	cpu, asked, decided := p.cpuSeconds(), queries.Load(), len(p.lines("event=decision"))
	highest, began := 0.0, time.Now()
	for scrape := range scrapes {
		p.awaitAnswer("/metrics", http.StatusOK)
		highest = max(highest, p.megabytes("VmRSS"))
		time.Sleep(time.Until(began.Add(time.Duration(scrape+1) * steps * time.Minute / scrapes)))
	}
	b.ReportMetric((p.cpuSeconds()-cpu)/time.Since(began).Seconds(), "cores")
	b.ReportMetric(float64(queries.Load()-asked)/float64(steps*services), "queries/service/step")
	b.ReportMetric(float64(len(p.lines("event=decision"))-decided)/steps, "decisions/step")
	b.ReportMetric(highest, "MB")
	b.ReportMetric(p.megabytes("VmHWM"), "peak-since-start-MB")
	b.ReportMetric(0, "ns/op")
}

func (p *process) cpuSeconds() float64 {
	const user, system, ticksPerSecond = 13, 14, 100
	fields := strings.Fields(string(testkit.Must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.command.Process.Pid)))))
	return float64(testkit.Must(strconv.Atoi(fields[user]))+testkit.Must(strconv.Atoi(fields[system]))) / ticksPerSecond
}
