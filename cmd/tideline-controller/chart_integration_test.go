//go:build integration

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/tideline/tideline/internal/testkit"
)

func (c *cluster) testRights(t *testing.T) {
	send := func(account *rest.Config, method, path, body string, reply any) int {
		request := testkit.Must(http.NewRequest(method, account.Host+path, strings.NewReader(body)))
		request.Header.Set("Content-Type", "application/json")
		if method == http.MethodPatch {
			request.Header.Set("Content-Type", "application/merge-patch+json")
		}
		response, err := testkit.Must(rest.HTTPClientFor(account)).Do(request)
		testkit.Check(err)
		defer response.Body.Close()
		testkit.Check(json.NewDecoder(response.Body).Decode(reply))
		return response.StatusCode
	}
	for _, request := range []string{
		"PATCH " + deployments + "/orders", "DELETE " + deployments + "/orders",
		"GET " + deployments, "GET " + deployments + "/other", "PATCH " + deployments + "/other/scale",
		"POST " + leases, "DELETE " + leases + "/tideline-controller",
		"GET /api/v1/namespaces/orders/secrets", "GET /api/v1/namespaces/orders/pods",
	} {
		method, path, _ := strings.Cut(request, " ")
		if send(c.account, method, path, "{}", new(any)) != http.StatusForbidden {
			t.Errorf("%s is not forbidden", request)
		}
	}
	rights := func(account *rest.Config) (rules []string) {
		var review struct {
			Status struct {
				ResourceRules []struct{ Verbs, Resources, ResourceNames []string }
			}
		}
		send(account, http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews",
			`{"spec": {"namespace": "orders"}}`, &review)
		for _, rule := range review.Status.ResourceRules {
			rules = append(rules, fmt.Sprint(rule))
		}
		return slices.Sorted(slices.Values(rules))
	}
	testkit.Check(c.ApplyText("{apiVersion: v1, kind: ServiceAccount, metadata: {name: nobody, namespace: orders}}"))
	nobody, _ := c.Account("orders", "nobody")
	anyones := rights(nobody)
	got := slices.DeleteFunc(rights(c.account), func(rule string) bool { return slices.Contains(anyones, rule) })
	want := []string{
		"{[create] [events] []}", "{[get update] [leases] [tideline-controller]}", "{[get] [deployments] [orders]}",
		"{[list] [horizontalpodautoscalers] []}", "{[patch] [deployments/scale] [orders]}",
	}
	if !slices.Equal(got, want) {
		t.Errorf("beyond what any account may do, it has %q", got)
	}
}

func (c *cluster) testChart(t *testing.T) {
	var set struct {
		Spec struct{ Template struct{ Spec map[string]any } }
	}
	testkit.Check(c.Do(http.MethodGet, "/apis/apps/v1/namespaces/orders/statefulsets/tideline-controller", "", &set))
	pod := set.Spec.Template.Spec
	pod["volumes"] = append(pod["volumes"].([]any),
		map[string]any{"name": "state", "persistentVolumeClaim": map[string]any{"claimName": "state"}})
	if err := c.Do(http.MethodPost, "/api/v1/namespaces/orders/pods?dryRun=All",
		fmt.Sprintf(`{"metadata": {"name": "a"}, "spec": %s}`, testkit.Must(json.Marshal(pod))), nil); err != nil {
		t.Error(err)
	}
	var scaled struct {
		Spec struct {
			Advanced struct {
				HorizontalPodAutoscalerConfig struct{ Behavior json.RawMessage }
			}
		}
	}
	underKEDA := strings.Replace(ordersValues, "name: orders}", "name: orders, keda: true}", 1)
	if plain := c.RenderChart("orders", underKEDA); strings.Contains(plain, "tolerance:") {
		t.Error("by default the ScaledObject has a field that KEDA before 2.18 refuses")
	}
	rendered := c.RenderChart("orders", underKEDA+"\nkeda: {zeroTolerance: true}")
	_, object, _ := strings.Cut(rendered, "kind: ScaledObject")
	object, _, _ = strings.Cut(object, "\n---")
	testkit.Check(yaml.Unmarshal([]byte(object), &scaled))
	if !strings.Contains(object, `tolerance: "0"`) || !strings.Contains(object, ":9480/keda?service=orders") {
		t.Errorf("the ScaledObject is %s", object)
	}
	hpa := fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a},
spec: {maxReplicas: 24, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, behavior: %s}}`,
		scaled.Spec.Advanced.HorizontalPodAutoscalerConfig.Behavior)
	if err := c.ApplyText(hpa); err != nil {
		t.Error(err)
	}
}
