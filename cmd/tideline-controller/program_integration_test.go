//go:build integration

package main

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/tideline/tideline/internal/testkit"
)

func buildWithoutCgo(tb testing.TB) (program string) {
	program = filepath.Join(tb.TempDir(), "tideline-controller")
	command := exec.Command("go", "build", "-tags", "netgo,osusergo,grpcnotrace", "-o", program, ".")
	command.Env = append(command.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		tb.Fatalf("%v\n%s", err, output)
	}
	return program
}

func TestIntegrationTheProgramIsStatic(t *testing.T) {
	t.Parallel()
	file := testkit.Must(elf.Open(buildWithoutCgo(t)))
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("it needs a dynamic linker")
	}
}

func (p *process) megabytes(field string) float64 {
	status := testkit.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid)))
	return testkit.Must(strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]),
		64)) * 1024 / 1e6
}
