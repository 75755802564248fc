// Command tideline-controller runs scaling policies against live services. It needs neither libtorch nor cgo.
package main

import (
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/tideline/tideline/internal/cli"
	"github.com/tideline/tideline/internal/controller"
	"github.com/tideline/tideline/internal/controller/config"
)

func main() {
	// Most of the heap is history, which never turns to garbage and costs nothing to scan.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(10)
	}
	var overrides []string
	var check, release bool
	root := &cobra.Command{
		Use:   "tideline-controller CONFIG",
		Short: "Run the store's current scaling policies against live services, and record what it sees",
		Long: "Run the store's current scaling policies against live services, and record what it sees.\n" +
			"It changes nothing until the configuration says mode: act. The log is JSON, on standard error.",
		Example: "  tideline-controller configs/controller.yaml --check\n" +
			"  tideline-controller configs/controller.yaml\n" +
			"  tideline-controller orders.yaml --set mode=act",
		Args:              cobra.ExactArgs(1),
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(command *cobra.Command, args []string) error {
			conf, err := config.Load(args[0], overrides)
			if err != nil {
				return err
			}
			log := slog.New(slog.NewJSONHandler(command.ErrOrStderr(), nil))
			klog.SetSlogLogger(log)
			switch {
			case check:
				return controller.Check(command.Context(), conf, command.OutOrStdout())
			case release:
				return controller.Release(command.Context(), conf, command.OutOrStdout())
			}
			return controller.Run(command.Context(), conf, log)
		},
	}
	root.Flags().StringArrayVar(&overrides, "set", nil, "override a key, as `KEY=VALUE`; may be repeated")
	root.Flags().BoolVar(&check, "check", false,
		"read the policy, the monitor and the target once, print what they give, and change nothing")
	root.Flags().BoolVar(&release, "release", false,
		"give each service's HPA its own settings back, and exit; stop the controller first")
	root.MarkFlagsMutuallyExclusive("check", "release")
	cli.Main(root, func(*cobra.Command) bool { return true })
}
