package ring

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// datacenterOf names its nodes a0, a1, b0 and so on, by rack. Each number is a node's data.
func datacenterOf(replicas int, racks ...[]float64) *Datacenter {
	d := &Datacenter{Replicas: replicas}
	for i, rack := range racks {
		name := string(rune('a' + i))
		for j, bytes := range rack {
			d.Nodes = append(d.Nodes, Node{Address: fmt.Sprint(name, j), Rack: name, Up: true, Bytes: bytes})
		}
	}
	return d
}

func TestHowFarADatacenterMayShrink(t *testing.T) {
	type rack = []float64
	for _, c := range []struct {
		d            *Datacenter
		keep         []string
		leaving, why string
	}{
		{datacenterOf(3, rack{3, 1, 4, 2, 5}), nil, "a1 a3", "replication factor is 3"},
		{datacenterOf(3, rack{3, 1, 4, 2}), []string{"a1"}, "a3", "replication factor is 3"},
		{datacenterOf(2, rack{1, 1}, rack{2, 2, 2}, rack{3}), nil, "b0 a0 b1", "each rack holds up to 1"},
		{datacenterOf(3, rack{1, 1, 1}, rack{1, 1}), nil, "a0", "each rack holds up to 2"},
		{datacenterOf(1, rack{1, 1}, rack{1}), []string{"a0", "a1"}, "", "configured hosts"},
		// Five of 30 become four of 37.5, three of 50, and then two of 75.
		{datacenterOf(1, rack{30, 30, 30, 30, 30}), nil, "a0 a1", "75% full"},
		// The data center has room, but a rack's replica stays in that rack.
		{datacenterOf(2, rack{30, 30}, rack{30, 30}), nil, "", "60% full"},
		{datacenterOf(1, rack{1, math.NaN(), 1}), nil, "", "unknown"},
	} {
		nodes, why := c.d.Removable(Limits{DiskBytes: 100, MostDiskShare: 0.5, Keep: c.keep})
		leaving := strings.Join((&Datacenter{Nodes: nodes}).Addresses(), " ")
		if leaving != c.leaving || !strings.Contains(why, c.why) {
			t.Errorf("%+v: %q may leave, since %s; want %q and %q", c.d, leaving, why, c.leaving, c.why)
		}
	}
}

func TestANodeJoinsTheSmallestRack(t *testing.T) {
	if rack := datacenterOf(3, []float64{1, 1}, []float64{1}, []float64{1}).SmallestRack(); rack != "b" {
		t.Errorf("got %s", rack)
	}
}
