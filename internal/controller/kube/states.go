package kube

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	aloneAnnotation = "tideline/state"
	// fleetAnnotation is JSON, gzipped and in base64, since an object's annotations may take only 256 kB.
	fleetAnnotation = "tideline/states"
	maxFleetBytes   = 16 << 20
)

// Alone is the key among States of a controller that has a single service.
const Alone = ""

// States are those in a Lease, by service. Nothing changes a map that has been handed out.
type States map[string]string

// Of falls back on a single service's state, so that a resize is not forgotten when its controller becomes a fleet's.
// That is safe, since a state names its target.
func (s States) Of(service string) string {
	if state, found := s[service]; found {
		return state
	}
	return s[Alone]
}

func (s States) encode(object *unstructured.Unstructured) error {
	annotations, fleet := map[string]string{}, maps.Clone(s)
	maps.Copy(annotations, object.GetAnnotations())
	annotations[aloneAnnotation] = s[Alone]
	maps.DeleteFunc(fleet, func(service, state string) bool { return service == Alone || state == "" })
	delete(annotations, fleetAnnotation)
	if len(fleet) > 0 {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		if err := json.NewEncoder(writer).Encode(fleet); err != nil {
			return err
		}
		_ = writer.Close() // a buffer cannot fail
		annotations[fleetAnnotation] = base64.StdEncoding.EncodeToString(packed.Bytes())
	}
	object.SetAnnotations(annotations)
	return nil
}

// decoder spares a renewal from unpacking what has not changed.
type decoder struct {
	alone, fleet string
	states       States
}

// decode passes over a damaged annotation. Each service then takes up its target as it finds it.
func (d *decoder) decode(object *unstructured.Unstructured) States {
	annotations := object.GetAnnotations()
	alone, fleet := annotations[aloneAnnotation], annotations[fleetAnnotation]
	if d.states != nil && alone == d.alone && fleet == d.fleet {
		return d.states
	}
	var stored States
	if reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(fleet))); err == nil {
		_ = json.NewDecoder(io.LimitReader(reader, maxFleetBytes)).Decode(&stored)
	}
	*d = decoder{alone, fleet, States{Alone: alone}}
	maps.Copy(d.states, stored)
	return d.states
}

// save is one call of Lease.Save. Its result is guarded by the lease's mutex.
type save struct {
	term           int
	service, state string
	done           bool
	err            error
}

// queue has the saves that wait for the next write.
type queue struct {
	mutex sync.Mutex
	saves []*save
}

func (q *queue) add(s *save) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.saves = append(q.saves, s)
}

func (q *queue) take() (saves []*save) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	saves, q.saves = q.saves, nil
	return saves
}
