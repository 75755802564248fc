//go:build integration

package acceptance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/servers"
)

// nightlyValues shorten the training, and turn signing on. Three of the services are sound,
// ledger has stale data and mail has none.
const nightlyValues = `
controller: {enabled: false}
nightly:
  signKeySecret: tideline-key
  gpu: {enabled: %v}
  fleet: |
    defaults:
      task: scaling
      demand: {step: 15m}
      cluster: {capacity_per_node: 1000, min_nodes: 3, max_nodes: 24, boot: 10m, drain: 5m}
      prices: {node_hour: 0.40, million_unserved: 15}
      agent: {updates: 200, warm_up: 500, hidden: [16], members: 1, export: network}
      gate: {margin: 0.99, stress_margin: 1000}
    jobs:
      - {name: billing, demand: {path: /var/lib/tideline/traces/billing}}
      - {name: ledger, demand: {path: /var/lib/tideline/traces/ledger}}
      - {name: mail, demand: {path: /var/lib/tideline/traces/mail}}
      - {name: orders, demand: {path: /var/lib/tideline/traces/orders}}
      - {name: search, demand: {path: /var/lib/tideline/traces/search}}
`

func asJSON(value any) string { return string(testkit.Must(json.Marshal(value))) }

func TestIntegrationTheCronJobOnKubernetes(t *testing.T) {
	kube := servers.StartKube(t)
	kube.StartControllers("job", "serviceaccount")
	testkit.Check(kube.Do(http.MethodPatch, "/api/v1/namespaces/default",
		`{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`, nil))
	kube.InstallChart("default", fmt.Sprintf(nightlyValues, false))
	node := kubelet{t, kube, t.TempDir()}
	data := filepath.Join(node.root, "var/lib/tideline")
	prepareFleet(t, kube, data)
	startJob(t, node, "tonight")

	// By name, shard 0 has billing and search, 1 has ledger, 2 has mail and 3 has orders.
	statuses, started := map[string][]int{}, map[string]bool{}
	var job batchv1.Job
	servers.WaitFor(t, "the Job to end", func() bool {
		pods := slices.DeleteFunc(node.pods("tonight"), func(pod corev1.Pod) bool { return started[pod.Name] })
		var commands []*exec.Cmd
		for _, pod := range pods {
			commands, started[pod.Name] = append(commands, node.command(pod)), true
		}
		var running sync.WaitGroup
		for i, pod := range pods {
			running.Go(func() {
				if shard(pod) == "0" && len(statuses["0"]) == 0 {
					killWhilePublishing(commands[i], filepath.Join(data, "store"))
				} else {
					_ = commands[i].Run() // its status is checked below
				}
			})
		}
		running.Wait()
		for i, pod := range pods {
			t.Logf("shard %s ended with %d:\n%s", shard(pod), exitStatus(commands[i]), said(commands[i]))
			statuses[shard(pod)] = append(statuses[shard(pod)], exitStatus(commands[i]))
			node.report(pod, exitStatus(commands[i]))
		}
		job = get[batchv1.Job](kube, batch+"jobs/tonight")
		return slices.ContainsFunc(job.Status.Conditions,
			func(c batchv1.JobCondition) bool { return c.Type == batchv1.JobFailed || c.Type == batchv1.JobComplete })
	})
	if want := map[string][]int{"0": {killed, 0}, "1": {3}, "2": {2}, "3": {0}}; !reflect.DeepEqual(statuses, want) {
		t.Fatalf("the shards' pods ended with %v, want %v", statuses, want)
	}
	if job.Status.CompletedIndexes != "0,3" || *job.Status.FailedIndexes != "1,2" {
		t.Errorf("the Job's status is %s", asJSON(job.Status))
	}

	store := filepath.Join(data, "store")
	for _, service := range []string{"billing", "orders", "search"} {
		if inService(t, store, service).Generation != 1 {
			t.Errorf("%s did not publish once", service)
		}
	}
	single := node.command(node.pods("tonight")[0])
	single.Args = append(single.Args, "--shards=1", "--store="+filepath.Join(data, "single"), "--out="+t.TempDir())
	run(t, single, 2)
	checkSame(t, store, testkit.Snapshot(filepath.Join(data, "single")))

	t.Run("the GPU variant", func(t *testing.T) {
		kube.InstallChart("default", fmt.Sprintf(nightlyValues, true))
		gpu := startJob(t, node, "gpu")
		container := &gpu.Template.Spec.Containers[0]
		if !slices.Contains(container.Args, "--device=cuda") ||
			container.Resources.Limits.Name("nvidia.com/gpu", "").Value() != 1 {
			t.Errorf("its container is %s", asJSON(container))
		}
	})
}

// killWhilePublishing kills shard 0 as it writes billing's files. It cannot finish first, as search's folder is locked.
func killWhilePublishing(command *exec.Cmd, store string) {
	for _, service := range []string{"billing", "search"} {
		testkit.Check(os.MkdirAll(filepath.Join(store, service), 0o777))
	}
	lock := flock.New(filepath.Join(store, "search", ".lock"))
	testkit.Check(lock.Lock())
	defer lock.Close()
	runUntil(command, func() bool {
		_, err := os.Stat(filepath.Join(store, "billing", "versions"))
		return err == nil
	})
}

// prepareFleet writes the services' traces, and the key.
func prepareFleet(t *testing.T, kube *servers.Kube, data string) {
	now := time.Now().Truncate(time.Hour)
	for i, name := range []string{"billing", "orders", "search"} {
		writeDemand(t, filepath.Join(data, "traces", name, "part.parquet"), i, now)
	}
	writeDemand(t, filepath.Join(data, "traces/ledger/part.parquet"), 1, now.Add(-3*day))
	key := filepath.Join(t.TempDir(), "tideline")
	run(t, tideline(t, "store", "keygen", key), 0)
	secret := corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "tideline-key"}, Data: map[string][]byte{
		"tideline.key": testkit.Must(os.ReadFile(key + ".key")),
	}}
	testkit.Check(kube.Do(http.MethodPost, core+"secrets", asJSON(secret), nil))
}

// startJob does what kubectl create job --from does, and waits until its pods have been admitted.
func startJob(t *testing.T, node kubelet, name string) batchv1.JobSpec {
	spec := get[batchv1.CronJob](node.kube, batch+"cronjobs/tideline-nightly").Spec.JobTemplate.Spec
	container := spec.Template.Spec.Containers[0]
	if !slices.Contains(container.Args, fmt.Sprint("--shards=", *spec.Completions)) ||
		!*container.SecurityContext.ReadOnlyRootFilesystem {
		t.Fatalf("--shards is not the Job's completions, or the root can be written: %s", asJSON(container))
	}
	servers.WaitFor(t, "the default account",
		func() bool { return node.kube.Do(http.MethodGet, core+"serviceaccounts/default", "", nil) == nil })
	testkit.Check(node.kube.Do(http.MethodPost, batch+"jobs",
		asJSON(batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}), nil))
	servers.WaitFor(t, "the Job's pods", func() bool { return len(node.pods(name)) == int(*spec.Parallelism) })
	return spec
}
