package ring

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/tideline/tideline/internal/testkit"
)

// printed returns what Cassandra 5.0.9's nodetool printed on a ring of this project's own.
func printed(name string) string {
	return string(testkit.Must(os.ReadFile("testdata/" + name + ".txt")))
}

// scripted is a healthy ring of four, but for the answers that a test replaces.
type scripted struct {
	answers map[string]string // by command, or by address and command
	mutex   sync.Mutex
	asked   int
}

func healthy() (*scripted, *Watch) {
	s := &scripted{answers: map[string]string{"status": strings.Replace(printed("status"), "UL", "UN", 1)}}
	return s, &Watch{Source: Nodetool(func(_ context.Context, address string, arguments ...string) (string, error) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.asked++
		for _, key := range []string{address + " " + arguments[0], arguments[0]} {
			if answer, given := s.answers[key]; given {
				return answer, nil
			}
		}
		return printed(arguments[0]), nil
	})}
}

var seed = []string{"127.0.9.1"}

func TestARingAtRest(t *testing.T) {
	_, w := healthy()
	d := testkit.Must(w.Inspect(t.Context(), seed))
	want := Node{"127.0.9.2", "datacenter1", "rack1", true, Normal, 85.1 * 1024}
	if d.Trouble != "" || d.Replicas != 3 || d.Serving() != 4 || d.Nodes[0] != want {
		t.Errorf("got %+v", d)
	}
}

const otherDatacenter = `
Datacenter: west
================
Status=Up/Down
|/ State=Normal/Leaving/Joining/Moving
--  Address   Load      Tokens  Owns  Host ID                               Rack
%s

Note: Non-system keyspaces don't have the same replication settings, effective ownership information is meaningless
`

func TestWhatStopsATopologyChange(t *testing.T) {
	rest, _ := healthy()
	west := func(row string) string { return rest.answers["status"] + fmt.Sprintf(otherDatacenter, row) }
	schemas := func(more string) string {
		return strings.Replace(printed("describecluster"), "Schema versions:\n", "Schema versions:\n\t\t"+more+"\n", 1)
	}
	const id = "0b1c6a8e-0000-4000-8000-000000000001"
	for _, c := range []struct{ key, answer, trouble string }{
		{"status", printed("status"), "the node 127.0.9.4 is leaving"},
		{"status", west("DN  10.1.0.1  ?  16  ?  " + id + "  r1"), "the node 10.1.0.1 is down"},
		{"status", west("UJ  10.1.0.1  1,5 GiB  16  ?  " + id + "  r1"), "the node 10.1.0.1 is joining"},
		{"status", west("UN  10.1.0.1  1,5 GiB  16  ?  " + id + "  r1"), ""},
		{"describecluster", schemas(id + ": [127.0.9.4]"), "the nodes disagree on the schema"},
		{"describecluster", schemas("UNREACHABLE: [127.0.9.4]"), "the nodes disagree on the schema"},
		{"describecluster", schemas("UNREACHABLE: [127.0.9.77]"), ""},
		{"127.0.9.3 tpstats", printed("tpstats-repair"), "a repair runs on the node 127.0.9.3"},
		{"127.0.9.3 compactionstats", printed("compactionstats-cleanup"), "a cleanup runs on the node 127.0.9.3"},
	} {
		s, w := healthy()
		s.answers[c.key] = c.answer
		d, err := w.Inspect(t.Context(), seed)
		if err != nil || d.Trouble != c.trouble || len(d.Nodes) != 4 {
			t.Errorf("got %+v, %v; want %q", d, err, c.trouble)
		}
	}
}

func TestALookFollowsWhatAnInspectionFound(t *testing.T) {
	s, w := healthy()
	s.answers["127.0.9.3 tpstats"] = printed("tpstats-repair")
	testkit.Must(w.Inspect(t.Context(), seed))
	if d := testkit.Must(w.Look(t.Context(), seed)); d.Trouble == "" {
		t.Error("the repair was forgotten")
	}
	delete(s.answers, "127.0.9.3 tpstats")
	testkit.Must(w.Look(t.Context(), seed))
	s.asked = 0
	if d := testkit.Must(w.Look(t.Context(), seed)); d.Trouble != "" || s.asked != 1 {
		t.Errorf("afterwards a look asks %d questions, and finds %q", s.asked, d.Trouble)
	}
}

func TestTheReplicasAreThoseOfTheOwnDatacenter(t *testing.T) {
	s, w := healthy()
	s.answers["describecluster"] = printed("describecluster") +
		"\tshop -> Replication class: NetworkTopologyStrategy {west=7, datacenter1=5/1}\n"
	if d := testkit.Must(w.Look(t.Context(), seed)); d.Replicas != 5 {
		t.Errorf("got %d", d.Replicas)
	}
}

func TestAStatusIsWholeOrAnError(t *testing.T) {
	status := printed("status")
	for _, text := range []string{
		"", "nodetool: Failed to connect", status[:len(status)-40],
		strings.Replace(status, "127.0.9.3", "$(reboot)", 1), strings.Replace(status, "UL ", "XX ", 1),
	} {
		if nodes, err := parseStatus(text); err == nil {
			t.Errorf("%q gave %+v", text, nodes)
		}
	}
	nodes := testkit.Must(parseStatus(strings.Replace(status, "KiB", "furlongs", 1)))
	if !math.IsNaN(nodes[0].Bytes) {
		t.Errorf("an unknown unit gave %v bytes", nodes[0].Bytes)
	}
	_, w := healthy()
	if _, err := w.Look(t.Context(), []string{"127.0.9.1", "10.9.9.9"}); err == nil {
		t.Error("a host that is not in the ring was passed over")
	}
}
