package loadtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/dataset/ycsb"
)

// runLoad runs the command once, for its duration or until ctx ends. The number tells its log from others.
func (t *test) runLoad(ctx context.Context, job task, number int) (run, error) {
	name := fmt.Sprintf("%03d-%d-nodes-%d-%d.log", len(t.progress.Done)+1, job.Nodes, job.Rate, number)
	r := run{Log: filepath.Join(logFolder, name), Began: time.Now().UTC()}
	// Load tools print their passwords.
	log, err := os.OpenFile(filepath.Join(t.out, r.Log), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return r, err
	}
	defer log.Close()

	duration := time.Duration(t.settings.Load.Duration)
	seconds := int(duration.Seconds())
	fill := strings.NewReplacer("{rate}", strconv.Itoa(job.Rate), "{nodes}", strconv.Itoa(job.Nodes),
		"{seconds}", strconv.Itoa(seconds), "{operations}", strconv.Itoa(job.Rate*seconds))
	var arguments []string
	for _, word := range t.settings.Load.Command[1:] {
		arguments = append(arguments, fill.Replace(word))
	}
	// A tool that counts operations runs for longer on a saturated cluster, and is interrupted as by Ctrl-C.
	ctx, cancel := context.WithTimeout(ctx, duration+duration/20)
	defer cancel()
	command := exec.CommandContext(ctx, t.settings.Load.Command[0], arguments...)
	command.Dir, command.Stdout, command.Stderr = t.settings.folder, log, log
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGINT) }
	command.WaitDelay = 15 * time.Second
	err = command.Run()
	if command.Process != nil {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // whatever it left running would load the next run
	}
	if err != nil && ctx.Err() == nil {
		return r, fmt.Errorf("the load command failed: %w; its output is in %s", err, log.Name())
	}
	return r, nil
}

// rows reads a run's log.
func (t *test) rows(ctx context.Context, job task, r run) (*dataset.Metrics, error) {
	options := ycsb.Options{Nodes: []int{job.Nodes}, Target: float64(job.Rate), Start: r.Began, Timezone: time.Local}
	return ycsb.Read(ctx, []string{filepath.Join(t.out, r.Log)}, options)
}
