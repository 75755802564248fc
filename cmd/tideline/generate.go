package main

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/internal/output"
)

func generateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "generate KIND --out FILE.parquet",
		Short:   "Write a seeded, made-up trace",
		Example: "  tideline generate demand --days 28 --out demand.parquet",
		RunE: func(*cobra.Command, []string) error {
			return fault.Input("say which kind of trace to generate (see tideline generate --help)")
		},
		Args: cobra.NoArgs,
	}
	command.AddCommand(
		serviceCommand("demand", "A service's load, with cycles, bursts and noise, and its cluster's response", 28, 5*time.Minute, dataset.Service.Demand),
		serviceCommand("sweep", "A load test of that cluster at each size", 1, time.Minute, dataset.Service.Sweep),
		tenantsCommand(),
		tableCommand("derp-simple", "The DERP paper's simple scenario", func(seed int64) (*dataset.Metrics, error) { return dataset.DERPSimple(seed), nil }),
		tableCommand("derp-complex", "The DERP paper's complex scenario", func(seed int64) (*dataset.Metrics, error) { return dataset.DERPComplex(seed), nil }),
		tableCommand("derp-log", "The log of a noisy threshold controller on that complex scenario", func(seed int64) (*dataset.Metrics, error) { return dataset.DERPLog(seed), nil }),
	)
	return command
}

func serviceCommand(name, short string, days float64, step time.Duration, generate func(dataset.Service) *dataset.Metrics) *cobra.Command {
	var service dataset.Service
	command := tableCommand(name, short, func(seed int64) (*dataset.Metrics, error) {
		service.Seed, service.Span = seed, time.Duration(days*24*float64(time.Hour))
		if !(days > 0 && days <= 3660) || service.Step < time.Second || service.Span < service.Step || service.Span/service.Step > dataset.MaxSteps {
			return nil, fault.Input("--days (up to 3660) and --step (from 1s) must give 1 to %d rows", dataset.MaxSteps)
		}
		if !(service.Peak >= 1e-6 && service.Peak <= 1e15) {
			return nil, fault.Input("--peak must be from 1e-6 to 1e15")
		}
		return generate(service), nil
	})
	command.Flags().Float64Var(&days, "days", days, "the length of the trace")
	command.Flags().DurationVar(&service.Step, "step", step, "the time between rows")
	command.Flags().Float64Var(&service.Peak, "peak", 12000, "the load on a weekday evening, per second")
	return command
}

func tableCommand(name, short string, generate func(seed int64) (*dataset.Metrics, error)) *cobra.Command {
	var out string
	var seed int64
	command := &cobra.Command{
		Use:     name + " --out FILE.parquet",
		Short:   short,
		Example: "  tideline generate " + name + " --seed 7 --out " + name + ".parquet",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			table, err := generate(seed)
			if err != nil {
				return err
			}
			return output.WriteFile(out, func(w io.Writer) error { return dataset.WriteMetrics(w, table) })
		},
	}
	requiredString(command, &out, "out", "the `FILE` to write")
	command.Flags().Int64Var(&seed, "seed", 1, "the same seed gives the same trace")
	return command
}
