package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/source/secret"
)

// maxPrintedBytes is enough for the status of a ring of thousands.
const maxPrintedBytes = 4 << 20

// runner runs the operator's programs, without a shell.
type runner struct {
	folder  string
	secrets secret.List
}

func newRunner(folder string) (*runner, error) {
	folder, err := filepath.Abs(folder)
	return &runner{folder, secret.InEnvironment()}, err
}

// prepare checks that the program of a key can be run, and learns its secrets. No words are no program.
func (r *runner) prepare(key string, words []string) ([]string, error) {
	if len(words) == 0 {
		return nil, nil
	}
	words = slices.Clone(words)
	if strings.Contains(words[0], "/") && !filepath.IsAbs(words[0]) {
		words[0] = filepath.Join(r.folder, words[0])
	}
	if _, err := exec.LookPath(words[0]); err != nil {
		// What follows a space was meant as arguments.
		program, _, _ := strings.Cut(words[0], " ")
		return nil, fault.Input("%s: %q cannot be run; "+
			"give a list of the program and each argument, since no shell reads it", key, program)
	}
	r.secrets = append(r.secrets, secret.InArguments(words[1:]...)...)
	return words, nil
}

// fill replaces placeholders in a program's arguments. Each is followed by its value.
func fill(words []string, pairs ...string) []string {
	filled, replacer := slices.Clone(words), strings.NewReplacer(pairs...)
	for i := 1; i < len(filled); i++ {
		filled[i] = replacer.Replace(filled[i])
	}
	return filled
}

// run gives the program files and not pipes. It then survives the controller's death, where a broken pipe would
// stop it half way, and may leave behind the nodes that it starts.
func (r *runner) run(ctx context.Context, words []string, input []byte, environment []string) ([]byte, error) {
	var files [3]*os.File
	for i := range files {
		file, err := os.CreateTemp("", "tideline-command")
		if err != nil {
			return nil, err
		}
		defer file.Close()
		files[i], _ = file, os.Remove(file.Name())
	}
	if _, err := files[0].WriteAt(input, 0); err != nil {
		return nil, err
	}
	process := exec.CommandContext(ctx, words[0], words[1:]...)
	process.Dir = r.folder
	process.Env = append(process.Environ(), environment...)
	process.Stdin, process.Stdout, process.Stderr = files[0], files[1], files[2]
	// In a group of its own, the time limit reaches its children, and a Ctrl-C for the controller does not reach it.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
	err := process.Run()
	if err == nil {
		return io.ReadAll(io.NewSectionReader(files[1], 0, maxPrintedBytes))
	}
	if ctx.Err() != nil {
		err = errors.New("killed at its time limit")
	}
	// Some programs, nodetool among them, complain on standard output.
	said := cmp.Or(r.lastWords(files[2]), r.lastWords(files[1]))
	return nil, fmt.Errorf("%s: %w%s", filepath.Base(words[0]), err, said)
}

func (r *runner) lastWords(file *os.File) string {
	const shown = 400
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return ""
	}
	// More is read than shown, since half of a secret could not be found. What a failed read gave is enough.
	tail, _ := io.ReadAll(io.NewSectionReader(file, max(info.Size()-maxStatusBytes, 0), maxStatusBytes))
	text := strings.TrimSpace(r.secrets.Hide(string(tail)))
	return ": " + text[max(len(text)-shown, 0):]
}
