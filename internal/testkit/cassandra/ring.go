// Package cassandra runs a real Apache Cassandra ring on loopback addresses, and plays the cloud that it gets
// its machines from. It needs what scripts/with-cassandra fetches.
package cassandra

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/testkit/rig"
	"github.com/tideline/tideline/internal/testkit/servers"
)

// Replicas is the replication factor, and the size that a ring starts at.
const Replicas = 3

// ringDelay is 30 s in production, where gossip has far to go. At 2 s a new node sometimes gives up on its seed.
const ringDelay = 4 * time.Second

//go:embed node ring
var files embed.FS

// Ring is safe for several goroutines.
type Ring struct {
	rig      *rig.Rig
	folder   string // within the rig's
	tools    string
	network  string // the first three parts of its addresses
	nodeRate int

	mutex    sync.Mutex
	machines []*machine
	closed   bool
}

type machine struct {
	host, key    string
	process      *rig.Process
	began, ended time.Time
}

// Start returns a ring whose nodes each serve some requests a second, once they are all up.
func Start(r *rig.Rig, subfolder string, nodeRate int) (*Ring, error) {
	ring := &Ring{
		rig: r, folder: filepath.Join(subfolder, "ring"), tools: os.Getenv("TIDELINE_CASSANDRA"), nodeRate: nodeRate,
		// Addresses of its own keep two rings on one machine apart.
		network: fmt.Sprintf("127.%d.%d", 1+rand.IntN(250), rand.IntN(250)),
	}
	if ring.tools == "" {
		return nil, errors.New("TIDELINE_CASSANDRA is not set; run this through scripts/with-cassandra")
	}
	err := errors.Join(r.Render(ring.folder, files, "ring/*", nil),
		os.Mkdir(ring.path("start"), 0o755), os.Mkdir(ring.path("stop"), 0o755))
	if err != nil {
		return nil, err
	}
	// The others must find the seed up.
	for _, count := range []int{1, Replicas - 1} {
		for range count {
			if err := ring.startMachine(""); err != nil {
				return nil, err
			}
		}
		if err := r.Await("Cassandra to start", ring.allStarted); err != nil {
			return nil, err
		}
	}
	r.Go(ring.serveOrders)
	return ring, nil
}

func (r *Ring) path(names ...string) string { return r.rig.Path(r.folder, filepath.Join(names...)) }

// Seed returns the address of the first node.
func (r *Ring) Seed() string { return r.network + ".1" }

// Target returns the controller's key target for this ring, as YAML on one line.
// A machine is ordered, or given back, by making a file.
func (r *Ring) Target() string {
	target, _ := json.Marshal(map[string]any{"cassandra": map[string]any{ // text and numbers cannot fail
		"hosts": []string{r.Seed()}, "nodetool": []string{"sh", r.path("nodetool"), "{host}"},
		"start": []string{"touch", r.path("start", "{key}")}, "stop": []string{"touch", r.path("stop", "{host}")},
		"disk_gb": 1, "poll": "2s",
	}, "timeout": "2m"})
	return string(target)
}

// Discovery returns the file from which Prometheus learns of the nodes.
func (r *Ring) Discovery() string { return r.path("targets.json") }

// Nodetool runs that against a node.
func (r *Ring) Nodetool(host string, arguments ...string) (string, error) {
	arguments = append([]string{r.path("nodetool"), host}, arguments...)
	printed, err := exec.CommandContext(r.rig.Ctx, "sh", arguments...).CombinedOutput()
	return string(printed), err
}

func (r *Ring) startMachine(key string) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.closed || key != "" && slices.ContainsFunc(r.machines, func(m *machine) bool { return m.key == key }) {
		return nil
	}
	m := &machine{host: fmt.Sprint(r.network, ".", len(r.machines)+1), key: key, began: time.Now()}
	jars, err := filepath.Glob(filepath.Join(r.tools, "lib/*.jar"))
	if err != nil {
		return err
	}
	port := servers.FreePort()
	err = r.rig.Render(filepath.Join(r.folder, m.host), files, "node/*", map[string]any{
		"Host": m.host, "Seed": r.Seed(), "Bootstraps": key != "", "NodeRate": r.nodeRate,
		"JMXPort": port, "Jars": strings.Join(jars, ":"),
	})
	if err != nil {
		return err
	}
	inItsFolder := func(c *exec.Cmd) { c.Dir = r.path(m.host) }
	m.process, err = r.rig.Start(filepath.Join(r.folder, m.host, "log"), inItsFolder, "java", "@java.options",
		"-Xms256m", "-Xmx256m",
		"-javaagent:"+filepath.Join(r.tools, "lib/jamm.jar"),
		fmt.Sprintf("-javaagent:%s=%s:%d:exporter.yaml", filepath.Join(r.tools, "exporter.jar"), m.host, exporterPort),
		"-Dcassandra.config=file:///proc/self/cwd/cassandra.yaml", "-Dcassandra.storagedir=.",
		"-Dcassandra.triggers_dir=.", "-Dcassandra-foreground=yes", fmt.Sprint("-Dcassandra.jmx.local.port=", port),
		fmt.Sprint("-Dcassandra.ring_delay_ms=", ringDelay.Milliseconds()),
		fmt.Sprint("-Dcassandra.broadcast_interval_ms=", ringDelay.Milliseconds()),
		"-Dcassandra.skip_wait_for_gossip_to_settle=0", "org.apache.cassandra.service.CassandraDaemon")
	if err != nil {
		return err
	}
	r.machines = append(r.machines, m)
	r.rig.Go(func() {
		err := m.process.Wait()
		if slices.Contains(r.Running(), m.host) {
			r.rig.Fail(fmt.Errorf("the node %s ended by itself: %w; its log is in %s", m.host, err, r.path(m.host)))
		}
	})
	return r.announce()
}

const exporterPort = 7070

// announce needs the mutex.
func (r *Ring) announce() error {
	targets := []string{}
	for _, m := range r.machines {
		if m.ended.IsZero() {
			targets = append(targets, fmt.Sprint(m.host, ":", exporterPort))
		}
	}
	return output.Write(r.path(), output.JSON(filepath.Base(r.Discovery()), []any{map[string]any{"targets": targets}}))
}

// Stop switches a machine off, whatever its node is doing.
func (r *Ring) Stop(host string) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	i := slices.IndexFunc(r.machines, func(m *machine) bool { return m.host == host && m.ended.IsZero() })
	if i < 0 {
		return nil
	}
	r.machines[i].ended = time.Now()
	r.machines[i].process.Kill()
	return errors.Join(r.announce(), os.RemoveAll(r.path(host, "data")), os.RemoveAll(r.path(host, "commitlog")))
}

// Close switches them all off.
func (r *Ring) Close() {
	r.mutex.Lock()
	r.closed = true
	r.mutex.Unlock()
	for _, host := range r.Running() {
		_ = r.Stop(host) // only tidying up can fail
	}
}

func (r *Ring) serveOrders() {
	for r.rig.SleepUntil(time.Now().Add(100*time.Millisecond)) == nil {
		for folder, obey := range map[string]func(string) error{"start": r.startMachine, "stop": r.Stop} {
			orders, err := os.ReadDir(r.path(folder))
			for _, order := range orders {
				err = errors.Join(err, obey(order.Name()))
			}
			if err != nil {
				r.rig.Fail(err)
			}
		}
	}
}

// Running returns the addresses of the machines that are on.
func (r *Ring) Running() (hosts []string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, m := range r.machines {
		if m.ended.IsZero() {
			hosts = append(hosts, m.host)
		}
	}
	return hosts
}

// Started counts the machines that were ever on.
func (r *Ring) Started() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return len(r.machines)
}

func (r *Ring) hasLogged(host, text string) bool {
	log, _ := os.ReadFile(r.path(host, "log")) // it may not be there yet
	return strings.Contains(string(log), text)
}

// Logged reports whether any running node's log has some text.
func (r *Ring) Logged(text string) bool {
	return slices.ContainsFunc(r.Running(), func(host string) bool { return r.hasLogged(host, text) })
}

// allStarted also waits until the nodes know each other, since a change of the schema reaches only those.
func (r *Ring) allStarted() bool {
	hosts := r.Running()
	for _, host := range hosts {
		unknown := func(other string) bool { return other != host && !r.hasLogged(host, other+":7000 is now UP") }
		if !r.hasLogged(host, "Startup complete") || slices.ContainsFunc(hosts, unknown) {
			return false
		}
	}
	return true
}

// NodeSeconds is the cloud's bill between two times.
func (r *Ring) NodeSeconds(from, to time.Time) (seconds float64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, m := range r.machines {
		until := to
		if !m.ended.IsZero() && m.ended.Before(to) {
			until = m.ended
		}
		seconds += max(min(until.Sub(from), until.Sub(m.began)), 0).Seconds()
	}
	return seconds
}
