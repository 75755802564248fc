package rig

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tideline/tideline/internal/testkit/servers"
)

// Client is for the rig's own servers.
var Client = &http.Client{
	Timeout:   30 * time.Second,
	Transport: &http.Transport{MaxIdleConnsPerHost: 16, IdleConnTimeout: 10 * time.Second},
}

// Answers reports whether a GET succeeds.
func Answers(url string) bool {
	response, err := Client.Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// FreeAddress returns one on loopback that nothing listens on.
func FreeAddress() string { return fmt.Sprint("127.0.0.1:", servers.FreePort()) }

// Stamp writes a time as the programs take it.
func Stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Tideline runs one of its commands to the end.
func (r *Rig) Tideline(args ...string) error {
	return r.Run(args[0]+".log", nil, filepath.Join(r.Bin, "tideline"), args...)
}

// StartPrometheus starts one on the prometheus.yaml of a subfolder, and waits until it is ready.
func (r *Rig) StartPrometheus(subfolder, address string) (*Process, error) {
	in := func(name string) string { return filepath.Join(subfolder, name) }
	p, err := r.Start(in("prometheus.log"), nil, "prometheus", "--config.file", in("prometheus.yaml"),
		"--web.listen-address", address, "--storage.tsdb.path", in("prometheus"))
	if err != nil {
		return nil, err
	}
	return p, r.Await("Prometheus", func() bool { return Answers("http://" + address + "/-/ready") })
}

// StartController starts one on the controller.yaml of a subfolder, and waits until it is ready at its address.
func (r *Rig) StartController(subfolder, address string, adjust func(*exec.Cmd)) (*Process, error) {
	in := func(name string) string { return filepath.Join(subfolder, name) }
	p, err := r.Start(in("controller.log"), adjust, filepath.Join(r.Bin, "tideline-controller"), in("controller.yaml"))
	if err != nil {
		return nil, err
	}
	return p, r.Await("the controller to be ready", func() bool { return Answers("http://" + address + "/readyz") })
}
