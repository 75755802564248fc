//go:build integration

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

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

func manifest(name string) string {
	return testkit.Repository("configs", "kubernetes", "controller", name)
}

// cluster has the shipped manifests, and a Deployment whose own controller the test plays.
type cluster struct {
	*servers.Kube
	account    *rest.Config
	kubeconfig string
}

func startCluster(tb testing.TB) *cluster {
	c := &cluster{Kube: servers.StartKube(tb)}
	testkit.Check(c.ApplyText("{apiVersion: v1, kind: Namespace, metadata: {name: orders, labels: {pod-security.kubernetes.io/enforce: restricted}}}"))
	testkit.Check(c.ApplyText(fmt.Sprintf(workload, "orders") + fmt.Sprintf(workload, "other")))
	var kustomization struct{ Resources []string }
	testkit.Check(yaml.Unmarshal(testkit.Must(os.ReadFile(manifest("kustomization.yaml"))), &kustomization))
	for _, name := range kustomization.Resources {
		testkit.Check(c.Apply(manifest(name)))
	}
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
	status := fmt.Sprintf(`{"status": {"observedGeneration": %d, "replicas": %d, "readyReplicas": %d}}`, generation, pods, ready)
	testkit.Check(c.Do(http.MethodPatch, deployments+"/orders/status", status, nil))
}

func (c *cluster) scale(nodes int) {
	testkit.Check(c.Do(http.MethodPatch, deployments+"/orders/scale", fmt.Sprintf(`{"spec": {"replicas": %d}}`, nodes), nil))
	c.report(nodes, nodes)
}

func (c *cluster) annotate(paused string) {
	testkit.Check(c.Do(http.MethodPatch, deployments+"/orders", `{"metadata": {"annotations": {"tideline/paused": `+paused+`}}}`, nil))
	replicas, _ := c.deployment()
	c.report(replicas, replicas)
}

func (c *cluster) expectReplicas(t *testing.T, want int) {
	t.Helper()
	if got, _ := c.deployment(); got != want {
		t.Fatalf("the Deployment has %d replicas, want %d", got, want)
	}
}

// replica runs the ConfigMap's own configuration under the shipped account, with this test's addresses.
func (c *cluster) replica(t *testing.T, load *steadyLoad, overrides ...string) *process {
	var configMap struct{ Data map[string]string }
	testkit.Check(c.Do(http.MethodGet, "/api/v1/namespaces/orders/configmaps/tideline-controller", "", &configMap))
	s := newSite(t, "")
	s.write("controller.yaml", configMap.Data["controller.yaml"])
	s.publishRule()
	return s.start(append([]string{
		"listen=127.0.0.1:0", "state=state", "policy.store=store", "recordings.path=recordings", "monitor.prometheus.url=" + load.url,
		"monitor.prometheus.queries.load=offered", "target.kubernetes.kubeconfig=" + c.kubeconfig, "lease.duration=4s", "limits.respect_manual=0s",
	}, overrides...)...)
}

// pair returns the leader first.
func (c *cluster) pair(t *testing.T, load *steadyLoad, overrides ...string) (leader, standby *process) {
	leader = c.replica(t, load, overrides...)
	leader.await("event=leading")
	return leader, c.replica(t, load, overrides...)
}

func TestIntegrationKubernetes(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	t.Run("the account can do no more than it must", c.testRights)
	t.Run("the pod is restricted and the HPA's behaviour valid", c.testManifests)
	t.Run("two replicas", c.testReplicas)
	t.Run("KEDA", c.testKEDA)
}

func (c *cluster) testRights(t *testing.T) {
	send := func(config *rest.Config, method, path, body string, reply any) int {
		request := testkit.Must(http.NewRequest(method, config.Host+path, strings.NewReader(body)))
		if request.Header.Set("Content-Type", "application/json"); method == http.MethodPatch {
			request.Header.Set("Content-Type", "application/merge-patch+json")
		}
		response := testkit.Must(testkit.Must(rest.HTTPClientFor(config)).Do(request))
		defer response.Body.Close()
		testkit.Check(json.NewDecoder(response.Body).Decode(reply))
		return response.StatusCode
	}
	for _, request := range []string{
		"PATCH " + deployments + "/orders", "DELETE " + deployments + "/orders", "GET " + deployments, "GET " + deployments + "/other", "PATCH " + deployments + "/other/scale",
		"POST " + leases, "DELETE " + leases + "/tideline-controller", "GET /api/v1/namespaces/orders/secrets", "GET /api/v1/namespaces/orders/pods",
	} {
		if method, path, _ := strings.Cut(request, " "); send(c.account, method, path, "{}", new(any)) != http.StatusForbidden {
			t.Errorf("%s is not forbidden", request)
		}
	}
	rights := func(config *rest.Config) (rules []string) {
		var review struct {
			Status struct {
				ResourceRules []struct{ Verbs, Resources, ResourceNames []string }
			}
		}
		send(config, http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", `{"spec": {"namespace": "orders"}}`, &review)
		for _, rule := range review.Status.ResourceRules {
			rules = append(rules, fmt.Sprint(rule))
		}
		return slices.Sorted(slices.Values(rules))
	}
	testkit.Check(c.ApplyText("{apiVersion: v1, kind: ServiceAccount, metadata: {name: nobody, namespace: orders}}"))
	nobody, _ := c.Account("orders", "nobody")
	anyones := rights(nobody)
	got := slices.DeleteFunc(rights(c.account), func(rule string) bool { return slices.Contains(anyones, rule) })
	if want := []string{"{[get update] [leases] [tideline-controller]}", "{[get] [deployments] [orders]}", "{[patch] [deployments/scale] [orders]}"}; !slices.Equal(got, want) {
		t.Errorf("beyond what any account may do, it has %q", got)
	}
}

func (c *cluster) testManifests(t *testing.T) {
	var set struct {
		Spec struct{ Template struct{ Spec map[string]any } }
	}
	testkit.Check(c.Do(http.MethodGet, "/apis/apps/v1/namespaces/orders/statefulsets/tideline-controller", "", &set))
	pod := set.Spec.Template.Spec
	pod["volumes"] = append(pod["volumes"].([]any), map[string]any{"name": "state", "persistentVolumeClaim": map[string]any{"claimName": "state"}})
	if err := c.Do(http.MethodPost, "/api/v1/namespaces/orders/pods?dryRun=All", fmt.Sprintf(`{"metadata": {"name": "a"}, "spec": %s}`, testkit.Must(json.Marshal(pod))), nil); err != nil {
		t.Error(err)
	}
	var scaled struct {
		Spec struct {
			Advanced struct {
				HorizontalPodAutoscalerConfig struct{ Behavior json.RawMessage }
			}
		}
	}
	testkit.Check(yaml.Unmarshal(testkit.Must(os.ReadFile(manifest("keda.yaml"))), &scaled))
	if err := c.ApplyText(fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a},
spec: {maxReplicas: 24, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, behavior: %s}}`, scaled.Spec.Advanced.HorizontalPodAutoscalerConfig.Behavior)); err != nil {
		t.Error(err)
	}
}

func (c *cluster) testReplicas(t *testing.T) {
	load := newSteadyLoad(t, 400)
	shadow := c.replica(t, load)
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
	if one, other := first.lines("event=order"), second.lines("event=order"); len(one) != 1 || len(other) != 1 || len(second.lines("event=manual"))+len(shadow.lines("event=order")) > 0 {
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
