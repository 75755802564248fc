// Package target reads and sets a cluster's size: on Kubernetes, in a Cassandra ring, by a command, or by a webhook.
package target

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/source/secret"
)

// Target is safe for several goroutines.
type Target interface {
	Read(ctx context.Context) (core.Reading, error)
	// Resize makes one attempt, which ends with ctx. The error explains any outcome but Applied and Accepted.
	Resize(ctx context.Context, order core.Order) (core.Outcome, error)
	// String names the cluster, without any secret. A saved resize is only ever taken up for the same name.
	String() string
}

// Sequencer is a target that carries a resize through by itself, a node at a time.
type Sequencer interface {
	// Run does so until ctx ends, and first takes up what an earlier process left. It is told of each step,
	// and of each failure, after which it tries again.
	Run(ctx context.Context, say func(step string), fail func(error))
}

// Announcer is a target that keeps a record of its own of what was done to it.
type Announcer interface {
	Announce(ctx context.Context, event core.Event) error
}

// New returns nil where none is configured. It contacts nothing.
func New(c config.Target) (Target, error) {
	switch {
	case c.Kubernetes != nil:
		return newKubernetes(c.Kubernetes, c.MaxDiskShare)
	case c.Cassandra != nil:
		return newCassandra(c)
	case c.Command != nil:
		return newCommand(c.Command)
	case c.Webhook != nil:
		return newWebhook(c.Webhook)
	}
	return nil, nil
}

const (
	maxStatusBytes = 64 << 10
	maxNodes       = 1_000_000
)

// parseStatus reads what a status command prints or a webhook answers. An absent count is an error, never a zero.
func parseStatus(data []byte, secrets secret.List) (core.Reading, error) {
	const example = `{"wanted": 8, "ready": 7, "resizing": true, "busy": ""}`
	var status struct {
		Wanted   *int   `json:"wanted"`
		Ready    *int   `json:"ready"`
		Resizing bool   `json:"resizing"`
		Busy     string `json:"busy"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	// A misspelt "resizing" would let an order through in mid-decommission.
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&status)
	if err != nil || decoder.More() || status.Wanted == nil || status.Ready == nil ||
		min(*status.Wanted, *status.Ready) < 0 || max(*status.Wanted, *status.Ready) > maxNodes {
		return core.Reading{}, fmt.Errorf("the status is %.200q, not JSON such as %s",
			secrets.Hide(string(data)), example)
	}
	wanted, ready := *status.Wanted, *status.Ready
	return core.Reading{
		Wanted: wanted, Ready: ready, Present: max(wanted, ready),
		Resizing: status.Resizing || ready > wanted, Busy: secrets.Hide(status.Busy),
	}, nil
}
