//go:build integration

package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/kube"
	"github.com/tideline/tideline/internal/controller/policytest"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/servers"
)

const (
	deployments = "/apis/apps/v1/namespaces/orders/deployments"
	leases      = "/apis/coordination.k8s.io/v1/namespaces/orders/leases"
	workload    = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: %s, namespace: orders}
spec:
  replicas: 8
  selector: {matchLabels: {app: orders}}
  template:
    metadata: {labels: {app: orders}}
    spec: {containers: [{name: app, image: app}]}
---`
)

// ordersValues are the chart's for the Deployment orders alone.
const ordersValues = `
controller:
  config:
    service: orders
    mode: act
    monitor: {prometheus: {queries: {load: offered, throughput: served, cpu_per_node: null}}}
    target: {kubernetes: {preset: deployment, namespace: orders, name: orders}}
    limits: {floor: 3, ceiling: 24}`

// cluster has the shipped chart, and a Deployment whose own controller the test plays.
type cluster struct {
	*servers.Kube
	account    *rest.Config
	kubeconfig string
}

func startCluster(tb testing.TB, values string) *cluster {
	c := &cluster{Kube: servers.StartKube(tb)}
	testkit.Check(c.ApplyText(
		"{apiVersion: v1, kind: Namespace, metadata: {name: orders, labels: {pod-security.kubernetes.io/enforce: " +
			"restricted}}}"))
	testkit.Check(c.ApplyText(fmt.Sprintf(workload, "orders") + fmt.Sprintf(workload, "other")))
	c.InstallChart("orders", values)
	c.account, c.kubeconfig = c.Account("orders", "tideline-controller")
	c.report(8, 8)
	return c
}

func (c *cluster) deployment() (replicas, generation int) {
	var object struct {
		Metadata struct{ Generation int }
		Spec     struct{ Replicas int }
	}
	testkit.Check(c.Do(http.MethodGet, deployments+"/orders", "", &object))
	return object.Spec.Replicas, object.Metadata.Generation
}

func (c *cluster) report(pods, ready int) {
	_, generation := c.deployment()
	status := fmt.Sprintf(`{"status": {"observedGeneration": %d, "replicas": %d, "readyReplicas": %d}}`,
		generation, pods, ready)
	testkit.Check(c.Do(http.MethodPatch, deployments+"/orders/status", status, nil))
}

func (c *cluster) scale(nodes int) {
	testkit.Check(c.Do(http.MethodPatch, deployments+"/orders/scale",
		fmt.Sprintf(`{"spec": {"replicas": %d}}`, nodes), nil))
	c.report(nodes, nodes)
}

func (c *cluster) annotate(paused string) {
	testkit.Check(c.Do(http.MethodPatch, deployments+"/orders",
		`{"metadata": {"annotations": {"tideline/paused": `+paused+`}}}`, nil))
	replicas, _ := c.deployment()
	c.report(replicas, replicas)
}

func (c *cluster) expectReplicas(t *testing.T, want int) {
	t.Helper()
	if got, _ := c.deployment(); got != want {
		t.Fatalf("the Deployment has %d replicas, want %d", got, want)
	}
}

// site has the ConfigMap's own configuration.
func (c *cluster) site(t testing.TB) *site {
	var configMap struct{ Data map[string]string }
	testkit.Check(c.Do(http.MethodGet, "/api/v1/namespaces/orders/configmaps/tideline-controller", "", &configMap))
	s := newSite(t, "")
	s.write("controller.yaml", configMap.Data["controller.yaml"])
	return s
}

// local are the overrides that run such a site under the chart's account, with this test's addresses.
func (c *cluster) local(load *steadyLoad) []string {
	return []string{
		"listen=127.0.0.1:0", "state=state", "policy.store=store", "recordings.path=recordings",
		"monitor.prometheus.url=" + load.url, "lease.kubeconfig=" + c.kubeconfig, "lease.duration=8s",
		"limits.respect_manual=0s",
	}
}

// replica is in shadow mode unless an override says otherwise.
func (c *cluster) replica(t *testing.T, load *steadyLoad, overrides ...string) *process {
	s := c.site(t)
	s.publishRule()
	own := []string{"mode=shadow", "target.kubernetes.kubeconfig=" + c.kubeconfig}
	return s.start(slices.Concat(c.local(load), own, overrides)...)
}

// pair returns the leader first.
func (c *cluster) pair(t *testing.T, load *steadyLoad, overrides ...string) (leader, standby *process) {
	leader = c.replica(t, load, overrides...)
	leader.await("event=leading")
	return leader, c.replica(t, load, overrides...)
}

func TestIntegrationKubernetes(t *testing.T) {
	t.Parallel()
	c := startCluster(t, ordersValues)
	t.Run("the account can do no more than it must", c.testRights)
	t.Run("the pod is restricted and the HPA's behaviour valid", c.testChart)
	t.Run("only the lease's holder can save an intent", c.testFencing)
	t.Run("two replicas", c.testReplicas)
	t.Run("600 pods", c.testSixHundredPods)
	t.Run("KEDA", c.testKEDA)
}

func (c *cluster) testFencing(t *testing.T) {
	// take returns a lease that was held, and that nothing renews any more.
	take := func() *kube.Lease {
		lease := testkit.Must(kube.NewLease(&config.Lease{Kubeconfig: c.kubeconfig,
			Namespace: "orders", Name: "tideline-controller", Duration: job.Duration(4 * time.Second)}))
		ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
		defer stop()
		lease.Run(ctx, func(error) {
			if lease.View().Held() {
				stop()
			}
		})
		return lease
	}
	first := take()
	testkit.Check(first.Save(t.Context(), first.View().Term, "orders", "first"))
	second := take()
	if first.View().Held() || first.Save(t.Context(), first.View().Term, "orders", "too late") == nil ||
		second.View().States.Of("orders") != "first" {
		t.Errorf("the views are %+v and %+v", first.View(), second.View())
	}
	states, err := second.States(t.Context())
	if states.Of("orders") != "first" || second.Save(t.Context(), second.View().Term-1, "orders", "late") == nil {
		t.Errorf("the states are %q, %v", states, err)
	}
	testkit.Check(second.Save(t.Context(), second.View().Term, "orders", ""))
	testkit.Check(second.Release(t.Context()))
}

func (c *cluster) testReplicas(t *testing.T) {
	load := newSteadyLoad(t, 400)
	// Neither of the two that start first may take the lease.
	shadow, _ := c.replica(t, load), c.replica(t, load, "mode=act", "policy.store=empty")
	first, second := c.pair(t, load, "mode=act")
	c.report(10, 10)
	first.awaitSteps(2, "reason=rule", "nodes=8", "ready=10", "resizing=false")

	c.report(8, 8)
	load.Store(600)
	key := first.await("event=order", "outcome=applied", "to=10")["key"].(string)
	c.report(10, 8)
	second.awaitAnswer("/status", http.StatusOK, key)

	// A leader that freezes past its lease must not act when it wakes.
	testkit.Check(first.command.Process.Signal(syscall.SIGSTOP))
	second.await("event=leading")
	second.awaitSteps(1, "reason=resizing")
	testkit.Check(first.command.Process.Signal(syscall.SIGCONT))
	first.await("event=standby")
	c.expectReplicas(t, 10)
	c.report(10, 10)
	second.await("event=order", "outcome=applied", "to=12")
	c.report(12, 12)
	second.await("event=resize_done")
	one, other := first.lines("event=order"), second.lines("event=order")
	if len(one) != 1 || len(other) != 1 || len(second.lines("event=manual"))+len(shadow.lines("event=order")) > 0 {
		t.Errorf("the orders were %v and %v", one, other)
	}

	c.annotate(`"true"`)
	load.Store(700)
	second.await("reason=paused")
	second.stop()
	first.await("event=leading")
	first.await("reason=paused")
	c.scale(9)
	first.await("event=manual")
	first.stop()
	c.expectReplicas(t, 9)
	c.annotate("null")
}

func (c *cluster) testSixHundredPods(t *testing.T) {
	c.scale(600)
	load := newSteadyLoad(t, 30_000)
	// Pods get long to boot, so that those which the test never reports as ready are not late.
	file := testkit.WriteFile(t, "policy", policytest.Bytes(policytest.Pods(time.Second, 600)))
	p := c.replica(t, load, "mode=act", "policy.store=", "policy.file="+file, "limits.floor=450", "limits.ceiling=900")
	p.await("event=leading")
	p.awaitSteps(2, "nodes=600", "reason=rule")
	doneBefore := len(p.lines("event=resize_done")) // the lease may still hold an earlier test's size
	for _, step := range []struct{ load, pods int }{{35_000, 700}, {60_000, 900}, {40_000, 800}, {20_000, 450}} {
		load.Store(int64(step.load))
		p.await("event=order", "outcome=applied", fmt.Sprint("to=", step.pods))
		c.expectReplicas(t, step.pods)
		c.report(max(step.pods, 600), 600)
	}
	if len(p.lines("event=resize_done")) > doneBefore {
		t.Error("a resize counted as done while pods were booting or leaving")
	}
	c.report(450, 450)
	p.await("event=resize_done")
	p.stop()
}

func (c *cluster) testKEDA(t *testing.T) {
	c.scale(8)
	load := newSteadyLoad(t, 900)
	shadow := c.replica(t, load, "target.kubernetes.keda=true")
	leader, standby := c.pair(t, load, "mode=act", "target.kubernetes.keda=true", "limits.ceiling=9")
	expect := func(status int, text string, replicas ...*process) {
		t.Helper()
		for _, p := range replicas {
			p.awaitAnswer("/keda", status, text)
		}
	}
	expect(http.StatusOK, `"nodes": 9`, leader, standby, leader, standby)
	expect(http.StatusOK, `"nodes": 8`, shadow)
	c.annotate(`"true"`)
	expect(http.StatusOK, `"nodes": 8`, leader, standby)
	c.annotate("null")
	expect(http.StatusOK, `"nodes": 9`, leader, standby)
	c.expectReplicas(t, 8)

	leader.awaited = len(leader.lines())
	c.scale(9)
	leader.await("event=resize_done")
	expect(http.StatusOK, `"nodes": 9`, leader, standby, shadow)
	load.Store(-1)
	expect(http.StatusServiceUnavailable, "the load is missing", leader, standby, shadow)

	load.Store(900)
	expect(http.StatusOK, `"nodes": 9`, leader)
	c.Kill()
	leader.await("event=standby")
	leader.awaitSteps(1, "reason=target_unreadable")
	expect(http.StatusServiceUnavailable, "cannot be read", leader, standby, shadow)
}
