package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/store"
)

// File is all that one process controls.
type File struct {
	Listen, State string
	Lease         *Lease
	Discovery     *Discovery
	// Services are those that the file lists. Alone says that it is the file of one service, and not of a fleet.
	Services []*Config
	Alone    bool

	shared    *job.Document
	documents map[string]*job.Document // of the listed services
}

// Lease chooses one replica to act, and holds the state that they share.
type Lease struct {
	Kubeconfig string       `json:"kubeconfig"`
	Namespace  string       `json:"namespace"`
	Name       string       `json:"name"`
	Duration   job.Duration `json:"duration"`
}

// keys are those of a file's top level.
type keys struct {
	Config
	Listen    string     `json:"listen"`
	Lease     *Lease     `json:"lease"`
	Discovery *Discovery `json:"discovery"`
	Services  []any      `json:"services"`
}

// processKeys cannot differ between services.
var processKeys = []string{"listen", "state", "lease", "discovery", "services"}

// alternatives exclude each other, so a service that gives one does not inherit the rest.
var alternatives = [][]string{
	{"policy.store", "policy.file"},
	{"target.kubernetes", "target.cassandra", "target.command", "target.webhook"},
}

// Load reads the file at path. Each override is KEY=VALUE, as for a job, and holds for every service.
func Load(path string, overrides []string) (*File, error) {
	document, err := job.Load(path, overrides)
	if err != nil {
		return nil, err
	}
	top := keys{Config: defaults(), Listen: "127.0.0.1:9480"}
	if err := document.Decode(&top); err != nil {
		return nil, err
	}
	top.fillInLease()
	if err := top.check(); err != nil {
		return nil, document.Errorf("%w", err)
	}
	f := &File{
		Listen: top.Listen, State: document.Resolve(top.State), Lease: top.Lease, Discovery: top.Discovery,
		Alone:  len(top.Services) == 0 && top.Discovery == nil,
		shared: document.With(map[string]any{"services": nil}), documents: map[string]*job.Document{},
	}
	if f.Lease != nil {
		resolve(document, &f.Lease.Kubeconfig)
	}
	if f.Alone {
		return f, f.add(document)
	}
	for i, entry := range top.Services {
		own, err := f.entry(i+1, entry, overrides)
		if err == nil {
			err = f.add(own)
		}
		if err != nil {
			return nil, err
		}
	}
	return f, f.checkDiscovery()
}

func (k *keys) fillInLease() {
	if k.Lease == nil {
		return
	}
	k.Lease.Duration = cmp.Or(k.Lease.Duration, 15*second)
	if k.Discovery != nil {
		k.Lease.Kubeconfig = cmp.Or(k.Lease.Kubeconfig, k.Discovery.Kubeconfig)
	}
	if target := k.Target.Kubernetes; target != nil {
		k.Lease.Kubeconfig = cmp.Or(k.Lease.Kubeconfig, target.Kubeconfig)
		k.Lease.Namespace = cmp.Or(k.Lease.Namespace, target.Namespace)
	}
}

func (k *keys) check() error {
	_, _, badAddress := net.SplitHostPort(k.Listen)
	switch {
	case badAddress != nil:
		return fmt.Errorf("listen is %q, not an address such as 127.0.0.1:9480", k.Listen)
	case k.State == "":
		return errors.New("state is missing; " +
			"it is a folder for the last good policy, the history and the resize in hand")
	case k.Service != "" && (len(k.Services) > 0 || k.Discovery != nil):
		return errors.New("service is for a file of one; beside services or discovery, list it under services")
	case len(k.Services) > job.MaxServices:
		return fmt.Errorf("there are more than %d services", job.MaxServices)
	case k.Discovery != nil && len(k.Discovery.Namespaces) == 0:
		return errors.New(`discovery.namespaces is missing; list some, or give ["*"] for all`)
	case k.Lease != nil && (k.Lease.Name == "" || k.Lease.Namespace == ""):
		return errors.New("a lease needs lease.name and lease.namespace")
	case k.Lease != nil && (k.Lease.Duration < second || k.Lease.Duration%second != 0):
		return errors.New("lease.duration must be whole seconds, and at least one")
	}
	return nil
}

// entry returns the keys of the service at a place in the list.
func (f *File) entry(place int, entry any, overrides []string) (*job.Document, error) {
	given, _ := entry.(map[string]any)
	own := job.New("", given)
	name := strings.TrimSpace(own.Text("service"))
	if name == "" {
		return nil, f.shared.Errorf("entry %d of services needs a name, as in {service: orders}", place)
	}
	if i := slices.IndexFunc(processKeys, own.Has); i >= 0 {
		return nil, f.shared.Errorf("the service %q has %s, which belongs at the top of the file", name, processKeys[i])
	}
	replaced := map[string]any{}
	for _, group := range alternatives {
		for _, key := range group {
			if !own.Has(key) && slices.ContainsFunc(group, own.Has) {
				replaced[key] = nil
			}
		}
	}
	return f.shared.With(replaced).Entry(fmt.Sprintf("service %q", name), given, overrides)
}

func (f *File) add(document *job.Document) error {
	c, err := f.service(document)
	if err != nil {
		return err
	}
	for _, other := range f.Services {
		switch {
		case other.Service == c.Service:
			return document.Errorf("it is listed twice")
		case other.Acting() && c.Acting() && other.Target.sameAs(&c.Target):
			return document.Errorf("it would resize the same target as %q", other.Service)
		}
	}
	f.Services, f.documents[c.Service] = append(f.Services, c), document
	return nil
}

// service returns the configuration that a document gives.
func (f *File) service(document *job.Document) (*Config, error) {
	decoded := keys{Config: defaults()}
	if err := document.Decode(&decoded); err != nil {
		return nil, err
	}
	c := &decoded.Config
	if !f.Alone {
		c.joinFleet(f.shared.Text("recordings.path"))
	}
	err := c.fillNames()
	c.fillIn()
	if c.Target.Cassandra != nil && f.Lease != nil {
		err = errors.New("target.cassandra keeps a resize's progress in the state folder, " +
			"so run one controller, without a lease")
	}
	if err := cmp.Or(c.check(), err, c.Monitor.check(), c.checkTarget(), c.checkLimits()); err != nil {
		return nil, document.Errorf("%w", err)
	}
	resolve(document, c.paths()...)
	return c, nil
}

// joinFleet gives the service folders of its own within those that are shared.
func (c *Config) joinFleet(sharedRecordings string) {
	c.Limits.PauseFile = cmp.Or(c.Limits.PauseFile, filepath.Join(c.State, pauseFile))
	c.State = filepath.Join(c.State, "services", store.Segment(c.Service))
	if path := c.Recordings.Path; path != "" && path == sharedRecordings && !strings.Contains(path, serviceVariable) {
		c.Recordings.Path = path + "/" + serviceVariable
	}
}

func resolve(document *job.Document, paths ...*string) {
	for _, path := range paths {
		if *path != "" && !store.IsRemote(*path) {
			*path = document.Resolve(*path)
		}
	}
}
