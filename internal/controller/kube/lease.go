package kube

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/tideline/tideline/internal/controller/config"
)

var (
	leases     = schema.GroupVersionResource{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"}
	errNotHeld = errors.New("this replica does not hold the lease")
)

// Lease elects one replica, and carries the state that it hands to the next. Since each write names
// the version that it replaces, a replica that has lost the lease cannot save an intent, and so cannot act.
type Lease struct {
	objects        dynamic.ResourceInterface
	name, identity string
	duration       time.Duration

	view  atomic.Pointer[View]
	queue queue

	mutex   sync.Mutex
	version string    // of the object
	changed time.Time // when that version was first seen: by this clock, so that no other need agree with it
	term    int
	decoder decoder
}

// View is the lease as last seen.
type View struct {
	States States
	// Term rises each time that this replica takes the lease.
	Term  int
	until time.Time
}

// Held reports whether this replica may act. That ends well before another may take over.
func (v *View) Held() bool { return time.Now().Before(v.until) }

// NewLease does not contact the server. The object must exist, so that no right to create one is needed.
func NewLease(c *config.Lease) (*Lease, error) {
	client, err := Connect(c.Kubeconfig)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // it is only for people to read
	l := &Lease{
		objects:  client.Resource(leases).Namespace(c.Namespace),
		name:     c.Name,
		identity: host + "_" + rand.Text()[:8],
		duration: time.Duration(c.Duration),
	}
	l.view.Store(&View{})
	return l, nil
}

// View never waits for the server.
func (l *Lease) View() *View { return l.view.Load() }

// Run takes the lease whenever it is free and renews it, until ctx ends. report gets each attempt's error, or nil.
func (l *Lease) Run(ctx context.Context, report func(error)) {
	for ticker := time.NewTicker(l.duration / 6); ; {
		err := l.write(ctx, true, func(*unstructured.Unstructured) error { return nil })
		if errors.Is(err, errNotHeld) || apierrors.IsConflict(err) || ctx.Err() != nil {
			err = nil
		}
		report(err)
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// Save stores a service's state, if this replica has held the lease ever since a term began. An empty one is deleted.
// Saves that wait at the same time go in one write, so that a fleet's do not queue behind each other.
func (l *Lease) Save(ctx context.Context, term int, service, state string) error {
	own := &save{term: term, service: service, state: state}
	l.queue.add(own)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if own.done {
		return own.err
	}
	batch := l.queue.take()
	// The others' saves must not end with this caller.
	err := l.writeLocked(context.WithoutCancel(ctx), false, func(object *unstructured.Unstructured) error {
		states := maps.Clone(l.decoder.decode(object))
		for _, s := range batch {
			if s.term == l.term {
				states[s.service] = s.state
			}
		}
		return states.encode(object)
	})
	for _, s := range batch {
		s.done, s.err = true, err
		if s.term != l.term {
			s.err = errNotHeld
		}
	}
	return own.err
}

// Release lets another replica take over at once.
func (l *Lease) Release(ctx context.Context) error {
	err := l.write(ctx, false, func(object *unstructured.Unstructured) error {
		unstructured.RemoveNestedField(object.Object, "spec", "holderIdentity")
		return nil
	})
	l.view.Store(&View{})
	if errors.Is(err, errNotHeld) {
		return nil
	}
	return err
}

// States reads the stored ones from the server.
func (l *Lease) States(ctx context.Context) (States, error) {
	object, err := l.objects.Get(ctx, l.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return new(decoder).decode(object), nil
}

// write renews the lease along with a change or, if take is set, takes it from a holder who has stopped renewing.
func (l *Lease) write(ctx context.Context, take bool, change func(*unstructured.Unstructured) error) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.writeLocked(ctx, take, change)
}

func (l *Lease) writeLocked(ctx context.Context, take bool, change func(*unstructured.Unstructured) error) error {
	ctx, cancel := context.WithTimeout(ctx, l.duration/2)
	defer cancel()
	object, err := l.objects.Get(ctx, l.name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	now := time.Now()
	if object.GetResourceVersion() != l.version {
		l.version, l.changed = object.GetResourceVersion(), now
	}
	spec, _ := object.Object["spec"].(map[string]any)
	if spec == nil {
		spec = map[string]any{}
	}
	holder, _ := spec["holderIdentity"].(string)
	if holder != l.identity {
		seconds, _ := spec["leaseDurationSeconds"].(int64)
		l.view.Store(&View{States: l.decoder.decode(object), Term: l.term})
		if !take || holder != "" && now.Sub(l.changed) < time.Duration(seconds)*time.Second {
			return errNotHeld
		}
		transitions, _ := spec["leaseTransitions"].(int64)
		spec["holderIdentity"] = l.identity
		spec["acquireTime"] = now.UTC().Format(metav1.RFC3339Micro)
		spec["leaseTransitions"] = transitions + 1
		l.term++
	}
	spec["renewTime"] = now.UTC().Format(metav1.RFC3339Micro)
	spec["leaseDurationSeconds"] = int64(l.duration.Seconds())
	object.Object["spec"] = spec
	if err := change(object); err != nil {
		return err
	}
	object, err = l.objects.Update(ctx, object, metav1.UpdateOptions{})
	if err != nil {
		return err
	}
	l.view.Store(&View{l.decoder.decode(object), l.term, now.Add(l.duration * 2 / 3)})
	return nil
}
