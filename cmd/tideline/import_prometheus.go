package main

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/dataset/prometheus"
	"github.com/tideline/tideline/internal/job"
)

func importPrometheusCommand() *cobra.Command {
	var options prometheus.Options
	command := &cobra.Command{
		Use:   "prometheus {--url URL --query COLUMN=PROMQL… --from TIME | [COLUMN=]FILE…} --out FILE.parquet",
		Short: "Import from a Prometheus server, or from saved range replies",
		Example: `  tideline import prometheus --url http://localhost:9090 --from 28d --step 5m \
    --query 'load=sum(rate(http_requests_total[$__interval]))' \
    --query 'nodes=sum(up{job="orders"})' --out orders.parquet
  tideline import prometheus load=rate.json nodes=replicas.json --out orders.parquet`,
		Args: cobra.ArbitraryArgs,
	}
	serverFlags(command, &options)
	return writesTable(command, func(ctx context.Context, out io.Writer, paths []string) (dataset.Report, error) {
		return prometheus.Import(ctx, out, paths, options)
	})
}

// serverFlags says how to reach a Prometheus server, and what to ask it.
func serverFlags(command *cobra.Command, options *prometheus.Options) {
	now := time.Now()
	flags := command.Flags()
	flags.StringVar(&options.URL, "url", "", "the server's `URL`, without /api/v1")
	pairsFlag(command, &options.Queries, "query", "a column's query, as `COLUMN=PROMQL`, where $__interval is the step")
	flags.Func("from", "the start: a `TIME` such as 2026-03-01T00:00:00Z, or an age such as 28d",
		timeOrAge(&options.From, now))
	flags.Func("to", "the end: a `TIME` or an age (default now)", timeOrAge(&options.To, now))
	durationFlag(command, &options.Step, "step",
		"the `DURATION` between rows (default 1m from a server, and a file's own points)")
	headerFlag(command, &options.Headers)
	flags.StringVar(&options.TokenFile, "token-file", "", "a `FILE` that holds a bearer token")
	flags.StringVar(&options.Username, "username", "", "the `NAME` for basic authentication")
	flags.StringVar(&options.PasswordFile, "password-file", "", "a `FILE` that holds that user's password")
	flags.StringVar(&options.CAFile, "ca-file", "", "a PEM `FILE` of the authorities to trust")
	flags.StringVar(&options.CertFile, "cert-file", "", "the client's certificate, a PEM `FILE`")
	flags.StringVar(&options.KeyFile, "key-file", "", "that certificate's key, a PEM `FILE`")
	durationFlag(command, &options.Timeout, "timeout", "the longest `DURATION` of one request (default 1m)")
}

// headerFlag leaves the checking to the client, since a flag's own error would repeat a secret value.
func headerFlag(command *cobra.Command, into *[]string) {
	command.Flags().StringArrayVar(into, "header", nil, "send a `HEADER`, as in \"Name: value\"; may be repeated")
}

// timeOrAge parses an age (28d, now-28d or now), seconds since the Unix epoch, or a written time.
func timeOrAge(into *time.Time, now time.Time) func(string) error {
	return func(text string) error {
		age, ageErr := job.ParseDuration(strings.TrimPrefix(strings.TrimPrefix(text, "now"), "-"))
		seconds, secondsErr := strconv.ParseUint(text, 10, 33)
		switch {
		case ageErr == nil || text == "now":
			*into = now.Add(-time.Duration(age))
		case secondsErr == nil && seconds > 1e8:
			*into = time.Unix(int64(seconds), 0)
		case writtenTime(text).valid():
			*into = writtenTime(text).in(nil)
		default:
			return errors.New("want a time such as 2026-03-01T00:00:00Z, or an age such as 28d")
		}
		return nil
	}
}
