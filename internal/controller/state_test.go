package controller

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/testkit"
)

// reopen starts up on a copy of the state that version 1 left in mid-order, with no store.
func reopen(t *testing.T, overrides ...string) *worker {
	path := testkit.WriteFile(t, "controller.yaml", []byte(`
service: orders
mode: act
state: state
policy: {store: store}
monitor: {prometheus: {url: "http://127.0.0.1:1", queries: {load: offered}}}
target: {command: {status: ["true"], resize: ["true"]}, timeout: 30s}
limits: {floor: 2, ceiling: 20}`))
	testkit.Check(os.CopyFS(filepath.Join(filepath.Dir(path), "state"), os.DirFS("testdata/v1")))
	p := testkit.Must(newProcess(testkit.Must(config.Load(path, overrides)), slog.New(slog.DiscardHandler)))
	w := testkit.Must(p.newWorkers(t.Context()))[0]
	testkit.Check(w.open())
	return w
}

func TestVersion1OfTheStateIsTakenUp(t *testing.T) {
	w := reopen(t)
	w.use(testkit.Must(w.follower.lastGood()))
	row := time.Date(2026, time.March, 2, 0, 35, 0, 0, time.UTC)
	// A shrink is allowed only with the saved history, which shows that there was no gap.
	order := w.core.Step(core.Input{
		Now: row, Row: core.Row{Time: row, Values: map[string]float64{"load": 300}},
		Target: &core.Reading{Wanted: 8, Ready: 8, Present: 8}, Pause: core.Off, Leading: true,
	}).Order
	if w.policy.Version != "20260301T000000Z-0123456789ab" || order == nil ||
		order.Key != "orders-20260302T003000Z-8-6" {
		t.Errorf("the policy %s gave the order %+v", w.policy.Version, order)
	}
}

// The fixture is what a real API server held after a leader was stopped in mid-resize.
func TestVersion1OfTheLeaseIsTakenUp(t *testing.T) {
	w := reopen(t, "target.command=", "lease={name: tideline-controller, duration: 10m}",
		fmt.Sprintf("target.kubernetes={preset: deployment, namespace: orders, name: orders, kubeconfig: %q}",
			newStandIn(t).kubeconfig))
	ctx, stop := context.WithCancel(t.Context())
	w.state.lease.Run(ctx, func(error) { stop() })
	w.state.followLease(w.core)
	if !w.state.leading || !w.core.Resizing() || w.core.Memory().Resize.Key != "orders-20261225T191700Z-8-10" {
		t.Errorf("leading is %v, with the memory %+v", w.state.leading, w.core.Memory())
	}
}

func TestStateThatNoLongerFitsIsLeft(t *testing.T) {
	if memory := reopen(t, `target.command.status=["false"]`).core.Memory(); memory.Seen {
		t.Errorf("another target got the memory %+v", memory)
	}
	for _, override := range [][]string{
		{"service=search"}, {"monitor.prometheus.queries=", "monitor.ganglia.address=127.0.0.1:1"},
	} {
		if p, err := reopen(t, override...).follower.lastGood(); p != nil || err == nil {
			t.Errorf("with %s the kept policy was used", override)
		}
	}
}

func TestADamagedHistoryIsOnlyLost(t *testing.T) {
	w := reopen(t)
	half := []byte(`{"format": "tideline-controller-history", "form`)
	testkit.Check(os.WriteFile(w.state.path(historyFile), half, 0o644))
	w.use(testkit.Must(w.follower.lastGood()))
	if w.policy == nil || !w.core.Until().IsZero() {
		t.Errorf("the policy is %v, with a history until %v", w.policy, w.core.Until())
	}
}
