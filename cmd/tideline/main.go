// Command tideline learns elasticity policies from recorded traces.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/train"
)

const (
	exitFailed   = 1
	exitBadInput = 2
	exitHeld     = 3
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets a command save its state; a second one ends the program at once.
	context.AfterFunc(ctx, stop)
	// An error before any command runs is one of usage.
	root, running := rootCommand(), false
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		if !savesOnSignal(command) {
			stop()
		}
		err := command.ValidateRequiredFlags()
		running = err == nil
		return err
	}
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return
	}
	message, status := strings.Join(strings.Fields(err.Error()), " "), exitFailed
	if !running {
		message += fmt.Sprintf(" (see %s --help)", command.CommandPath())
	}
	if !running || fault.IsInput(err) {
		status = exitBadInput
	}
	if errors.Is(err, train.ErrHeld) {
		status = exitHeld
	}
	fmt.Fprintln(os.Stderr, "tideline:", message)
	os.Exit(status)
}
