// Package servers starts real servers on loopback for the integration tests, which scripts/with-servers runs.
package servers

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/testkit"
)

// patience allows for a busy machine. No test should come near it.
const patience = 3 * time.Minute

// Start runs a program until kill is called or the test ends. A failed test shows the end of its output.
func Start(tb testing.TB, program string, args ...string) (kill func()) {
	tb.Helper()
	log := testkit.Must(os.Create(filepath.Join(tb.TempDir(), "output")))
	command := exec.Command(program, args...)
	command.Stdout, command.Stderr = log, log
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := command.Start(); err != nil {
		tb.Fatalf("%v; run this test through make test-integration", err)
	}
	kill = func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	tb.Cleanup(func() {
		kill()
		if output, _ := os.ReadFile(log.Name()); tb.Failed() {
			tb.Logf("%s said:\n%s", program, output[max(len(output)-4000, 0):])
		}
		_ = log.Close()
	})
	return kill
}

// WaitFor returns once something has come true, and fails the test if it does not.
func WaitFor(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
	}
}
