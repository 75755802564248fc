package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/testkit"
)

const fleet = `
state: state
policy: {store: store}
recordings: {path: traces}
limits: {floor: 2, ceiling: 9}
monitor:
  prometheus:
    url: http://127.0.0.1:1
    headers: {X-Scope-OrgID: shop}
    queries: {load: 'a{job="$__service"}', nodes: 'b{job=~"$__service"}'}
discovery: {namespaces: [shop], kubeconfig: kubeconfig}
services:
  - service: eu/a.b"
  - service: web
    mode: act
    policy: {file: $__service.safetensors}
    limits: {ceiling: 30}
    monitor: {prometheus: {queries: {load: 'c{pod=~"$__pods"}'}}}
    target: {kubernetes: {preset: deployment, namespace: shop, name: $__service}}
`

func TestEachServiceHasItsOwnKeysOverTheSharedOnes(t *testing.T) {
	path := testkit.WriteFile(t, "controller.yaml", []byte(fleet))
	services := testkit.Must(Load(path, nil)).Services
	plain, web := services[0], services[1]
	got := strings.ReplaceAll(fmt.Sprintln(
		plain.Mode, plain.Limits.Ceiling, plain.Monitor.Prometheus.Queries, plain.Recordings.Path, plain.PauseFiles(),
		web.Limits.Floor, web.Limits.Ceiling, web.Monitor.Prometheus.Queries, web.Policy.File+web.Policy.Store,
		web.Target.Kubernetes.Name, web.Monitor.Prometheus.Headers,
	), filepath.Dir(path)+"/", "")
	const want = `shadow 9 map[load:a{job="eu/a.b\""} nodes:b{job=~"eu/a\\.b\""}] traces/eu~2fa.b~22 ` +
		`[state/pause state/services/eu~2fa.b~22/pause] ` +
		`2 30 map[load:c{pod=~"web-[a-z0-9]+-[a-z0-9]+"} nodes:b{job=~"web"}] ` +
		`web.safetensors web map[x-scope-orgid:shop]`
	if strings.TrimSpace(got) != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if slices.ContainsFunc(testkit.Must(Load(path, []string{"mode=shadow"})).Services, (*Config).Acting) {
		t.Error("--set mode=shadow left a service acting")
	}
}

func TestAnnotationsGoOverTheFile(t *testing.T) {
	file := testkit.Must(Load(testkit.WriteFile(t, "controller.yaml", []byte(fleet)), nil))
	join := func(name, mode, floor string) (*Config, error) {
		annotations := map[string]string{ModeAnnotation: mode, floorAnnotation: floor}
		return file.Join(Workload{"Deployment", "shop", name, annotations})
	}
	if c := testkit.Must(join("web", "shadow", "4")); c.Service != "web" || c.Acting() || c.Limits.Floor != 4 ||
		c.Limits.Ceiling != 30 {
		t.Errorf("the listed one is %+v", c)
	}
	if c := testkit.Must(join("cart", "Beside-HPA", " 4")); c.Service != "cart.shop" || !c.BesideHPA() ||
		!filepath.IsAbs(c.Target.Kubernetes.Kubeconfig) {
		t.Errorf("the other is %+v", c)
	}
	for floor, cause := range map[string]string{"four": "not a whole number", "10": "floor ≤ ceiling"} {
		if _, err := join("cart", "act", floor); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("the floor %s gave %v", floor, err)
		}
	}
}

func TestAFleetsMistakesAreNamed(t *testing.T) {
	const twin = "{service: twin, mode: act, target: {kubernetes: {preset: deployment, namespace: shop, name: web}}}"
	for entry, cause := range map[string]string{
		"orders":                            "entry 3 of services needs a name",
		"{service: web}":                    "listed twice",
		"{service: a, limits: {celing: 3}}": `service "a": unknown key limits.celing`,
		"{service: a, listen: ':1'}":        "belongs at the top",
		twin:                                `the same target as "web"`,
		"{service: a, limits: {hold_query: $__service}}":            "outside quotes",
		`{service: a, limits: {hold_query: 'a{b="$__namespace"}'}}`: "a Deployment or StatefulSet as target",
	} {
		_, err := Load(testkit.WriteFile(t, "controller.yaml", []byte(fleet+"  - "+entry)), nil)
		if !fault.IsInput(err) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", entry, err, cause)
		}
	}
}
