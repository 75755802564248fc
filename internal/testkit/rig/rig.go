// Package rig runs real programs on loopback for the live demos and their tests, and leaves none of them running.
package rig

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"text/template"
	"time"

	"github.com/tideline/tideline/internal/cli/output"
)

// Rig has processes and goroutines, all of which end with its context.
type Rig struct {
	Ctx  context.Context
	Fail context.CancelCauseFunc
	// Folder is where the programs run, and leave their logs. Bin has Tideline's own. Both are absolute.
	Folder, Bin string
	running     sync.WaitGroup
}

// New empties a folder, and returns a rig in it. The caller must Close it.
func New(ctx context.Context, folder, bin string) (*Rig, error) {
	folder, folderErr := filepath.Abs(folder)
	bin, binErr := filepath.Abs(bin)
	if err := errors.Join(folderErr, binErr); err != nil {
		return nil, err
	}
	if err := os.RemoveAll(folder); err != nil {
		return nil, err
	}
	r := &Rig{Folder: folder, Bin: bin}
	r.Ctx, r.Fail = context.WithCancelCause(ctx)
	return r, os.MkdirAll(folder, 0o755)
}

// Demo runs a demo on a rig of its own, until it ends or a signal comes.
func Demo(folder string, demo func(*Rig) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	r, err := New(ctx, folder, "bin")
	if err != nil {
		return err
	}
	defer r.Close()
	err = demo(r)
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	// What made the rig fail goes before the killed programs that followed from it.
	if cause := context.Cause(r.Ctx); !errors.Is(cause, context.Canceled) {
		return cmp.Or(cause, err)
	}
	return err
}

// Close ends all that runs, and waits for it.
func (r *Rig) Close() {
	r.Fail(nil)
	r.running.Wait()
}

// Go runs work that Close waits for.
func (r *Rig) Go(work func()) { r.running.Go(work) }

// Path returns that of a file in the rig's folder.
func (r *Rig) Path(names ...string) string { return filepath.Join(r.Folder, filepath.Join(names...)) }

// Process is a program that a rig has started.
type Process struct {
	*os.Process
	gone chan struct{}
	err  error // set once it is gone
}

// Start runs a program in the rig's folder, and appends its output to a log there. adjust may be nil.
func (r *Rig) Start(log string, adjust func(*exec.Cmd), program string, args ...string) (*Process, error) {
	output, err := os.OpenFile(r.Path(log), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	command := exec.CommandContext(r.Ctx, program, args...)
	command.Dir, command.Stdout, command.Stderr = r.Folder, output, output
	// Ctrl-C reaches the demo alone, which ends the rest. If the demo is killed, the kernel does.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if adjust != nil {
		adjust(command)
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &Process{Process: command.Process, gone: make(chan struct{})}
	r.Go(func() {
		p.err = command.Wait()
		close(p.gone)
	})
	return p, nil
}

// Wait returns once the process is gone.
func (p *Process) Wait() error {
	<-p.gone
	return p.err
}

// End sends a signal, and waits until the process is gone.
func (p *Process) End(signal os.Signal) error {
	_ = p.Signal(signal) // it may be gone already
	return p.Wait()
}

// Kill ends the process as a crash would.
func (p *Process) Kill() { _ = p.End(os.Kill) }

// Run is Start, and waits for the program to succeed.
func (r *Rig) Run(log string, adjust func(*exec.Cmd), program string, args ...string) error {
	p, err := r.Start(log, adjust, program, args...)
	if err != nil {
		return err
	}
	if err := p.Wait(); err != nil {
		said, _ := os.ReadFile(r.Path(log)) // the exit status will do without it
		return fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, bytes.TrimSpace(said[max(len(said)-2000, 0):]))
	}
	return nil
}

// SleepUntil returns an error if the rig ends first.
func (r *Rig) SleepUntil(t time.Time) error {
	select {
	case <-time.After(time.Until(t)):
		return nil
	case <-r.Ctx.Done():
		return context.Cause(r.Ctx)
	}
}

// Await returns once something has come true.
func (r *Rig) Await(what string, holds func() bool) error {
	const patience, every = 4 * time.Minute, 50 * time.Millisecond
	for deadline := time.Now().Add(patience); !holds(); {
		if time.Now().After(deadline) {
			return fmt.Errorf("gave up waiting for %s; the logs are in %s", what, r.Folder)
		}
		if err := r.SleepUntil(time.Now().Add(every)); err != nil {
			return err
		}
	}
	return nil
}

// Render fills in the templates that match a pattern, and writes each under its own name in a subfolder.
func (r *Rig) Render(subfolder string, templates fs.FS, pattern string, values any) error {
	var files []output.File
	for _, each := range template.Must(template.ParseFS(templates, pattern)).Templates() {
		fillIn := func(w io.Writer) error { return each.Option("missingkey=error").Execute(w, values) }
		files = append(files, output.File{Name: each.Name(), Write: fillIn})
	}
	return output.Write(r.Path(subfolder), files...)
}

// ReadJSON reads a file of the rig's folder.
func (r *Rig) ReadJSON(name string, into any) error {
	data, err := os.ReadFile(r.Path(name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
