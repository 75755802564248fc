//go:build integration

package target

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/controller/ring"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/servers"
)

// managed is what the pods' management API says of a ring.
type managed struct {
	nodes            int
	load, lastSchema string
	task             string
}

// serveManagement plays that API for every pod, all of which have the address 127.0.0.1.
func serveManagement(t *testing.T, o operated) *atomic.Pointer[managed] {
	state := new(atomic.Pointer[managed])
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		now := state.Load()
		endpoints := []map[string]string{{"ENDPOINT_IP": "127.0.0.9", "STATUS_WITH_PORT": "LEFT,1,2"}}
		for i := range now.nodes {
			endpoints = append(endpoints, map[string]string{
				"ENDPOINT_IP": "127.0.0.1", "DC": "db", "RACK": fmt.Sprint("r", i%3), "IS_ALIVE": "true",
				"STATUS_WITH_PORT": "NORMAL,-1", "LOAD": now.load, "SCHEMA": "one",
			})
		}
		endpoints[now.nodes]["SCHEMA"] += now.lastSchema
		testkit.Check(json.NewEncoder(w).Encode(map[string]any{
			"/api/v0/metadata/endpoints":       map[string]any{"entity": endpoints},
			"/api/v0/ops/keyspace":             []string{"shop"},
			"/api/v0/ops/keyspace/replication": map[string]string{"class": "NetworkTopologyStrategy", "db": "3"},
			"/api/v1/ops/tables/compactions":   []map[string]string{{"taskType": now.task}},
		}[r.URL.Path]))
	}))
	t.Cleanup(server.Close)
	o.watch.Source = ring.Management{Port: server.Listener.Addr().(*net.TCPAddr).Port}
	return state
}

func setPod(kube *servers.Kube, name, ready string) {
	const pods = "/api/v1/namespaces/default/pods"
	_ = kube.Do(http.MethodPost, pods, `{"metadata": {"name": "`+name+`", "labels": `+ // it may be there already
		`{"cassandra.datastax.com/datacenter": "db"}}, "spec": {"containers": [{"name": "c", "image": "c"}]}}`, nil)
	testkit.Check(kube.Do(http.MethodPatch, pods+"/"+name+"/status", `{"status": {"podIP": "127.0.0.1", `+
		conditions("Ready="+ready)+`}}`, nil))
}

func testCassOperator(t *testing.T, kube *servers.Kube) {
	o := operate(t, kube, config.Kubernetes{Preset: "cass-operator"})
	api := serveManagement(t, o)
	api.Store(&managed{nodes: 3, load: "1.0E10"})
	for _, name := range []string{"a", "b", "c", "another-datacenter"} {
		setPod(kube, name, "True")
	}
	o.expect(`"observedGeneration": 1, "cassandraOperatorProgress": "Ready", `+
		`"nodeStatuses": {"a": {"hostID": "1"}, "b": {"hostID": "2"}, "c": {"hostID": "3"}},`+
		conditions("Ready=True", "Valid=True", "ScalingUp=False", "RequiresUpdate=True"),
		core.Reading{Wanted: 3, Ready: 3, Present: 3, Racks: 3, Fewest: 3, WhyNoFewer: "replication factor"})
	o.expectConditional()
	o.order(3, 2, core.Refused)
	o.order(3, 4, core.Applied)
	o.expect(`"nodeStatuses": {"d": {}}`, core.Reading{Wanted: 4, Ready: 3, Present: 4, Racks: 3, Busy: "catch up"})

	setPod(kube, "d", "True")
	api.Store(&managed{nodes: 4, load: "3.0E10"})
	four := core.Reading{Wanted: 4, Ready: 4, Present: 4, Racks: 3}
	busy := func(why string) core.Reading {
		reading := four
		reading.Busy = why
		return reading
	}
	o.expect(`"observedGeneration": 2, "nodeStatuses": {"d": {"hostID": "4"}}`,
		core.Reading{Wanted: 4, Ready: 4, Present: 4, Racks: 3, Fewest: 4, WhyNoFewer: "60% full"})
	o.order(4, 3, core.Refused)

	// The operator's own status shows none of these.
	setPod(kube, "b", "False")
	o.expect(``, core.Reading{Wanted: 4, Ready: 3, Present: 4, Racks: 3, Busy: "only 3 of 4"})
	setPod(kube, "b", "True")
	const tasks = "/apis/control.k8ssandra.io/v1alpha1/namespaces/default/cassandratasks"
	testkit.Check(kube.Do(http.MethodPost, tasks, `{"apiVersion": "control.k8ssandra.io/v1alpha1", `+
		`"kind": "CassandraTask", "metadata": {"name": "cleanup-1"}, "spec": {"datacenter": {"name": "db"}}}`, nil))
	o.expect(``, busy("cleanup-1"))
	testkit.Check(kube.Do(http.MethodPatch, tasks+"/cleanup-1", `{"status": {"completionTime": "then"}}`, nil))
	for why, state := range map[string]managed{"schema": {lastSchema: "other"}, "repair": {task: "Validation"}} {
		state.nodes, state.load = 4, "1.0E10"
		api.Store(&state)
		o.order(4, 5, core.Refused)
		o.expect(``, busy(why))
	}
	api.Store(&managed{nodes: 4, load: "1.0E10"})
	o.expect(``, four)

	for _, state := range []string{
		"RollingRestart=True", "ReplacingNodes=True", "Stopped=True", "Valid=False", "Healthy=False",
	} {
		kind, _, _ := strings.Cut(state, "=")
		o.expect(conditions("Ready=True", state), busy(kind))
	}
	o.expect(conditions("Ready=True", "ScalingDown=True"),
		core.Reading{Wanted: 4, Ready: 4, Present: 4, Racks: 3, Resizing: true})
	o.order(4, 6, core.Refused)

	// A shrink for which the disks have no room can be withdrawn, though the operator never finishes it.
	o.patch("", `{"spec": {"size": 3}}`)
	o.expect(`"cassandraOperatorProgress": "Updating", "conditions": [{"type": "ScalingDown", "status": "True"},`+
		`{"type": "Valid", "status": "False", "reason": "notEnoughSpaceToScaleDown"}]`,
		core.Reading{Wanted: 3, Ready: 4, Present: 3, Racks: 3, Resizing: true, ShrinkRefused: true, Busy: "catch up"})
	o.order(3, 4, core.Applied)
	o.expect(`"observedGeneration": 4, "cassandraOperatorProgress": "Ready", `+conditions("Ready=True"), four)
	testOwnedDatacenter(o)
}

func testOwnedDatacenter(o operated) {
	o.patch("", `{"metadata": {"labels": `+
		`{"k8ssandra.io/cluster-name": "shop", "k8ssandra.io/cluster-namespace": "kube-public"}}}`)
	if _, err := o.Read(o.t.Context()); !strings.Contains(fmt.Sprint(err), "K8ssandraCluster kube-public/shop") {
		o.t.Errorf("without its owner: %v", err)
	}
	const clusters = "/apis/k8ssandra.io/v1alpha1/namespaces/kube-public/k8ssandraclusters"
	testkit.Check(o.kube.Do(http.MethodPost, clusters, `{"apiVersion": "k8ssandra.io/v1alpha1", `+
		`"kind": "K8ssandraCluster", "metadata": {"name": "shop"}, "spec": {"cassandra": {"datacenters": [`+
		`{"metadata": {"name": "db"}, "size": 9}, `+
		`{"metadata": {"name": "db", "namespace": "default"}, "size": 4, "stopped": false}]}}}`, nil))
	o.order(4, 5, core.Applied)
	o.expect(``, core.Reading{Wanted: 5, Ready: 4, Present: 4, Racks: 3, Busy: "k8ssandra-operator"})
	now := testkit.Must(o.get(o.t.Context(), fromServer))
	got := fmt.Sprint(at(now.object.Object, "spec.size"), now.owner.datacenters)
	if got != "4 [map[metadata:map[name:db] size:9] "+
		"map[metadata:map[name:db namespace:default] size:5 stopped:false]]" {
		o.t.Errorf("the size and the owner's data centers are %s", got)
	}
}

func testScyllaOperator(t *testing.T, kube *servers.Kube) {
	o := operate(t, kube, config.Kubernetes{Preset: "scylla-operator", HasFloorQuery: true})
	done := conditions("Available=True", "Progressing=False", "Degraded=False")
	racks := func(generation, a, b int) string {
		return fmt.Sprintf(
			`"observedGeneration": %d, "racks": {"a": {"members": %d, "readyMembers": %[2]d}, `+
				`"b": {"members": %d, "readyMembers": %[3]d}},`, generation, a, b)
	}
	o.expect(racks(1, 2, 1)+done, core.Reading{Wanted: 3, Ready: 3, Present: 3, Racks: 2})
	o.expectConditional()
	o.order(3, 6, core.Applied)
	o.expect(racks(2, 3, 1)+conditions("Available=True", "Progressing=True"),
		core.Reading{Wanted: 6, Ready: 4, Present: 4, Racks: 2, Resizing: true, Busy: "Progressing"})
	o.expect(racks(2, 3, 3)+done, core.Reading{Wanted: 6, Ready: 6, Present: 6, Racks: 2})
	o.order(6, 2, core.Refused)
	blind := operate(t, kube, config.Kubernetes{Preset: "scylla-operator"})
	blind.expect(``, core.Reading{Wanted: 6, Ready: 6, Present: 6, Racks: 2, Fewest: 6, WhyNoFewer: "floor_query"})
	o.expect(`"racks": {"a": {"readyMembers": 2}}`,
		core.Reading{Wanted: 6, Ready: 5, Present: 6, Racks: 2, Busy: "only 5 of 6"})
	const jobs = "/apis/batch/v1/namespaces/default/jobs"
	testkit.Check(kube.Do(http.MethodPost, jobs, `{"metadata": {"name": "cleanup-a-0", "labels": {`+
		`"scylla/cluster": "db", "scylla-operator.scylladb.com/node-job-type": "Cleanup"}}, "spec": {"template": `+
		`{"spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "c"}]}}}}`, nil))
	o.expect(racks(2, 3, 3)+done, core.Reading{Wanted: 6, Ready: 6, Present: 6, Racks: 2, Busy: "cleanup-a-0"})
	testkit.Check(kube.Do(http.MethodDelete, jobs+"/cleanup-a-0?propagationPolicy=Background", "", nil))
	o.order(6, 3, core.Applied)
	o.expect(racks(3, 2, 1)+done, core.Reading{Wanted: 3, Ready: 3, Present: 3, Racks: 2})
	o.expect(`"racks": {"b": {`+conditions("MemberDecommissioning=True")+`}}`,
		core.Reading{Wanted: 3, Ready: 3, Present: 3, Racks: 2, Resizing: true})
	o.order(3, 4, core.Refused)
	found := testkit.Must(o.get(t.Context(), fromServer)).object
	got := fmt.Sprint(at(found.Object, "spec.datacenter"))
	if got != "map[name:east racks:[map[members:2 name:a scyllaConfig:tuned] map[members:0 name:retired] "+
		"map[members:1 name:b]]]" {
		t.Errorf("the datacenter is now %s", got)
	}
}
