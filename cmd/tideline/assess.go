package main

import (
	"context"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/dataset/kubernetes"
	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/train"
)

func assessCommand() *cobra.Command {
	var options train.Options
	var server kubernetes.Options
	command := &cobra.Command{
		Use:   "assess {TABLE | --url URL} --out DIR",
		Short: "Say what each service would have saved, against what it really ran",
		Example: `  tideline assess --url http://localhost:9090 --out out/fleet
  tideline assess fleet.parquet --out out/fleet --set objective.latency_p99_ms=150 --set prices.node_hour=0.04`,
		Args: cobra.MaximumNArgs(1),
	}
	kubernetesFlags(command, &server)
	var serverOnly []*pflag.Flag
	command.Flags().VisitAll(func(flag *pflag.Flag) { serverOnly = append(serverOnly, flag) })
	runFlags(command, &options)
	trainingFlags(command, &options)

	command.RunE = func(command *cobra.Command, args []string) error {
		options.Log = command.ErrOrStderr()
		server.Log = options.Log
		forServer := slices.ContainsFunc(serverOnly, func(flag *pflag.Flag) bool { return flag.Changed })
		var path string
		switch {
		case len(args) == 1 && !forServer:
			path = args[0]
		case len(args) == 0 && server.URL != "":
			path, options.Server = filepath.Join(options.Out, "fleet.parquet"), server.Options
			if err := saveWorkloads(command, path, server, options.Resume); err != nil {
				return err
			}
		default:
			return fault.Input("give either a table, or --url with the flags that go with it")
		}
		result, err := train.Assess(command.Context(), path, options)
		return printSummary(command, result, err)
	}
	return command
}

// saveWorkloads imports a server's workloads. A run that resumes keeps the table that it began with.
func saveWorkloads(command *cobra.Command, path string, server kubernetes.Options, resume bool) error {
	if resume && output.Table.IsAt(path) {
		return nil
	}
	write := func(ctx context.Context, out io.Writer, _ []string) (dataset.Report, error) {
		return kubernetes.Import(ctx, out, server)
	}
	return saveTable(command, path, nil, write, server.Log)
}
