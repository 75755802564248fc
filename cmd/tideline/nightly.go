package main

import (
	"context"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/train"
)

func nightlyCommand() *cobra.Command {
	var night train.NightlyOptions
	var now writtenTime
	var command *cobra.Command
	command, options := jobCommand(func(ctx context.Context, options train.Options) (*train.Result, error) {
		night.Options, night.Now = options, now.in(nil)
		if night.Shards > 1 && !command.Flags().Changed("shard") {
			index, err := strconv.Atoi(os.Getenv("JOB_COMPLETION_INDEX"))
			if err != nil {
				return nil, fault.Input("--shards needs --shard, or the JOB_COMPLETION_INDEX that an Indexed Job sets")
			}
			night.Shard = index
		}
		return train.Nightly(ctx, night)
	})
	command.Use = "nightly JOB|FLEET --store LOCATION --out DIR"
	command.Short = "Train on the newest rows, and publish what passes the gate"
	command.Long = command.Short + ".\n\n" +
		"Exit status: 0 published, 1 failed, 2 bad usage or input, 3 held back by the gate."
	command.Example = "  tideline nightly configs/demo.yaml --store out/store --out out/night --now 2026-02-02"
	requiredString(command, &night.Store, "store", "the store's `LOCATION`: a folder, or s3://BUCKET/PREFIX")
	flags := command.Flags()
	flags.StringVar(&night.SignKey, "sign-key", "", "sign policies with the Ed25519 key in `FILE`")
	unsignedFlag(command, &night.Unsigned)
	flags.StringVar(&night.Textfile, "textfile", "",
		"write Prometheus metrics to `FILE` (default: tideline.prom in --out)")
	timeFlag(command, &now, "now", "run as if at `TIME`, to replay a past night")
	flags.IntVar(&night.Shards, "shards", 1, "split a fleet among `N` runs")
	flags.IntVar(&night.Shard, "shard", 0, "be run number `I` of those, from 0 (default: $JOB_COMPLETION_INDEX)")
	deviceFlag(command, &options.Device)
	return command
}
