package main

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/internal/output"
)

func tenantsCommand() *cobra.Command {
	var cloud dataset.Cloud
	var out string
	var days float64
	command := &cobra.Command{
		Use:     "tenants --out FILE.parquet",
		Short:   "A cloud's tenants, which arrive, grow, shrink and leave",
		Example: "  tideline generate tenants --days 7 --cores 20000 --out tenants.parquet",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			// A core gives about four VMs a day, so this keeps a table within what a job reads.
			const maxCoreDays = 2e6
			if !(days >= 0.1 && days <= 3660 && cloud.Cores >= 16 && days*cloud.Cores <= maxCoreDays) {
				return fault.Input("--days (0.1 to 3660) times --cores (from 16) may be up to %.0f", maxCoreDays)
			}
			cloud.Span = time.Duration(days * 24 * float64(time.Hour))
			return output.WriteFile(out, func(w io.Writer) error { return dataset.WriteTenants(w, cloud.Tenants()) })
		},
	}
	requiredString(command, &out, "out", "the `FILE` to write")
	command.Flags().Int64Var(&cloud.Seed, "seed", 1, "the same seed gives the same trace")
	command.Flags().Float64Var(&days, "days", 4, "the length of the trace")
	command.Flags().Float64Var(&cloud.Cores, "cores", 5500, "the cores in use, on average")
	return command
}
