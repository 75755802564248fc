package main

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/dataset/prometheus"
	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/internal/job"
)

func importPrometheusCommand() *cobra.Command {
	now := time.Now()
	server := prometheus.Server{To: now}
	command := &cobra.Command{
		Use:   "prometheus {--url URL --query COLUMN=PROMQL… --from TIME | [COLUMN=]FILE…} --out FILE.parquet",
		Short: "Import from a Prometheus server, or from saved range replies",
		Example: `  tideline import prometheus --url http://localhost:9090 --from 28d --step 5m \
    --query 'load=sum(rate(http_requests_total[$__interval]))' --query 'nodes=count(up{job="orders"})' --out orders.parquet
  tideline import prometheus load=rate.json nodes=replicas.json --out orders.parquet`,
		Args: cobra.ArbitraryArgs,
	}
	flags := command.Flags()
	flags.StringVar(&server.URL, "url", "", "the server's `URL`, without /api/v1")
	pairsFlag(command, &server.Queries, "query", "`COLUMN=PROMQL`, where $__interval is the step; repeat for each column")
	flags.Func("from", "a `TIME` such as 2026-03-01T00:00:00Z, or an age such as 28d", timeOrAge(&server.From, now))
	flags.Func("to", "a `TIME` or an age (default now)", timeOrAge(&server.To, now))
	durationFlag(command, &server.Step, "step", "the `DURATION` between rows (default 1m from a server, and a file's own points)")
	flags.StringVar(&server.TokenFile, "token-file", "", "a `FILE` that holds a bearer token")
	flags.StringVar(&server.CAFile, "ca-file", "", "a PEM `FILE` of the authorities to trust")
	flags.StringVar(&server.CertFile, "cert-file", "", "the client's certificate, a PEM `FILE`")
	flags.StringVar(&server.KeyFile, "key-file", "", "that certificate's key, a PEM `FILE`")
	durationFlag(command, &server.Timeout, "timeout", "the longest `DURATION` of one request (default 1m)")
	return writesTable(command, func(ctx context.Context, out io.Writer, args []string) (dataset.Report, error) {
		live := server.URL != "" || len(server.Queries) > 0 || flags.Changed("from") || flags.Changed("to")
		// Taken for a file, a URL would be printed with its password.
		switch hasURL := slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "://") }); {
		case live && len(args) == 0 && server.URL != "" && flags.Changed("from"):
			return prometheus.Fetch(ctx, out, server)
		case !live && len(args) > 0 && !hasURL:
			return prometheus.Import(ctx, out, args, server.Step)
		}
		return dataset.Report{}, fault.Input("give either saved replies as files, or a server with --url, --query and --from")
	})
}

func timeOrAge(into *time.Time, now time.Time) func(string) error {
	return func(text string) error {
		if age, err := job.ParseDuration(strings.TrimPrefix(strings.TrimPrefix(text, "now"), "-")); err == nil || text == "now" {
			*into = now.Add(-time.Duration(age))
		} else if seconds, err := strconv.ParseUint(text, 10, 33); err == nil && seconds > 1e8 {
			*into = time.Unix(int64(seconds), 0)
		} else if *into = writtenTime(text).in(nil); into.Year() <= 1 {
			return errors.New("want a time such as 2026-03-01T00:00:00Z, or an age such as 28d")
		}
		return nil
	}
}
