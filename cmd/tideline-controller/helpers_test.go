package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/controller/policytest"
	"github.com/tideline/tideline/internal/store"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/servers"
)

// site is a folder with a configuration, a store, and a cluster that two scripts keep in a file.
type site struct {
	t       testing.TB
	folder  string
	store   string
	program string
}

const (
	scriptTarget = "target: {command: {status: [cat, size.json], resize: [./resize, '{to}', '{key}']}, timeout: 3s}\n"
	// resizeScript notes each call, waits while the file slow exists, and fails while the file broken does.
	resizeScript = `#!/bin/sh
echo "$2" >> calls
while [ -e slow ]; do sleep 0.1; done
[ ! -e broken ] || exit 1
echo "{\"wanted\": $1, \"ready\": $1}" > size.new && mv size.new size.json
`
)

func newSite(t testing.TB, config string) *site {
	s := &site{t: t, folder: t.TempDir(), program: "tideline-controller"}
	s.store = s.path("store")
	s.write("controller.yaml",
		"service: orders\nstate: state\nlisten: 127.0.0.1:0\npolicy: {store: store, poll: 200ms}\n"+
			"recordings: {path: recordings, flush: 0s}\n"+config)
	s.write("resize", resizeScript)
	s.write("size.json", `{"wanted": 8, "ready": 8}`)
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.folder, name) }
func (s *site) remove(name string)      { testkit.Check(os.RemoveAll(s.path(name))) }

func (s *site) write(name, content string) {
	testkit.Check(os.WriteFile(s.path(name), []byte(content), 0o755))
}

// read is empty for a file that is absent.
func (s *site) read(name string) string {
	content, _ := os.ReadFile(s.path(name))
	return string(content)
}

func (s *site) awaitSize(nodes int) {
	s.t.Helper()
	servers.WaitFor(s.t, fmt.Sprint(nodes, " nodes"),
		func() bool { return strings.Contains(s.read("size.json"), fmt.Sprintf(`"wanted": %d,`, nodes)) })
}

func (s *site) publish(file []byte) (version string) { return s.publishFor("orders", file) }

func (s *site) publishFor(service string, file []byte) (version string) {
	shelf := testkit.Must(testkit.Must(store.Open(s.t.Context(), s.store)).Service(service))
	after, _ := shelf.Current(s.t.Context())
	candidate := store.Candidate{Files: map[string][]byte{store.PolicyFile: file}, DataUntil: time.Now(), After: after}
	return testkit.Must(shelf.Publish(s.t.Context(), candidate)).Version
}

func (s *site) publishRule() (version string) {
	return s.publish(policytest.Bytes(policytest.Spec(time.Second)))
}

// process is a real controller, so that it can be killed.
type process struct {
	t       testing.TB
	command *exec.Cmd
	log     string
	address string
	awaited int // lines of the log
}

func (s *site) start(overrides ...string) *process {
	s.t.Helper()
	log := testkit.Must(os.CreateTemp(s.folder, "log"))
	defer log.Close()
	p := &process{t: s.t, command: exec.Command(s.program, s.path("controller.yaml")), log: log.Name()}
	for _, override := range overrides {
		p.command.Args = append(p.command.Args, "--set", override)
	}
	p.command.Stderr, p.command.SysProcAttr = log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	testkit.Check(p.command.Start())
	s.t.Cleanup(func() {
		p.kill()
		if s.t.Failed() {
			text := testkit.Must(os.ReadFile(p.log))
			s.t.Logf("the controller said:\n%s", text[max(len(text)-6000, 0):])
		}
	})
	p.address = p.await("event=start")["listen"].(string)
	return p
}

func (p *process) kill() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
}

func (p *process) stop() {
	testkit.Check(p.command.Process.Signal(syscall.SIGTERM))
	testkit.Check(p.command.Wait())
}

type logLine map[string]any

// has takes fields as KEY=VALUE or, for a part of the value, KEY~TEXT.
func (l logLine) has(fields ...string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool {
		at := strings.IndexAny(field, "=~")
		value := fmt.Sprint(l[field[:at]])
		return value != field[at+1:] && (field[at] == '=' || !strings.Contains(value, field[at+1:]))
	})
}

func (p *process) lines(fields ...string) (lines []logLine) {
	p.t.Helper()
	for text := range strings.Lines(string(testkit.Must(os.ReadFile(p.log)))) {
		var line logLine
		if !strings.HasSuffix(text, "\n") {
			break
		}
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			p.t.Fatalf("a line of the log is not JSON: %s", text)
		}
		if line.has(fields...) {
			lines = append(lines, line)
		}
	}
	return lines
}

// await returns the first line with some fields after the one that it returned last.
func (p *process) await(fields ...string) (found logLine) {
	p.t.Helper()
	servers.WaitFor(p.t, fmt.Sprint("a line with ", fields), func() bool {
		for _, found = range p.lines()[p.awaited:] {
			p.awaited++
			if found.has(fields...) {
				return true
			}
		}
		return false
	})
	return found
}

// awaitSteps waits for decisions that are yet to be made.
func (p *process) awaitSteps(count int, fields ...string) {
	p.t.Helper()
	p.awaited = len(p.lines())
	for range count {
		p.await(append(fields, "event=decision")...)
	}
}

func (p *process) request(method, route string) (status int, body string) {
	response, err := http.DefaultClient.Do(testkit.Must(http.NewRequest(method, "http://"+p.address+route, nil)))
	testkit.Check(err)
	defer response.Body.Close()
	return response.StatusCode, string(testkit.Must(io.ReadAll(response.Body)))
}

func (p *process) awaitAnswer(route string, status int, texts ...string) {
	p.t.Helper()
	servers.WaitFor(p.t, fmt.Sprint(route, " to answer ", status, texts), func() bool {
		got, body := p.request(http.MethodGet, route)
		return got == status &&
			!slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(body, text) })
	})
}

// steadyLoad answers any range query as Prometheus would of a load that has always been what it is now.
type steadyLoad struct {
	atomic.Int64 // negative for an empty result
	url, config  string
}

func newSteadyLoad(t *testing.T, load int64) *steadyLoad {
	s := new(steadyLoad)
	s.Store(load)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "query_range") {
			http.NotFound(w, r)
			return
		}
		number := func(key string) float64 { return testkit.Must(strconv.ParseFloat(r.FormValue(key), 64)) }
		var points []string
		for at, load := number("start"), s.Load(); at <= number("end") && load >= 0; at += number("step") {
			points = append(points, fmt.Sprintf(`[%f,"%d"]`, at, load))
		}
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":[%s]}]}}`,
			strings.Join(points, ","))
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	s.config = fmt.Sprintf("monitor: {step: 1s, prometheus: {url: %q, queries: {load: offered, throughput: served}}}\n",
		server.URL)
	return s
}
