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

	"github.com/tideline/tideline/internal/build"
	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/train"
)

const (
	exitFailed   = 1
	exitBadInput = 2
	exitHeld     = 3
)

func main() {
	// An error before any command runs is one of usage.
	running := false
	root := &cobra.Command{
		Use:           "tideline",
		Short:         "Learn an elasticity policy from recorded traces, and prove it against today's rules",
		Version:       build.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := command.ValidateRequiredFlags()
			running = err == nil
			return err
		},
	}
	root.AddCommand(
		importCommand(),
		joinCommand(),
		initCommand(),
		trainCommand(),
		evaluateCommand(),
		sweepCommand(),
		nightlyCommand(),
		storeCommand(),
		exportCommand(),
		placeCommand(),
		inspectCommand(),
		generateCommand(),
		reproduceCommand(),
	)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets training save its state; a second one ends the program at once.
	context.AfterFunc(ctx, stop)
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

// requiredString adds a flag that must be given.
func requiredString(command *cobra.Command, into *string, name, usage string) {
	command.Flags().StringVar(into, name, "", usage+" (required)")
	_ = command.MarkFlagRequired(name) // the flag exists
}
