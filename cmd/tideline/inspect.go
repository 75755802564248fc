package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/internal/inspect"
)

func inspectCommand() *cobra.Command {
	var timeColumn string
	command := &cobra.Command{
		Use:     "inspect FILE",
		Short:   "Show what a table (a Parquet file, glob or folder) or a policy holds",
		Example: "  tideline inspect datasets/demo-demand.parquet\n  tideline inspect out/demo/policy.safetensors",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			text, err := inspect.Describe(args[0], timeColumn)
			if err != nil {
				return err
			}
			_, err = fmt.Fprint(command.OutOrStdout(), text)
			return err
		},
	}
	command.Flags().StringVar(&timeColumn, "time", "", "the `COLUMN` that holds a table's time, if it is not called time")
	return command
}
