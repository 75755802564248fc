package ring

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const maxReplyBytes = 16 << 20

// Management is the HTTP API that cass-operator's pods serve on a port. It is a Source, and only ever reads.
type Management struct{ Port int }

// direct goes to a pod and nowhere else: by no proxy, and after no redirect.
var direct = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (m Management) get(ctx context.Context, address, path string, into any) error {
	where := "http://" + net.JoinHostPort(address, strconv.Itoa(m.Port)) + path
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, where, nil)
	if err != nil {
		return err
	}
	response, err := direct.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", where, response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(into); err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	return nil
}

// endpoint is what gossip says of a node.
type endpoint map[string]string

// status is a word such as NORMAL, which gossip follows with a token.
func (e endpoint) status() string {
	status, _, _ := strings.Cut(cmp.Or(e["STATUS_WITH_PORT"], e["STATUS"]), ",")
	return status
}

// endpoints leaves out the nodes that have gone, which gossip remembers for days.
func (m Management) endpoints(ctx context.Context, address string) (members []endpoint, err error) {
	var reply struct{ Entity []endpoint }
	err = m.get(ctx, address, "/api/v0/metadata/endpoints", &reply)
	for _, e := range reply.Entity {
		if status := e.status(); status != "LEFT" && status != "removed" {
			members = append(members, e)
		}
	}
	return members, err
}

// Nodes implements Source.
func (m Management) Nodes(ctx context.Context, address string) (nodes []Node, err error) {
	members, err := m.endpoints(ctx, address)
	for _, e := range members {
		node := Node{Address: e["ENDPOINT_IP"], Datacenter: e["DC"], Rack: e["RACK"], Up: e["IS_ALIVE"] == "true"}
		known := map[string]State{"NORMAL": Normal, "LEAVING": Leaving, "removing": Leaving, "MOVING": Moving}
		node.State = cmp.Or(known[e.status()], Joining)
		node.Bytes = math.NaN()
		if bytes, err := strconv.ParseFloat(e["LOAD"], 64); err == nil {
			node.Bytes = bytes
		}
		nodes = append(nodes, node)
	}
	return nodes, err
}

// Schema implements Source.
func (m Management) Schema(ctx context.Context, address string, d *Datacenter) (Schema, error) {
	members, err := m.endpoints(ctx, address)
	if err != nil {
		return Schema{}, err
	}
	schema := Schema{Agreed: true}
	for _, e := range members {
		schema.Agreed = schema.Agreed && e["SCHEMA"] == members[0]["SCHEMA"]
	}
	var keyspaces []string
	if err := m.get(ctx, address, "/api/v0/ops/keyspace", &keyspaces); err != nil {
		return Schema{}, err
	}
	for _, keyspace := range keyspaces {
		var options map[string]string
		path := "/api/v0/ops/keyspace/replication?keyspaceName=" + url.QueryEscape(keyspace)
		if err := m.get(ctx, address, path, &options); err != nil {
			return Schema{}, err
		}
		schema.Replicas = max(schema.Replicas, replicasIn(options, d.Name))
	}
	return schema, nil
}

// Maintenance implements Source. This API shows a repair only while the node validates or anticompacts.
func (m Management) Maintenance(ctx context.Context, address string) (string, error) {
	var tasks []struct{ TaskType string }
	err := m.get(ctx, address, "/api/v1/ops/tables/compactions", &tasks)
	for _, task := range tasks {
		if work := maintenanceOf(task.TaskType); work != "" {
			return work, nil
		}
	}
	return "", err
}
