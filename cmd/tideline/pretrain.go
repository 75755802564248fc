package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/train"
)

func pretrainCommand() *cobra.Command {
	var options train.PretrainOptions
	command := &cobra.Command{
		Use:     "pretrain TABLE --out DIR",
		Short:   "Make the forecaster's weights anew, from a table of many services' load",
		Example: "  tideline pretrain pool.parquet --out out/forecaster",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			options.Pool = arguments[0]
			options.Log = command.ErrOrStderr()
			result, err := train.Pretrain(command.Context(), options)
			if err != nil {
				return advise(err, false)
			}
			_, err = fmt.Fprint(command.OutOrStdout(), result.Summary)
			return err
		},
	}
	requiredString(command, &options.Out, "out", "the `DIR` for forecaster.safetensors")
	command.Flags().IntVar(&options.Updates, "updates", 0, "make `N` updates (default: as for the weights built in)")
	deviceFlag(command, &options.Device)
	return command
}
