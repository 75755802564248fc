package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The annotations by which a workload joins.
const (
	ModeAnnotation    = "tideline/mode"
	floorAnnotation   = "tideline/floor"
	ceilingAnnotation = "tideline/ceiling"
)

// Discovery says where to look for annotated workloads.
type Discovery struct {
	Kubeconfig string   `json:"kubeconfig"`
	Namespaces []string `json:"namespaces"` // "*" is all
}

// Workload is a Deployment or a StatefulSet.
type Workload struct {
	Kind, Namespace, Name string
	Annotations           map[string]string
}

// checkDiscovery finds at the start what would keep every workload from joining.
func (f *File) checkDiscovery() error {
	if f.Discovery == nil {
		return nil
	}
	resolve(f.shared, &f.Discovery.Kubeconfig)
	// The listed services may have all the keys themselves.
	if len(f.Services) > 0 {
		return nil
	}
	_, err := f.Join(Workload{"Deployment", "any", "any", map[string]string{ModeAnnotation: "shadow"}})
	return err
}

// NameOf returns the listed service whose target a workload is, or else NAME.NAMESPACE, as tideline assess calls it.
func (f *File) NameOf(w Workload) string {
	i := slices.IndexFunc(f.Services, func(c *Config) bool {
		k := c.Target.Kubernetes
		return k != nil && k.Kind() == w.Kind && k.Namespace == w.Namespace && k.Name == w.Name
	})
	if i >= 0 {
		return f.Services[i].Service
	}
	return w.Name + "." + w.Namespace
}

// Join returns an annotated workload's configuration: the file's for its name, and over that its annotations.
func (f *File) Join(w Workload) (*Config, error) {
	name, mode := f.NameOf(w), strings.ToLower(strings.TrimSpace(w.Annotations[ModeAnnotation]))
	own := map[string]any{
		"service": name, "mode": mode,
		"target.kubernetes.preset":     strings.ToLower(w.Kind),
		"target.kubernetes.namespace":  w.Namespace,
		"target.kubernetes.name":       w.Name,
		"target.kubernetes.kubeconfig": f.shared.Text("discovery.kubeconfig"),
		"target.kubernetes.beside_hpa": mode == "beside-hpa",
	}
	switch mode {
	case "shadow", "act":
	case "beside-hpa":
		own["mode"] = "act"
	default:
		return nil, fmt.Errorf("%s is %.40q, not shadow, beside-hpa or act", ModeAnnotation, mode)
	}
	limits := map[string]string{floorAnnotation: "limits.floor", ceilingAnnotation: "limits.ceiling"}
	for annotation, key := range limits {
		text, given := w.Annotations[annotation]
		if !given {
			continue
		}
		nodes, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%s is %.40q, not a whole number", annotation, text)
		}
		own[key] = nodes
	}
	document, listed := f.documents[name]
	if !listed {
		document = f.shared
	}
	c, err := f.service(document.With(own))
	if err != nil {
		return nil, err
	}
	c.Target.Kubernetes.Watched = true
	return c, nil
}
