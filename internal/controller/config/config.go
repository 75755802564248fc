// Package config reads the controller's configuration strictly. docs/controller.md describes each key.
package config

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/store"
)

// Config is checked, with its defaults filled in and its paths resolved.
type Config struct {
	Service    string     `json:"service"` // as the store knows it
	Mode       string     `json:"mode"`
	Listen     string     `json:"listen"`
	State      string     `json:"state"` // a folder that outlasts the process
	Policy     Policy     `json:"policy"`
	Monitor    Monitor    `json:"monitor"`
	Target     Target     `json:"target"`
	Limits     Limits     `json:"limits"`
	Calendar   string     `json:"calendar"` // a file of events, in place of the policy's own
	Lease      *Lease     `json:"lease"`
	Recordings Recordings `json:"recordings"`
}

// Acting is false in shadow mode.
func (c *Config) Acting() bool { return c.Mode == "act" }

// Policy says where policies come from.
type Policy struct {
	Store     string       `json:"store"`
	File      string       `json:"file"`
	PublicKey string       `json:"public_key"` // a PEM file, which may hold several
	Poll      job.Duration `json:"poll"`
	// TrainedFor names another job whose policy this service may run.
	TrainedFor string `json:"trained_for"`
}

// Monitor says where rows come from.
type Monitor struct {
	Step       job.Duration `json:"step"`  // of the recordings, until a policy brings its own
	Delay      job.Duration `json:"delay"` // for a row's last samples to arrive; 0 follows from the step
	Prometheus *Prometheus  `json:"prometheus"`
	Ganglia    *Ganglia     `json:"ganglia"`
}

// Rates returns the columns whose queries take a rate, and so cannot be counters.
func (m Monitor) Rates() (columns []string) {
	if m.Prometheus == nil {
		return nil
	}
	for column, query := range m.Prometheus.Queries {
		if isRate.MatchString(quoted.ReplaceAllString(query, "")) {
			columns = append(columns, column)
		}
	}
	return columns
}

// Prometheus has a query for each column. Beside Ganglia it has none, and serves the limits' queries.
type Prometheus struct {
	URL       string            `json:"url"`
	TokenFile string            `json:"token_file"`
	CAFile    string            `json:"ca_file"`
	CertFile  string            `json:"cert_file"`
	KeyFile   string            `json:"key_file"`
	Queries   map[string]string `json:"queries"`
}

// Ganglia is the XML port of a gmond or gmetad.
type Ganglia struct {
	Address string   `json:"address"`
	Cluster string   `json:"cluster"`
	Hosts   string   `json:"hosts"`
	Metrics []string `json:"metrics"`
	// Totals and Means make columns of metrics: Ganglia's are for each host, and a load is the cluster's.
	Totals map[string]string `json:"totals"`
	Means  map[string]string `json:"means"`
}

// Limits stand above any policy.
type Limits struct {
	Floor         int          `json:"floor"`
	Ceiling       int          `json:"ceiling"`
	FloorQuery    string       `json:"floor_query"`
	HoldQuery     string       `json:"hold_query"`
	PauseFile     string       `json:"pause_file"`
	RespectManual job.Duration `json:"respect_manual"`
	StuckAfter    job.Duration `json:"stuck_after"` // 0 follows from the policy
}

// Lease chooses one replica to act, and holds the state that they share.
type Lease struct {
	Kubeconfig string       `json:"kubeconfig"`
	Namespace  string       `json:"namespace"`
	Name       string       `json:"name"`
	Duration   job.Duration `json:"duration"`
}

// Recordings says where rows go.
type Recordings struct {
	Path  string       `json:"path"`
	Flush job.Duration `json:"flush"`
	Keep  job.Duration `json:"keep"`
}

// Load reads the file at path. Each override is KEY=VALUE, as for a job.
func Load(path string, overrides []string) (*Config, error) {
	document, err := job.Load(path, overrides)
	if err != nil {
		return nil, err
	}
	const minute = job.Duration(time.Minute)
	c := &Config{
		Mode: "shadow", Listen: "127.0.0.1:9480",
		Policy: Policy{Poll: minute}, Monitor: Monitor{Step: minute}, Limits: Limits{RespectManual: 60 * minute},
		Recordings: Recordings{Flush: minute, Keep: 90 * day},
	}
	if err := document.Decode(c); err != nil {
		return nil, err
	}
	c.fillIn()
	if err := cmp.Or(c.check(), c.Monitor.check(), c.checkTarget(), c.checkLimits()); err != nil {
		return nil, document.Errorf("%w", err)
	}
	for _, path := range c.paths() {
		if *path != "" && !store.IsRemote(*path) {
			*path = document.Resolve(*path)
		}
	}
	return c, nil
}

func (c *Config) fillIn() {
	c.Limits.PauseFile = cmp.Or(c.Limits.PauseFile, filepath.Join(c.State, "pause"))
	c.Recordings.Path = cmp.Or(c.Recordings.Path, filepath.Join(c.State, "recordings"))
	c.Target.FillIn(c.State)
	kubernetes := c.Target.Kubernetes
	if kubernetes != nil {
		kubernetes.HasFloorQuery = c.Limits.FloorQuery != ""
	}
	if lease := c.Lease; lease != nil {
		lease.Duration = cmp.Or(lease.Duration, 15*second)
		if kubernetes != nil {
			lease.Kubeconfig = cmp.Or(lease.Kubeconfig, kubernetes.Kubeconfig)
			lease.Namespace = cmp.Or(lease.Namespace, kubernetes.Namespace)
		}
	}
}

func (c *Config) paths() []*string {
	paths := []*string{
		&c.State, &c.Policy.Store, &c.Policy.File, &c.Policy.PublicKey, &c.Limits.PauseFile, &c.Recordings.Path,
		&c.Calendar,
	}
	if p := c.Monitor.Prometheus; p != nil {
		paths = append(paths, &p.TokenFile, &p.CAFile, &p.CertFile, &p.KeyFile)
	}
	paths = append(paths, c.Target.Paths()...)
	if c.Lease != nil {
		paths = append(paths, &c.Lease.Kubeconfig)
	}
	return paths
}
