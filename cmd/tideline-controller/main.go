// Command tideline-controller runs a scaling policy against a live service. It needs neither libtorch nor cgo.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/tideline/tideline/internal/build"
	"github.com/tideline/tideline/internal/controller"
	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/fault"
)

const (
	exitFailed   = 1
	exitBadInput = 2
)

func main() {
	// Most of the heap is history, which never turns to garbage and costs nothing to scan.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(20)
	}
	var overrides []string
	// An error before the command runs is one of usage.
	check, running := false, false
	root := &cobra.Command{
		Use:   "tideline-controller CONFIG",
		Short: "Run the store's current scaling policy against a live service, and record what it sees",
		Long: "Run the store's current scaling policy against a live service, and record what it sees.\n" +
			"It changes nothing until the configuration says mode: act. The log is JSON, on standard error.",
		Example: "  tideline-controller configs/controller.yaml --check\n" +
			"  tideline-controller configs/controller.yaml\n" +
			"  tideline-controller configs/controller.yaml --set mode=act",
		Version:           build.Version,
		Args:              cobra.ExactArgs(1),
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(command *cobra.Command, args []string) error {
			running = true
			conf, err := config.Load(args[0], overrides)
			if err != nil {
				return err
			}
			log := slog.New(slog.NewJSONHandler(command.ErrOrStderr(), nil))
			klog.SetSlogLogger(log)
			if check {
				return controller.Check(command.Context(), conf, command.OutOrStdout())
			}
			return controller.Run(command.Context(), conf, log)
		},
	}
	root.Flags().StringArrayVar(&overrides, "set", nil, "override a key, as KEY=VALUE")
	root.Flags().BoolVar(&check, "check", false, "read the policy, the monitor and the target once, print what they give, and change nothing")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets the controller flush its recordings; a second one ends it at once.
	context.AfterFunc(ctx, stop)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return
	}
	message, status := strings.Join(strings.Fields(err.Error()), " "), exitFailed
	if !running {
		message += " (see tideline-controller --help)"
	}
	if !running || fault.IsInput(err) {
		status = exitBadInput
	}
	fmt.Fprintln(os.Stderr, "tideline-controller:", message)
	os.Exit(status)
}
