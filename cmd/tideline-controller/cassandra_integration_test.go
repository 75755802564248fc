//go:build integration

package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/dataset/ycsb"
	"github.com/tideline/tideline/internal/controller/policytest"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/cassandra"
	"github.com/tideline/tideline/internal/testkit/rig"
	"github.com/tideline/tideline/internal/testkit/servers"
)

// A real ring grows by a node and shrinks again under YCSB, and the controller is killed in the middle of each.
func TestIntegrationARealCassandraRing(t *testing.T) {
	r := testkit.Must(rig.New(t.Context(), t.TempDir(), "../../bin"))
	defer r.Close()
	ring := testkit.Must(cassandra.Start(r, "", 200))
	testkit.Check(ring.Fill(8))
	audit := testkit.Must(ring.StartAudit())
	words := ring.YCSB("run", "--target", "40", "-p", "operationcount=1000000")
	load := testkit.Must(r.Start("ycsb.log", nil, words[0], words[1:]...))

	s := newSite(t, fmt.Sprintf("mode: act\nlimits: {floor: 2, ceiling: 4}\ntarget: %s\n"+
		"monitor: {prometheus: {url: %q}}\n", ring.Target(), servers.StartPrometheus(t, "").URL))
	s.publish(policytest.Bytes(policytest.Spec(10 * time.Second)))
	// The policy wants a node for each 50 of load.
	startUnder := func(load int) *process {
		return s.start(fmt.Sprintf("monitor.prometheus.queries.load=vector(%d)", load))
	}
	status := func() string { return testkit.Must(ring.Nodetool(ring.Seed(), "status")) }
	// Each node's own log shows the moment at once, where nodetool would take a second of the few that there are.
	awaitStreams := func(operation string) {
		t.Helper()
		servers.WaitFor(t, operation, func() bool { return ring.Logged("Executing streaming plan for " + operation) })
	}
	awaitRest := func(nodes int) {
		t.Helper()
		servers.WaitFor(t, "the resize's end", func() bool { return s.read("state/ring.json") == "" })
		now := status()
		if len(regexp.MustCompile(`(?m)^UN `).FindAllString(now, -1)) != nodes || len(ring.Running()) != nodes {
			t.Fatalf("the machines are %v, and the ring is\n%s", ring.Running(), now)
		}
	}
	said := func(p *process, text string) func() bool {
		return func() bool { return strings.Contains(string(testkit.Must(os.ReadFile(p.log))), text) }
	}

	p := startUnder(200)
	awaitStreams("Bootstrap")
	p.kill()
	p = startUnder(200)
	awaitRest(4)
	if !said(p, "cleanup runs")() || said(p, `"manual"`)() {
		t.Error("the second controller ran no cleanup, or took the growth for someone else's")
	}
	p.kill()

	p = startUnder(100)
	awaitStreams("Unbootstrap")
	p.kill()
	p = startUnder(100)
	awaitRest(3)
	// The policy and the floor would both allow two.
	servers.WaitFor(t, "a hold at three", said(p, "the replication factor is 3"))
	p.kill()

	_ = load.End(os.Interrupt) // its log says how it went
	rows := testkit.Must(ycsb.Read(t.Context(), []string{r.Path("ycsb.log")}, ycsb.Options{}))
	served := 0.0
	for _, throughput := range rows.Columns[dataset.Throughput] {
		served += throughput / float64(len(rows.Times))
	}
	acknowledged, lost, err := audit.Finish()
	if err != nil || acknowledged < 30 || lost > 0 || ring.Started() != 4 || served < 36 || served > 44 {
		t.Errorf("of %d writes %d were lost (%v), %d machines were started, and YCSB got %.1f of 40 a second",
			acknowledged, lost, err, ring.Started(), served)
	}

	down := ring.Running()[2]
	testkit.Check(ring.Stop(down))
	servers.WaitFor(t, "the ring to miss a node", func() bool { return strings.Contains(status(), "DN  "+down) })
	servers.WaitFor(t, "a hold", said(startUnder(200), "the node "+down+" is down"))
	if ring.Started() != 4 {
		t.Error("a machine was started while a node was down")
	}
}
