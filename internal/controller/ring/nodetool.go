package ring

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Nodetool runs nodetool against a node, and returns what it printed. It is a Source for Cassandra 4.0 and later.
type Nodetool func(ctx context.Context, address string, arguments ...string) (string, error)

var (
	// statusRow matches a row such as "UN  10.0.0.1  114.7 KiB  16  48.5%  4bc1ee83-…  rack1".
	statusRow = regexp.MustCompile(`^([UD?])([NLJM])\s+(\S+)\s+(?:\?|([\d.,]+) (\w+))\s.*` +
		`(?:[0-9a-f-]{36}|null)\s+(?:-?\d+\s{2,})?(\S.*?)\s*$`)
	states = map[string]State{"N": Normal, "L": Leaving, "J": Joining, "M": Moving}
	units  = map[string]float64{"bytes": 1, "B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}

	schemaVersion = regexp.MustCompile(`(?m)^\s+(?:[0-9a-f-]{36}|UNREACHABLE): \[(.*)\]`)
	replication   = regexp.MustCompile(`(?m)Replication class: \S+ \{(.*)\}`)
	// A repair has a pool of its own on its coordinator, for as long as it lasts, and keeps others busy elsewhere.
	repairPool = regexp.MustCompile(`(?m)^Repair#\d+\s|^(?:Repair-Task|ValidationExecutor)\s+(?:[1-9]|0\s+[1-9])`)
	// A running task's row starts with its id, and then has its type.
	taskRow = regexp.MustCompile(`(?m)^\s*[0-9a-f-]{36}\s+(\S+)`)
)

// Nodes implements Source.
func (n Nodetool) Nodes(ctx context.Context, address string) ([]Node, error) {
	printed, err := n(ctx, address, "status")
	if err != nil {
		return nil, err
	}
	return parseStatus(printed)
}

// parseStatus fails on any row that it cannot read, since a node that it passed over could be one that is down.
func parseStatus(printed string) (nodes []Node, err error) {
	datacenter, inTable := "", false
	for line := range strings.Lines(printed) {
		line = strings.TrimSpace(line)
		name, heading := strings.CutPrefix(line, "Datacenter: ")
		switch {
		case heading:
			datacenter, inTable = name, false
		case line == "" || strings.HasPrefix(line, "-- "):
			inTable = line != ""
		case inTable:
			node, err := parseNode(line)
			if err != nil {
				return nil, err
			}
			node.Datacenter = datacenter
			nodes = append(nodes, node)
		}
	}
	if len(nodes) == 0 {
		return nil, errors.New("nodetool status shows no nodes")
	}
	return nodes, nil
}

func parseNode(line string) (Node, error) {
	row := statusRow.FindStringSubmatch(line)
	if row == nil {
		return Node{}, fmt.Errorf("nodetool status has a row that is not understood: %.150q", line)
	}
	// The address goes into commands.
	if address, err := netip.ParseAddr(row[3]); err != nil || address.Zone() != "" {
		return Node{}, fmt.Errorf("nodetool status shows %.50q in place of an IP address", row[3])
	}
	node := Node{Address: row[3], Rack: row[6], Up: row[1] == "U", State: states[row[2]], Bytes: math.NaN()}
	// The decimal mark is that of the machine's locale.
	size, err := strconv.ParseFloat(strings.Replace(row[4], ",", ".", 1), 64)
	if unit, known := units[row[5]]; known && err == nil {
		node.Bytes = size * unit
	}
	return node, nil
}

// Schema implements Source.
func (n Nodetool) Schema(ctx context.Context, address string, d *Datacenter) (Schema, error) {
	printed, err := n(ctx, address, "describecluster")
	if err != nil {
		return Schema{}, err
	}
	keyspaces := replication.FindAllStringSubmatch(printed, -1)
	if len(keyspaces) == 0 {
		return Schema{}, errors.New("nodetool describecluster shows no keyspaces, as it does from Cassandra 4.0 on")
	}
	// A node that has just left is still listed for a while, as unreachable.
	versions := 0
	for _, version := range schemaVersion.FindAllStringSubmatch(printed, -1) {
		holders := strings.Split(version[1], ", ")
		if slices.ContainsFunc(d.wholeRing, func(n Node) bool { return slices.Contains(holders, n.Address) }) {
			versions++
		}
	}
	schema := Schema{Agreed: versions == 1}
	for _, keyspace := range keyspaces {
		options := map[string]string{}
		for option := range strings.SplitSeq(keyspace[1], ", ") {
			name, value, _ := strings.Cut(option, "=")
			options[name] = value
		}
		schema.Replicas = max(schema.Replicas, replicasIn(options, d.Name))
	}
	return schema, nil
}

// replicasIn reads a keyspace's options. A factor for the whole ring counts in full, since all of it may be here.
func replicasIn(options map[string]string, datacenter string) (replicas int) {
	for _, key := range []string{datacenter, "replication_factor"} {
		all, _, _ := strings.Cut(options[key], "/") // 3/1 is three replicas, of which one is transient
		count, _ := strconv.Atoi(all)               // an absent key is none
		replicas = max(replicas, count)
	}
	return replicas
}

// Maintenance implements Source.
func (n Nodetool) Maintenance(ctx context.Context, address string) (string, error) {
	pools, err := n(ctx, address, "tpstats")
	if err != nil {
		return "", err
	}
	if repairPool.MatchString(pools) {
		return "a repair", nil
	}
	tasks, err := n(ctx, address, "compactionstats")
	for _, task := range taskRow.FindAllStringSubmatch(tasks, -1) {
		if work := maintenanceOf(task[1]); work != "" {
			return work, nil
		}
	}
	return "", err
}

// The modes of a node that has been told to leave.
const (
	StillLeaving   = "LEAVING"
	Decommissioned = "DECOMMISSIONED"
)

var modeLine = regexp.MustCompile(`(?m)^Mode: (\w+)`)

// Mode returns a node's own word on what it is doing.
func (n Nodetool) Mode(ctx context.Context, address string) (string, error) {
	printed, err := n(ctx, address, "netstats")
	if err != nil {
		return "", err
	}
	mode := modeLine.FindStringSubmatch(printed)
	if mode == nil {
		return "", errors.New("nodetool netstats shows no mode")
	}
	return mode[1], nil
}
