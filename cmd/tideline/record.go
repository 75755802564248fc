package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/loadtest"
)

func recordCommand() *cobra.Command {
	var options loadtest.Options
	command := &cobra.Command{
		Use:   "record FILE --out DIR",
		Short: "Load-test a staging cluster at several sizes, and measure its resizes",
		Long: "Load-test a staging cluster at several sizes, and measure its resizes.\n" +
			"It resizes the cluster and overloads it, so never point it at production.",
		Example: "  tideline record record-cassandra.yaml --out sweep",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			options.Path, options.Log = arguments[0], progress.New(command.ErrOrStderr())
			summary, err := loadtest.Run(command.Context(), options)
			if errors.Is(err, context.Canceled) {
				return errors.New("interrupted, perhaps during a resize; to go on from here, run the same command")
			}
			if err != nil {
				return err
			}
			_, err = fmt.Fprint(command.OutOrStdout(), summary)
			return err
		},
	}
	requiredString(command, &options.Out, "out", "the `DIR` for the recordings, and for the progress to go on from")
	command.Flags().StringArrayVar(&options.Set, "set", nil,
		"override a key of the file, as `KEY=VALUE`; may be repeated")
	return command
}
