//go:build integration

package target

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/servers"
)

// operated is an object whose operator the test plays.
type operated struct {
	*kubernetes
	t    *testing.T
	kube *servers.Kube
}

func operate(t *testing.T, kube *servers.Kube, c config.Kubernetes) operated {
	c.Kubeconfig, c.Namespace, c.Name = kube.Kubeconfig, "default", "db"
	return operated{testkit.Must(newKubernetes(&c, 0.5)).(*kubernetes), t, kube}
}

func (o operated) patch(subresource, body string) {
	r := o.shape.resource
	testkit.Check(o.kube.Do(http.MethodPatch,
		fmt.Sprintf("/apis/%s/namespaces/default/%s/db%s", r.GroupVersion(), r.Resource, subresource), body, nil))
}

// expect sets some of the status. The reading's Busy need only contain the wanted one, as must its
// WhyNoFewer; and its Fewest counts only if one is wanted.
func (o operated) expect(status string, want core.Reading) {
	o.t.Helper()
	o.patch("/status", `{"status": {`+status+`}}`)
	got, err := o.Read(o.t.Context())
	if want.Busy != "" && strings.Contains(got.Busy, want.Busy) {
		want.Busy = got.Busy
	}
	if want.Fewest == 0 || strings.Contains(got.WhyNoFewer, want.WhyNoFewer) {
		want.Fewest, want.WhyNoFewer = cmp.Or(want.Fewest, got.Fewest), got.WhyNoFewer
	}
	if err != nil || got != want {
		o.t.Errorf("with %s: got %+v, %v; want %+v", status, got, err, want)
	}
}

func (o operated) order(from, to int, want core.Outcome) {
	o.t.Helper()
	if got, err := o.Resize(o.t.Context(), core.Order{From: from, To: to}); got != want {
		o.t.Errorf("from %d to %d: got %s, %v; want %s", from, to, got, err, want)
	}
}

// expectConditional changes the object between a reading and the write that rests on it.
func (o operated) expectConditional() {
	o.t.Helper()
	reading := testkit.Must(o.get(o.t.Context(), fromServer))
	o.patch("", `{"metadata": {"annotations": {"tideline/paused": "yes"}}}`)
	if err := o.write(o.t.Context(), reading, reading.Wanted+1); !apierrors.IsConflict(err) {
		o.t.Errorf("a write over a change gave %v", err)
	}
	o.order(reading.Wanted, reading.Wanted+1, core.Refused)
	o.patch("", `{"metadata": {"annotations": {"tideline/paused": "false"}}}`)
}

func conditions(pairs ...string) string {
	for i, pair := range pairs {
		kind, status, _ := strings.Cut(pair, "=")
		pairs[i] = fmt.Sprintf(`{"type": %q, "status": %q}`, kind, status)
	}
	return `"conditions": [` + strings.Join(pairs, ",") + "]"
}

func TestIntegrationKubernetesTargets(t *testing.T) {
	kube := servers.StartKube(t)
	testkit.Check(kube.Apply("testdata/cluster.yaml"))

	t.Run("statefulset", func(t *testing.T) {
		o := operate(t, kube, config.Kubernetes{Preset: "statefulset"})
		o.expect(`"observedGeneration": 1, "replicas": 3, "readyReplicas": 2`,
			core.Reading{Wanted: 3, Ready: 2, Present: 3})
		o.expectConditional()
		o.order(4, 5, core.Refused)
		o.order(3, 2, core.Applied)
		o.order(3, 2, core.Applied)
		o.expect(``, core.Reading{Wanted: 2, Ready: 2, Present: 3, Resizing: true, Busy: "catch up"})
		o.expect(`"observedGeneration": 2`, core.Reading{Wanted: 2, Ready: 2, Present: 3, Resizing: true})
		o.order(2, 4, core.Refused)
		o.expect(`"replicas": 2`, core.Reading{Wanted: 2, Ready: 2, Present: 2})
	})

	t.Run("cass-operator", func(t *testing.T) { testCassOperator(t, kube) })
	t.Run("scylla-operator", func(t *testing.T) { testScyllaOperator(t, kube) })

	t.Run("any resource", func(t *testing.T) {
		byScale := operate(t, kube, config.Kubernetes{Resource: "example.org/v1/pools"})
		byScale.expect(`"workers": 4, "readyReplicas": 2`, core.Reading{Wanted: 3, Ready: 2, Present: 4})
		byScale.expectConditional()
		byScale.order(3, 5, core.Applied)

		byField := operate(t, kube,
			config.Kubernetes{Resource: "example.org/v1/pools", Field: ".spec.workers.count", ReadyCondition: "Up"})
		byField.expect(``, core.Reading{Wanted: 5, Busy: "Up is not true", Undated: true})
		byField.expect(conditions("Up=True"), core.Reading{Wanted: 5, Ready: 5, Present: 5, Undated: true})
		byField.order(5, 4, core.Applied)
		byField.expect(`"conditions": [{"type": "Up", "status": "True", "observedGeneration": 2}]`,
			core.Reading{Wanted: 4, Ready: 4, Present: 4, Busy: "catch up"})
		for _, field := range []string{"spec.size", "spec.workers.image"} {
			reading, err := operate(t, kube, config.Kubernetes{
				Resource: "example.org/v1/pools", Field: field, ReadyCondition: "Up",
			}).Read(t.Context())
			if !strings.Contains(fmt.Sprint(err), field) {
				t.Errorf("%s gave %+v, %v", field, reading, err)
			}
		}
	})
}
