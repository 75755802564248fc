package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tideline/tideline/internal/job"
)

// Target is what gets resized. Without one the size is the monitor's column nodes.
type Target struct {
	Kubernetes *Kubernetes  `json:"kubernetes"`
	Cassandra  *Cassandra   `json:"cassandra"`
	Command    *Command     `json:"command"`
	Webhook    *Webhook     `json:"webhook"`
	Timeout    job.Duration `json:"timeout"` // of one attempt to resize
	// MaxDiskShare is how full a shrink may leave a ring's disks.
	MaxDiskShare float64 `json:"max_disk_share"`
}

// Kubernetes is an object with a scale subresource, or with a field for its size.
type Kubernetes struct {
	Kubeconfig string `json:"kubeconfig"` // none means the pod's own account, and never a default file
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	Preset     string `json:"preset"`
	// Without a preset, Resource is GROUP/VERSION/PLURAL, and Field, if any, replaces the scale subresource.
	Resource       string `json:"resource"`
	Field          string `json:"field"`
	ReadyField     string `json:"ready_field"`
	ReadyCondition string `json:"ready_condition"`
	KEDA           bool   `json:"keda"` // leaves the writing to KEDA
	// BesideHPA sets the minReplicas of the workload's HPA, whose CPU target is raised to SafetyNet.
	BesideHPA bool    `json:"beside_hpa"`
	SafetyNet float64 `json:"safety_net"`

	HasFloorQuery bool `json:"-"`
	Acting        bool `json:"-"`
	Watched       bool `json:"-"` // by the discovery
}

// Kind is Deployment or StatefulSet for those presets, and otherwise empty.
func (k *Kubernetes) Kind() string {
	return map[string]string{"deployment": "Deployment", "statefulset": "StatefulSet"}[k.Preset]
}

// Cassandra is a data center on plain machines. Its programs are lists of words, which no shell reads.
type Cassandra struct {
	Hosts    []string     `json:"hosts"` // that are asked about the ring, and never leave it
	Nodetool []string     `json:"nodetool"`
	Start    []string     `json:"start"`
	Stop     []string     `json:"stop"`
	DiskGB   float64      `json:"disk_gb"`
	Poll     job.Duration `json:"poll"` // during a resize
	Folder   string       `json:"-"`    // where they run
	Journal  string       `json:"-"`    // the file of the resize in hand
}

// Command is two programs with their arguments, which no shell reads.
type Command struct {
	Status []string `json:"status"`
	Resize []string `json:"resize"`
	Folder string   `json:"-"` // where they run
}

// Webhook answers GET with the status, and takes orders by POST.
type Webhook struct {
	URL       string `json:"url"`
	StatusURL string `json:"status_url"`
	TokenFile string `json:"token_file"`
	CAFile    string `json:"ca_file"`
}

// IsRing reports whether the target is Cassandra or Scylla.
func (t *Target) IsRing() bool {
	return t.Cassandra != nil || t.Kubernetes != nil && strings.HasSuffix(t.Kubernetes.Preset, "-operator")
}

// FillIn sets the defaults, for a target that may keep a file in a folder.
func (t *Target) FillIn(state string) {
	timeout := 30 * time.Second
	switch {
	case t.Cassandra != nil:
		timeout = 10 * time.Minute
		t.Cassandra.fillIn(state)
	case t.Command != nil:
		timeout, t.Command.Folder = 10*time.Minute, "."
	case t.Webhook != nil:
		t.Webhook.StatusURL = cmp.Or(t.Webhook.StatusURL, t.Webhook.URL)
	case t.Kubernetes != nil && t.Kubernetes.KEDA:
		timeout = 2 * time.Minute
	}
	if t.Kubernetes != nil {
		t.Kubernetes.SafetyNet = cmp.Or(t.Kubernetes.SafetyNet, 0.85)
	}
	t.Timeout = cmp.Or(t.Timeout, job.Duration(timeout))
	// Compaction can need as much room again as the data takes.
	t.MaxDiskShare = cmp.Or(t.MaxDiskShare, 0.5)
}

func (c *Cassandra) fillIn(state string) {
	c.Folder, c.Journal = ".", filepath.Join(state, "ring.json")
	c.Poll = cmp.Or(c.Poll, 15*second)
	if len(c.Nodetool) == 0 {
		c.Nodetool = []string{"nodetool", "-h", "{host}"}
	}
}

// Paths returns the keys that are relative to their file's folder.
func (t *Target) Paths() []*string {
	switch {
	case t.Kubernetes != nil:
		return []*string{&t.Kubernetes.Kubeconfig}
	case t.Cassandra != nil:
		return []*string{&t.Cassandra.Folder, &t.Cassandra.Journal}
	case t.Command != nil:
		return []*string{&t.Command.Folder}
	case t.Webhook != nil:
		return []*string{&t.Webhook.TokenFile, &t.Webhook.CAFile}
	}
	return nil
}

func (t *Target) kinds() (count int) {
	for _, given := range []bool{t.Kubernetes != nil, t.Cassandra != nil, t.Command != nil, t.Webhook != nil} {
		if given {
			count++
		}
	}
	return count
}

// sameAs cannot tell of commands and webhooks, since each order names its service.
func (t *Target) sameAs(other *Target) bool {
	if a, b := t.Kubernetes, other.Kubernetes; a != nil && b != nil {
		return a.Kubeconfig == b.Kubeconfig && a.Namespace == b.Namespace && a.Name == b.Name &&
			a.Preset == b.Preset && a.Resource == b.Resource
	}
	return t.Cassandra != nil && other.Cassandra != nil && slices.Equal(t.Cassandra.Hosts, other.Cassandra.Hosts)
}

// Check follows FillIn. A target that is only read needs less than one that is acted on.
func (t *Target) Check(acting bool) error {
	switch {
	case t.kinds() > 1 || t.kinds() == 0 && acting:
		return errors.New("give one of target.kubernetes, target.cassandra, target.command and target.webhook")
	case t.Timeout < second:
		return errors.New("target.timeout must be at least 1s")
	case t.MaxDiskShare <= 0 || t.MaxDiskShare > 1:
		return errors.New("target.max_disk_share must be above 0 and at most 1")
	case t.Command != nil && (len(t.Command.Status) == 0 || len(t.Command.Resize) == 0 && acting):
		return errors.New("target.command needs status and resize, each a list of a program and its arguments")
	case t.Cassandra != nil:
		return t.Cassandra.check(acting)
	case t.Kubernetes != nil:
		return t.Kubernetes.check()
	}
	return nil
}

func (c *Cassandra) check(acting bool) error {
	for _, host := range c.Hosts {
		if _, err := netip.ParseAddr(host); err != nil {
			return fmt.Errorf("target.cassandra.hosts has %q; give IP addresses, as nodetool status shows them", host)
		}
	}
	namesHost := func(word string) bool { return strings.Contains(word, "{host}") }
	switch {
	case len(c.Hosts) == 0:
		return errors.New("target.cassandra.hosts is missing; give the data center's seeds, which never leave")
	// Without it every command, a decommission too, would go to the same node.
	case !slices.ContainsFunc(c.Nodetool[1:], namesHost):
		return errors.New(`target.cassandra.nodetool must have {host} in an argument, as in [ssh, "{host}", nodetool]`)
	case acting && (len(c.Start) == 0 || len(c.Stop) == 0):
		return errors.New("target.cassandra needs start and stop, each a list of a program and its arguments")
	case c.DiskGB <= 0:
		return errors.New("target.cassandra.disk_gb is missing; it is the size of one node's data disk")
	case c.Poll < second/10:
		return errors.New("target.cassandra.poll must be at least 100ms")
	}
	return nil
}

func (k *Kubernetes) check() error {
	switch {
	case k.Name == "" || k.Namespace == "":
		return errors.New("target.kubernetes needs a name and a namespace")
	case (k.Preset == "") == (k.Resource == ""):
		return errors.New("give target.kubernetes.preset or target.kubernetes.resource, and not both")
	case k.Preset != "" && k.Field+k.ReadyField+k.ReadyCondition != "":
		return errors.New("target.kubernetes.preset sets field, ready_field and ready_condition itself")
	case k.BesideHPA && (k.KEDA || k.Kind() == ""):
		return errors.New("target.kubernetes.beside_hpa needs the preset deployment or statefulset, and no keda")
	case k.SafetyNet < 0.01 || k.SafetyNet > 2:
		return errors.New("target.kubernetes.safety_net is a share of the CPU request: write 0.85 for 85%")
	case k.Field != "" && k.ReadyCondition == "" && k.ReadyField == "":
		return errors.New("target.kubernetes.field needs ready_condition or ready_field, to tell when a resize is done")
	}
	return nil
}
