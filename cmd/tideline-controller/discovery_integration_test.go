//go:build integration

package main

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/controller/policytest"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/servers"
)

const (
	autoscaler  = "/apis/autoscaling/v2/namespaces/orders/horizontalpodautoscalers/web"
	fleetValues = `
controller:
  config:
    policy: {trained_for: orders, poll: 200ms}
    monitor: {prometheus: {queries: {load: 'offered{name="$__workload"}', cpu_per_node: null}}}`
	hpa = `
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: orders}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: orders}
  minReplicas: 5
  maxReplicas: 15
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
    - {type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}}`
)

// mark sets annotations on the Deployment orders, which then is at rest.
func (c *cluster) mark(annotations string) {
	testkit.Check(c.Do(http.MethodPatch, deployments+"/orders",
		`{"metadata": {"annotations": {`+annotations+`}}}`, nil))
	replicas, _ := c.deployment()
	c.report(replicas, replicas)
}

// awaitHPA waits for its minReplicas, its targets for CPU and memory, and the number of its annotations.
func (c *cluster) awaitHPA(t *testing.T, want string) {
	t.Helper()
	servers.WaitFor(t, "the HPA to have "+want, func() bool {
		var object struct {
			Metadata struct{ Annotations map[string]string }
			Spec     struct {
				MinReplicas int
				Metrics     []struct {
					Resource struct {
						Target struct{ AverageUtilization int }
					}
				}
			}
		}
		testkit.Check(c.Do(http.MethodGet, autoscaler, "", &object))
		metrics := object.Spec.Metrics
		return want == fmt.Sprint(object.Spec.MinReplicas, metrics[0].Resource.Target.AverageUtilization,
			metrics[1].Resource.Target.AverageUtilization, len(object.Metadata.Annotations))
	})
}

func (c *cluster) awaitEvent(t *testing.T, reason, text string) {
	t.Helper()
	type event struct {
		Reason, Message string
		InvolvedObject  struct{ Name, UID string }
	}
	servers.WaitFor(t, "the Event "+text, func() bool {
		var list struct{ Items []event }
		testkit.Check(c.Do(http.MethodGet, "/api/v1/namespaces/orders/events", "", &list))
		return slices.ContainsFunc(list.Items, func(e event) bool {
			return e.Reason == reason && strings.Contains(e.Message, text) &&
				e.InvolvedObject.Name == "orders" && e.InvolvedObject.UID != ""
		})
	})
}

// One workload goes the whole way that the runbook describes, under the chart's own roles.
func TestIntegrationAWorkloadJoinsAndLeaves(t *testing.T) {
	t.Parallel()
	c, load := startCluster(t, fleetValues), newSteadyLoad(t, 400)
	testkit.Check(c.ApplyText(hpa))
	s := c.site(t)
	for _, service := range []string{"orders.orders", "other.orders"} {
		s.publishFor(service, policytest.Bytes(policytest.Pods(time.Second, 600)))
	}
	overrides := append(c.local(load), "discovery.kubeconfig="+c.kubeconfig)
	p := s.start(overrides...)
	p.awaitAnswer("/readyz", http.StatusOK)
	const orders = "service=orders.orders"

	c.mark(`"tideline/mode": "acts"`)
	p.awaitAnswer("/status", http.StatusOK, "not shadow, beside-hpa or act")
	c.mark(`"tideline/mode": "shadow"`)
	p.await(orders, "event=decision", "mode=shadow", "nodes=8")

	load.Store(500)
	c.mark(`"tideline/mode": "act", "tideline/floor": "3", "tideline/ceiling": "24"`)
	p.await(orders, "reason=hpa", "msg~beside-hpa")
	c.expectReplicas(t, 8)

	c.mark(`"tideline/mode": "beside-hpa"`)
	c.awaitHPA(t, "10 85 70 1")
	c.awaitEvent(t, "Resized", "From 8 to 10")
	c.expectReplicas(t, 8)
	c.scale(13) // HPA's own doing
	p.awaitAnswer("/?service=orders.orders", http.StatusOK, "the HPA has added 3")
	load.Store(1000)
	c.awaitHPA(t, "15 85 70 1")
	c.scale(15)
	c.mark(`"tideline/hold": "2 until 2099-01-01T00:00Z"`)
	p.await(orders, "event=order", "to=14")
	c.mark(`"tideline/hold": "12 until 2099-01-01T00:00Z"`)
	c.awaitHPA(t, "12 85 70 1")
	if manual := p.lines("event=manual"); len(manual) > 0 {
		t.Errorf("HPA was taken for a person: %v", manual)
	}

	c.mark(`"tideline/mode": null`)
	c.awaitHPA(t, "5 60 70 0")
	p.awaitAnswer("/status?service=orders.orders", http.StatusNotFound)

	// It leaves while the controller is down, and then once more after the controller is gone for good.
	c.mark(`"tideline/mode": "beside-hpa"`)
	c.awaitHPA(t, "12 85 70 1")
	p.kill()
	c.mark(`"tideline/mode": null`)
	p = s.start(overrides...)
	c.awaitHPA(t, "5 60 70 0")
	c.mark(`"tideline/mode": "beside-hpa"`)
	c.awaitHPA(t, "12 85 70 1")
	p.stop()
	release := exec.Command(s.program, append(p.command.Args[1:], "--release")...)
	if output, err := release.CombinedOutput(); !strings.Contains(string(output), "the HPA web has its own settings") {
		t.Errorf("--release: %v: %s", err, output)
	}
	c.awaitHPA(t, "5 60 70 0")

	// Without the HPA, two workloads act under the one Lease.
	testkit.Check(c.Do(http.MethodDelete, autoscaler, "", nil))
	c.mark(`"tideline/mode": "act", "tideline/hold": null`)
	testkit.Check(c.Do(http.MethodPatch, deployments+"/other", `{"metadata": {"annotations": `+
		`{"tideline/mode": "act", "tideline/floor": "3", "tideline/ceiling": "11"}}}`, nil))
	testkit.Check(c.Do(http.MethodPatch, deployments+"/other/status",
		`{"status": {"observedGeneration": 2, "replicas": 8, "readyReplicas": 8}}`, nil))
	p = s.start(overrides...)
	servers.WaitFor(t, "both orders", func() bool { return len(p.lines("event=order", "outcome=applied")) == 2 })
	c.expectReplicas(t, 20)
	key := p.lines("event=order", "service=other.orders", "to=11")[0]["key"].(string)
	p.stop()
	s.remove("state")
	s.start(overrides...).awaitAnswer("/status?service=other.orders", http.StatusOK, key)
}
