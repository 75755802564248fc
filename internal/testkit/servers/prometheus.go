package servers

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tideline/tideline/internal/testkit"
)

// Prometheus is a real server, whose port and data outlast Kill.
type Prometheus struct {
	URL string
	// Kill ends the server at once, as a crash would.
	Kill func()

	tb              testing.TB
	address, folder string
	flags           []string
}

// StartPrometheus starts a server with a configuration in YAML, which may be empty, and waits until it is ready.
func StartPrometheus(tb testing.TB, config string, flags ...string) *Prometheus {
	tb.Helper()
	address := fmt.Sprint("127.0.0.1:", FreePort())
	p := &Prometheus{URL: "http://" + address, tb: tb, address: address, folder: tb.TempDir(), flags: flags}
	testkit.Check(os.WriteFile(p.path("config.yaml"), []byte(cmp.Or(config, "{}")), 0o644))
	p.Start()
	return p
}

func (p *Prometheus) path(name string) string { return filepath.Join(p.folder, name) }

// Start starts the server again after Kill, and waits until it is ready.
func (p *Prometheus) Start() {
	p.tb.Helper()
	flags := append([]string{
		"--config.file", p.path("config.yaml"), "--web.listen-address", p.address,
		"--storage.tsdb.path", p.path("data"), "--storage.tsdb.retention.time", "100y",
	}, p.flags...)
	p.Kill = Start(p.tb, "prometheus", flags...)
	WaitFor(p.tb, "Prometheus", func() bool { return answers(p.URL + "/-/ready") })
}

func answers(url string) bool {
	response, err := http.Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// Backfill adds past samples and restarts the server. Each line is `name{labels} value seconds`, with each
// series in order of time. Call it before anything is scraped: the server drops scraped samples older than these.
func (p *Prometheus) Backfill(samples string) {
	p.tb.Helper()
	p.Kill()
	testkit.Check(os.WriteFile(p.path("samples.txt"), []byte(samples+"# EOF\n"), 0o644))
	// Long blocks, since promtool reads the whole file again for each.
	command := exec.Command("promtool", "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration", "1000h",
		p.path("samples.txt"), p.path("data"))
	if output, err := command.CombinedOutput(); err != nil {
		p.tb.Fatalf("promtool: %v\n%s", err, output)
	}
	p.Start()
}
