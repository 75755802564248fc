// Command tideline learns elasticity policies from recorded traces.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/internal/build"
	"github.com/tideline/tideline/internal/fault"
)

const (
	exitFailed   = 1
	exitBadInput = 2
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
		trainCommand(),
		evaluateCommand(),
		sweepCommand(),
		placeCommand(),
		inspectCommand(),
		generateCommand(),
	)
	command, err := root.ExecuteC()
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
	fmt.Fprintln(os.Stderr, "tideline:", message)
	os.Exit(status)
}

// requiredString adds a flag that must be given.
func requiredString(command *cobra.Command, into *string, name, usage string) {
	command.Flags().StringVar(into, name, "", usage+" (required)")
	_ = command.MarkFlagRequired(name) // the flag exists
}
