package ring

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// schemaLasts is how long Look goes by a schema on which the nodes agreed.
	schemaLasts = 10 * time.Minute
	// mostContacts are tried for a ring's state, and atOnce nodes are asked what they are doing.
	mostContacts, atOnce = 3, 4
)

// Source asks one node at a time.
type Source interface {
	// Nodes returns the whole ring, as a node sees it.
	Nodes(ctx context.Context, address string) ([]Node, error)
	Schema(ctx context.Context, address string, d *Datacenter) (Schema, error)
	// Maintenance says what the node itself is doing that a topology change must not disturb, or returns "".
	Maintenance(ctx context.Context, address string) (string, error)
}

// Schema is what matters of the keyspaces.
type Schema struct {
	Agreed   bool
	Replicas int
}

// Watch follows a ring. It is safe for several goroutines.
//
// To ask every node takes long in a large ring, so only Inspect does that, just before a change.
// What it finds is then followed by Look until it has ended.
type Watch struct {
	Source Source

	mutex    sync.Mutex
	schema   Schema
	schemaAt time.Time
	occupied string // the address of a node that was found at maintenance
}

// Look returns the data center of some contacts, by asking the first of them that answers.
func (w *Watch) Look(ctx context.Context, contacts []string) (*Datacenter, error) {
	return w.look(ctx, contacts, false)
}

// Inspect is Look with nothing taken on trust.
func (w *Watch) Inspect(ctx context.Context, contacts []string) (*Datacenter, error) {
	return w.look(ctx, contacts, true)
}

func (w *Watch) look(ctx context.Context, contacts []string, thorough bool) (*Datacenter, error) {
	d, contact, err := w.members(ctx, contacts)
	if err != nil {
		return nil, err
	}
	schema, err := w.readSchema(ctx, contact, d, thorough)
	if err != nil {
		return nil, err
	}
	d.Replicas = schema.Replicas
	switch {
	case d.Trouble != "":
	case !schema.Agreed:
		d.Trouble = "the nodes disagree on the schema"
	default:
		d.Trouble, err = w.findMaintenance(ctx, d.Addresses(), thorough)
	}
	return d, err
}

func (w *Watch) members(ctx context.Context, contacts []string) (d *Datacenter, contact string, err error) {
	var nodes []Node
	err = errors.New("there is no node to ask")
	for _, contact = range contacts[:min(len(contacts), mostContacts)] {
		nodes, err = w.Source.Nodes(ctx, contact)
		if err == nil {
			break
		}
	}
	if err != nil {
		return nil, "", err
	}
	d = &Datacenter{Trouble: troubleAmong(nodes), wholeRing: slices.Clone(nodes)}
	for _, address := range contacts {
		i := slices.IndexFunc(nodes, func(n Node) bool { return n.Address == address })
		if i < 0 {
			return nil, "", fmt.Errorf("the ring that %s shows has no node %s", contact, address)
		}
		if d.Name != "" && d.Name != nodes[i].Datacenter {
			return nil, "", fmt.Errorf("the hosts %s are not all in one data center", strings.Join(contacts, ", "))
		}
		d.Name = nodes[i].Datacenter
	}
	d.Nodes = slices.DeleteFunc(nodes, func(n Node) bool { return n.Datacenter != d.Name })
	return d, contact, nil
}

func (w *Watch) readSchema(ctx context.Context, contact string, d *Datacenter, anew bool) (Schema, error) {
	w.mutex.Lock()
	schema, age := w.schema, time.Since(w.schemaAt)
	w.mutex.Unlock()
	// A node that is down makes the question wait for its answer, and nothing may change anyway.
	if d.Trouble != "" || schema.Agreed && age < schemaLasts && !anew {
		return schema, nil
	}
	schema, err := w.Source.Schema(ctx, contact, d)
	if err != nil {
		return Schema{}, err
	}
	if schema.Replicas < 1 {
		return Schema{}, fmt.Errorf("no keyspace has a replica in the data center %s", d.Name)
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.schema, w.schemaAt = schema, time.Now()
	return schema, nil
}

func (w *Watch) findMaintenance(ctx context.Context, addresses []string, all bool) (string, error) {
	w.mutex.Lock()
	if !all {
		addresses = slices.DeleteFunc(addresses, func(address string) bool { return address != w.occupied })
	}
	w.mutex.Unlock()
	work := make([]string, len(addresses))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, address := range addresses {
		group.Go(func() (err error) {
			work[i], err = w.Source.Maintenance(ctx, address)
			return err
		})
	}
	if err := group.Wait(); err != nil || len(addresses) == 0 {
		return "", err
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.occupied = ""
	for i, address := range addresses {
		if work[i] != "" {
			w.occupied = address
			return fmt.Sprintf("%s runs on the node %s", work[i], address), nil
		}
	}
	return "", nil
}

// maintenanceOf names the work that a task of the compaction manager belongs to, if it is of that kind.
func maintenanceOf(task string) string {
	switch {
	case strings.Contains(task, "Validation"), strings.Contains(task, "Anticompaction"):
		return "a repair"
	case strings.Contains(task, "Cleanup"):
		return "a cleanup"
	}
	return ""
}
