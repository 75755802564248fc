package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/controller/policytest"
	"github.com/tideline/tideline/internal/testkit"
)

// hostile tries to leave each place in which a name can stand.
const hostile = `<img src=x onerror=alert(1)>"} or 'a/../b`

// newFleet has a service that acts, one in shadow mode, and four that each have something wrong.
func newFleet(t *testing.T) *site {
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm() // the server notices a closed connection only once the body is read
		<-r.Context().Done()
	}))
	t.Cleanup(hung.Close)
	s := newSite(t, "")
	s.write("controller.yaml", fmt.Sprintf(`
state: state
listen: 127.0.0.1:0
policy: {store: store, poll: 200ms, trained_for: orders}
recordings: {path: recordings, flush: 0s}
limits: {floor: 2, ceiling: 20}
%s%s
services:
  - {service: orders, mode: act}
  - {service: %q, target: {command: {status: [echo, '{"wanted": 14, "ready": 14}']}}}
  - {service: slow, monitor: {prometheus: {url: %q}}}
  - {service: stuck, target: {command: {status: [sleep, "60"]}}}
  - {service: refused, policy: {file: size.json}}
  - {service: damaged}`, newSteadyLoad(t, 500).config, scriptTarget, hostile, hung.URL))
	testkit.Check(os.MkdirAll(s.path("state/services/damaged"), 0o777))
	s.write("state/services/damaged/state.json", "{")
	for _, service := range []string{"orders", hostile, "slow", "stuck", "damaged"} {
		s.publishFor(service, policytest.Bytes(policytest.Spec(time.Second)))
	}
	return s
}

func TestEachServiceOfAFleetFailsAlone(t *testing.T) {
	t.Parallel()
	s := newFleet(t)
	p := s.start()
	s.awaitSize(10)
	p.awaitAnswer("/metrics", http.StatusOK, `services{service=""} 6`,
		`failing{service="slow",source="monitor"} 1`, `failing{service="stuck",source="target"} 1`,
		`failing{service="refused",source="policy"} 1`, `failing{service="damaged",source="start"} 1`,
		`ready{service="orders"} 1`)
	p.awaitAnswer("/healthz", http.StatusOK)
	p.awaitAnswer("/readyz?service=refused", http.StatusServiceUnavailable, "no policy")
	p.awaitAnswer("/", http.StatusOK, "in trouble: 4", "8 → 10", "&lt;img src=x")

	s.write("state/services/orders/hold", "13 until 2099-01-01T00:00Z")
	s.awaitSize(13)
	s.write("state/pause", "")
	s.remove("state/services/orders/hold")
	p.await("service=orders", "reason=paused")

	rows := func(p *process) int {
		var all struct {
			Services []struct{ Shadow struct{ Rows int } }
		}
		_, body := p.request(http.MethodGet, "/status")
		testkit.Check(json.Unmarshal([]byte(body), &all))
		return all.Services[0].Shadow.Rows
	}
	before := rows(p)
	p.stop()
	s.remove("state/services/damaged")
	p = s.start()
	if after := rows(p); before < 2 || after < before {
		t.Errorf("the comparison had %d rows, and after a restart %d", before, after)
	}
	p.await("service=damaged", "event=decision")
	for _, entry := range testkit.Must(os.ReadDir(s.path("recordings"))) {
		if !entry.IsDir() || strings.ContainsAny(entry.Name(), `<"/`) {
			t.Errorf("the recordings have %s", entry.Name())
		}
	}
}

func TestAnOldPolicyGoesToTheCautiousRule(t *testing.T) {
	t.Parallel()
	spec := policytest.Spec(time.Second)
	spec.Rule.Target = 0.9
	s := newSite(t, newSteadyLoad(t, 700).config+scriptTarget+acting)
	s.publish(policytest.Bytes(spec))
	p := s.start("policy.max_age=3s")
	p.await("event=cautious", "msg~policy.max_age")
	s.awaitSize(12)
	p.awaitAnswer("/metrics", http.StatusOK, `cautious{cause="age",service="orders"} 1`)
}
