package fleet

import (
	"cmp"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tideline/tideline/dataset/prometheus"
	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/source/address"
	"github.com/tideline/tideline/internal/table"
)

// ControllerFile is the name of the controller's configuration that assess writes.
const ControllerFile = "controller.yaml"

const (
	controllerHeading = `# Written by tideline assess, which replaces this file while this line is its first.
# It runs the services to adopt in shadow mode, which changes nothing. Try it with tideline-controller --check.
# Once tideline nightly publishes their policies, put policy.store in place of policy.file.
`
	confirmQueries = `#
# CONFIRM the server and the queries: they are guesses, since the table does not say where it came from.
# Each must give what the table's column holds.
`
	confirmSecrets = `#
# CONFIRM the credentials: no header's value, and no password from the URL, is written here.
`
)

// guesses stand in for the queries of a table that was not imported from Kubernetes.
var guesses = map[string]string{
	table.Load:       `sum(rate(http_requests_total{job="$__service"}[$__interval]))`,
	table.Throughput: `sum(rate(http_requests_total{job="$__service",code!~"5..|429"}[$__interval]))`,
	table.Nodes:      `max(kube_deployment_status_replicas_ready{deployment="$__service"})`,
	table.CPU:        `sum(rate(container_cpu_usage_seconds_total{container="$__service"}[$__interval]))`,
	table.CPUPerNode: `avg(kube_pod_container_resource_requests{container="$__service",resource="cpu"})`,
	table.LatencyMS: `1000 * sum(rate(http_request_duration_seconds_sum{job="$__service"}[$__interval])) / ` +
		`sum(rate(http_request_duration_seconds_count{job="$__service"}[$__interval]))`,
	table.LatencyP99MS: `1000 * histogram_quantile(0.99, ` +
		`sum by (le) (rate(http_request_duration_seconds_bucket{job="$__service"}[$__interval])))`,
}

// Monitored are the columns that a controller reads.
var Monitored = slices.Sorted(maps.Keys(guesses))

// Adopted is a service that assess recommends.
type Adopted struct {
	Name    string
	Columns []string          // those of Monitored that its table has
	Queries map[string]string // that made them, if they are known
}

// Controller returns the configuration that runs some services in shadow mode.
func Controller(services []Adopted, server prometheus.Options) output.File {
	shared, heading := serverKeys(server), controllerHeading
	if len(server.Headers) > 0 || address.WithoutSecrets(server.URL) != server.URL {
		heading += confirmSecrets
	}
	var entries []controllerEntry
	guessed := false
	for _, s := range services {
		own := map[string]any{}
		for _, column := range s.Columns {
			key := "monitor.prometheus.queries." + column
			lacks := func(other Adopted) bool { return !slices.Contains(other.Columns, column) }
			switch {
			case s.Queries[column] != "":
				own[key] = s.Queries[column]
			case slices.ContainsFunc(services, lacks):
				own[key], guessed = guesses[column], true
			default:
				shared[key], guessed = guesses[column], true
			}
		}
		entries = append(entries, controllerEntry{s.Name, job.New("", nil).With(own).Nested()})
	}
	if guessed || server.URL == "" {
		heading += confirmQueries
	}
	write := func(w io.Writer) error {
		// Two mappings in a row are one, and so the list comes last.
		return cmp.Or(writeYAML(w, heading, job.New("", nil).With(shared).Nested()),
			writeYAML(w, "", map[string]any{"services": entries}))
	}
	return output.File{Name: ControllerFile, Write: write}
}

type controllerEntry struct {
	Service string         `yaml:"service"`
	Keys    map[string]any `yaml:",inline"`
}

func serverKeys(server prometheus.Options) map[string]any {
	const section = "monitor.prometheus."
	keys := map[string]any{
		"mode": "shadow", "state": "state", "policy.file": "services/$__service/policy.safetensors",
		section + "url": cmp.Or(address.WithoutSecrets(server.URL), "http://127.0.0.1:9090"),
	}
	for key, path := range map[string]string{
		"token_file": server.TokenFile, "password_file": server.PasswordFile,
		"ca_file": server.CAFile, "cert_file": server.CertFile, "key_file": server.KeyFile,
	} {
		if path != "" {
			keys[section+key], _ = filepath.Abs(path) // it has been read from the working directory
		}
	}
	if server.Username != "" {
		keys[section+"username"] = server.Username
	}
	for _, header := range server.Headers {
		name, _, _ := strings.Cut(header, ":")
		keys[section+"headers."+strings.TrimSpace(name)] = "CONFIRM"
	}
	return keys
}

func writeYAML(w io.Writer, heading string, content any) error {
	_, err := io.WriteString(w, heading)
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return cmp.Or(err, encoder.Encode(content), encoder.Close())
}
