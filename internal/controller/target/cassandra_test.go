package target

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/testkit"
)

// playedRing answers as nodetool does, and fails its test on anything that would hurt a real ring.
// The files start-KEY and stop-HOST stand for the operator's commands.
type playedRing struct {
	t      *testing.T
	folder string

	mutex    sync.Mutex
	states   map[string]string // such as UN, by address; "left" after a decommission
	started  map[string]bool
	dirty    map[string]bool // the nodes that need a cleanup
	repairOn string
	calls    int
	onCall   func(count int)
}

func newPlayedRing(t *testing.T, nodes int) *playedRing {
	p := &playedRing{
		t: t, folder: t.TempDir(), states: map[string]string{}, started: map[string]bool{}, dirty: map[string]bool{},
	}
	for range nodes {
		p.add("UN")
	}
	return p
}

func (p *playedRing) add(state string) { p.states[fmt.Sprint("10.0.0.", len(p.states)+1)] = state }

func (p *playedRing) files(prefix string) (names []string) {
	for _, path := range testkit.Must(filepath.Glob(filepath.Join(p.folder, prefix+"*"))) {
		names = append(names, strings.TrimPrefix(filepath.Base(path), prefix))
	}
	return names
}

func (p *playedRing) mustBeAtRest(what string) {
	for address, state := range p.states {
		if state != "UN" && state != "left" {
			p.t.Errorf("%s while %s is %s", what, address, state)
		}
	}
}

// status moves each node on by one stage, so that every stage is seen.
func (p *playedRing) status() string {
	text := "Datacenter: dc1\n--  Address  Load  Tokens  Owns  Host ID  Rack\n"
	for _, address := range slices.Sorted(maps.Keys(p.states)) {
		if p.states[address] != "left" {
			text += fmt.Sprintf("%s  %s  100 MiB  16  ?  %036d  r1\n", p.states[address], address, 0)
		}
		if p.states[address] == "UJ" {
			for older := range p.states {
				p.dirty[older] = older != address
			}
			p.states[address] = "UN"
		}
	}
	for _, key := range p.files("start-") {
		if !p.started[key] {
			p.mustBeAtRest("a join")
			p.started[key] = true
			p.add("UJ")
		}
	}
	return text
}

func (p *playedRing) nodetool(ctx context.Context, address string, arguments ...string) (string, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	answer := ""
	switch arguments[0] {
	case "status":
		answer = p.status()
	case "describecluster":
		answer = fmt.Sprintf(" %036d: [10.0.0.1]\nReplication class: NetworkTopologyStrategy {dc1=3}", 0)
	case "tpstats":
		answer = map[bool]string{true: "Repair#4  1  0"}[address == p.repairOn]
	case "netstats":
		answer = "Mode: " + map[bool]string{true: "DECOMMISSIONED", false: "NORMAL"}[p.states[address] == "left"]
	case "cleanup":
		p.mustBeAtRest("a cleanup")
		p.dirty[address] = false
	case "decommission":
		p.mustBeAtRest("a decommission")
		p.states[address] = "left"
	}
	// A kill comes after the node has acted, and before its answer is heard.
	p.calls++
	if p.onCall != nil {
		p.onCall(p.calls)
	}
	return answer, ctx.Err()
}

func (p *playedRing) target() *cassandra {
	settings := config.Target{Cassandra: &config.Cassandra{
		Hosts: []string{"10.0.0.1"}, Nodetool: []string{"false", "{host}"}, DiskGB: 1,
		Start: []string{"touch", "start-{key}"}, Stop: []string{"touch", "stop-{host}"},
		Poll: job.Duration(time.Millisecond),
	}, Timeout: job.Duration(time.Minute)}
	settings.FillIn(p.folder)
	settings.Cassandra.Folder = p.folder
	c := testkit.Must(New(settings)).(*cassandra)
	c.nodetool = p.nodetool
	c.watch.Source = c.nodetool
	return c
}

// finish runs a new process's target until its journal is gone, or ctx ends.
func (p *playedRing) finish(ctx context.Context) (failure error) {
	c := p.target()
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	c.Run(ctx, func(string) {}, func(err error) {
		failure = err
		if j, _ := c.journal.load(); j == nil || err != nil {
			stop()
		}
	})
	return failure
}

func (p *playedRing) order(from, to int, want core.Outcome, why string) {
	p.t.Helper()
	got, err := p.target().Resize(p.t.Context(), core.Order{Key: "k", From: from, To: to})
	if got != want || !strings.Contains(fmt.Sprint(err), why) {
		p.t.Fatalf("from %d to %d: got %s, %v", from, to, got, err)
	}
}

func TestARingsResizeOutlastsAKillAtAnyMoment(t *testing.T) {
	for _, to := range []int{3, 7} {
		for killAfter, killed := 1, true; killed; killAfter++ {
			p := newPlayedRing(t, 5)
			p.order(5, to, core.Applied, "")
			ctx, kill := context.WithCancel(t.Context())
			p.calls = 0
			p.onCall = func(count int) {
				if count == killAfter {
					kill()
				}
			}
			testkit.Check(p.finish(ctx))
			killed = ctx.Err() != nil
			testkit.Check(p.finish(t.Context()))
			kill()

			reading := testkit.Must(p.target().Read(t.Context()))
			stopped := p.files("stop-")
			hasData := func(host string) bool { return p.states[host] != "left" }
			arrived := reading.Wanted == to && reading.Ready == to && reading.Busy == ""
			clean := !slices.Contains(slices.Collect(maps.Values(p.dirty)), true)
			if !arrived || !clean || len(p.started)-len(stopped) != to-5 || slices.ContainsFunc(stopped, hasData) {
				t.Fatalf("to %d, killed at call %d: %+v, with %v stopped, of %+v", to, killAfter, reading, stopped, p)
			}
		}
	}
}

func TestARingRefusesWhatWouldHurtIt(t *testing.T) {
	p := newPlayedRing(t, 4)
	p.order(4, 2, core.Refused, "replication factor is 3")
	p.order(5, 6, core.Refused, "no longer 5")
	p.repairOn = "10.0.0.3"
	p.order(4, 5, core.Refused, "a repair runs on the node 10.0.0.3")
	p.repairOn, p.states["10.0.0.2"] = "", "DN"
	p.order(4, 5, core.Refused, "10.0.0.2 is down")
	if r := testkit.Must(p.target().Read(t.Context())); r.Wanted != 4 || r.Ready != 3 || r.Busy == "" {
		t.Errorf("a node that is down reads as %+v", r)
	}

	// A node that goes down after the order keeps it waiting, and the order stands.
	p.states["10.0.0.2"] = "UN"
	p.order(4, 5, core.Applied, "")
	p.states["10.0.0.2"] = "DN"
	if err := p.finish(t.Context()); !strings.Contains(fmt.Sprint(err), "is down") || len(p.files("start-")) > 0 {
		t.Errorf("got %v", err)
	}
	p.order(4, 5, core.Applied, "")
	p.order(5, 4, core.Refused, "on its way to 5")
}

func TestAMachineIsStoppedOnlyOnItsNodesOwnWord(t *testing.T) {
	p := newPlayedRing(t, 4)
	c := p.target()
	c.nodetool = func(ctx context.Context, address string, arguments ...string) (string, error) {
		if arguments[0] == "netstats" {
			return "", errors.New("no route")
		}
		return p.nodetool(ctx, address, arguments...)
	}
	p.states["10.0.0.4"] = "left" // as far as the others can tell
	j := &journal{Stage: leaving, Host: "10.0.0.4"}
	if err := c.decommission(t.Context(), j); err == nil || j.Stage != leaving {
		t.Errorf("got %v, at %s", err, j.Stage)
	}
}

func TestAJournalOfVersion1IsTakenUp(t *testing.T) {
	p := newPlayedRing(t, 4)
	saved, path := testkit.Must(os.ReadFile("testdata/ring-v1.json")), filepath.Join(p.folder, "ring.json")
	testkit.Check(os.WriteFile(path, saved, 0o644))
	p.dirty["10.0.0.3"] = true
	if r := testkit.Must(p.target().Read(t.Context())); !strings.Contains(r.Busy, "cleanup") || r.Resizing {
		t.Errorf("got %+v", r)
	}
	if err := p.finish(t.Context()); err != nil || p.dirty["10.0.0.3"] {
		t.Errorf("got %v, with %v to clean", err, p.dirty)
	}
	testkit.Check(os.WriteFile(path, []byte(strings.Replace(string(saved), "10.0.0.1", "10.9.0.1", 1)), 0o644))
	if _, err := p.target().Read(t.Context()); !strings.Contains(fmt.Sprint(err), "another ring") {
		t.Errorf("another ring's journal gave %v", err)
	}
}
