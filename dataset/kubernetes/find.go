package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tideline/tideline/dataset/internal/ingest"
	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/job"
)

// kind is a sort of workload, as kube-state-metrics shows it.
type kind struct {
	name, label string
	wanted      string
	ready       []string // the first that exists counts
	// The pods' owner, and what follows the workload's name in the owner's name.
	owner, ownerSuffix string
}

var (
	deployment = &kind{
		name: "Deployment", label: "deployment", wanted: "kube_deployment_spec_replicas",
		ready: []string{"kube_deployment_status_replicas_ready", "kube_deployment_status_replicas_available"},
		owner: "ReplicaSet", ownerSuffix: "-[a-z0-9]+",
	}
	statefulSet = &kind{
		name: "StatefulSet", label: "statefulset", wanted: "kube_statefulset_replicas",
		ready: []string{"kube_statefulset_status_replicas_ready"},
		owner: "StatefulSet",
	}
)

// workload is something with replicas.
type workload struct {
	kind                     *kind
	cluster, namespace, name string // cluster is set only where the server holds several
	service                  string // its name in the table
}

// find returns the workloads that ran on the last day or, if none did, at any time in the range.
func (r *reader) find(ctx context.Context) ([]workload, error) {
	for _, back := range []time.Duration{day, r.options.To.Sub(r.options.From)} {
		var found []workload
		for _, k := range []*kind{deployment, statefulSet} {
			own, err := r.findKind(ctx, k, back)
			if err != nil {
				return nil, err
			}
			found = append(found, own...)
		}
		if len(found) > job.MaxServices {
			return nil, fault.Input("there are more than %d workloads; choose some with --namespace", job.MaxServices)
		}
		if len(found) > 0 {
			return named(found), nil
		}
	}
	where := ""
	if len(r.options.Namespaces) > 0 {
		where = " in " + strings.Join(r.options.Namespaces, ", ")
	}
	return nil, fault.Input("%s has no workload of two or more replicas%s from %s; it needs kube-state-metrics' %s",
		r.client, where, ingest.Span(r.options.From, r.options.To), deployment.wanted)
}

// findKind passes over workloads of one replica, which have nothing to save.
func (r *reader) findKind(ctx context.Context, k *kind, back time.Duration) (found []workload, _ error) {
	var patterns []string
	for _, namespace := range r.options.Namespaces {
		patterns = append(patterns, regexp.QuoteMeta(namespace))
	}
	query := fmt.Sprintf("max by (cluster, namespace, %s) (max_over_time(%s{namespace=~%q}[%s])) > 1",
		k.label, k.wanted, cmp.Or(strings.Join(patterns, "|"), ".+"), model.Duration(back.Round(time.Second)))
	all, err := r.client.Labels(ctx, query, r.options.To)
	for _, labels := range all {
		found = append(found, workload{
			kind: k, cluster: string(labels["cluster"]),
			namespace: string(labels["namespace"]), name: string(labels[model.LabelName(k.label)]),
		})
	}
	return found, err
}

// named calls each workload NAME.NAMESPACE, as DNS does. A policy is bound to that name, so it must
// not depend on which other namespaces have a workload like it.
func named(all []workload) []workload {
	severalClusters := slices.ContainsFunc(all, func(w workload) bool { return w.cluster != all[0].cluster })
	taken := map[string]bool{}
	for i := range all {
		w := &all[i]
		w.service = w.name + "." + w.namespace
		if !severalClusters {
			w.cluster = ""
		} else if w.cluster != "" {
			w.service += "." + w.cluster
		}
		if taken[w.service] {
			w.service += "." + w.kind.label
		}
		taken[w.service] = true
	}
	slices.SortFunc(all, func(a, b workload) int { return cmp.Compare(a.service, b.service) })
	return all
}
