package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/internal/store/checkpoint"
	"github.com/tideline/tideline/train"
)

func trainCommand() *cobra.Command {
	command, options := jobCommand(train.Run)
	command.Use = "train JOB --out DIR"
	command.Short = "Learn a policy, and score it on held-out rows"
	command.Example = "  tideline train configs/demo.yaml --out out/demo --set cluster.max_nodes=20"
	trainingFlags(command, options)
	return command
}

func evaluateCommand() *cobra.Command {
	var path string
	command, _ := jobCommand(func(ctx context.Context, options train.Options) (*train.Result, error) {
		return train.Evaluate(ctx, path, options)
	})
	command.Use = "evaluate JOB --policy FILE --out DIR"
	command.Short = "Score a policy file on a job's held-out rows"
	command.Example = "  tideline evaluate configs/demo.yaml --policy out/demo/policy.safetensors --out out/check"
	requiredString(command, &path, "policy", "the policy `FILE`")
	return command
}

func sweepCommand() *cobra.Command {
	var factors []float64
	command, options := jobCommand(func(ctx context.Context, options train.Options) (*train.Result, error) {
		return train.Sweep(ctx, factors, options)
	})
	command.Use = "sweep JOB --out DIR"
	command.Short = "Learn a policy at each of several prices, and show node-hours against violations"
	command.Example = "  tideline sweep configs/demo.yaml --out out/sweep --set objective.unserved_share=0.005"
	command.Flags().Float64SliceVar(&factors, "prices", []float64{0.25, 0.5, 1, 2, 4, 16},
		"`MULTIPLES` of the job's price of a violation")
	command.Flags().Lookup("prices").DefValue = "0.25,0.5,1,2,4,16"
	trainingFlags(command, options)
	return command
}

// jobCommand returns a command that runs a job and prints its summary.
func jobCommand(run func(context.Context, train.Options) (*train.Result, error)) (*cobra.Command, *train.Options) {
	options := new(train.Options)
	command := &cobra.Command{
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options.Job, options.Log = args[0], command.ErrOrStderr()
			result, err := run(command.Context(), *options)
			return printSummary(command, result, err)
		},
	}
	runFlags(command, options)
	return command, options
}

// printSummary prints a run's summary, which a fleet has even if some of its services failed.
func printSummary(command *cobra.Command, result *train.Result, err error) error {
	var unwritten error
	if result != nil {
		_, unwritten = fmt.Fprint(command.OutOrStdout(), result.Summary)
	}
	return advise(cmp.Or(err, unwritten), command.Flags().Lookup("resume") != nil)
}

func runFlags(command *cobra.Command, options *train.Options) {
	requiredString(command, &options.Out, "out", "the `DIR` for the results")
	command.Flags().StringArrayVar(&options.Set, "set", nil,
		"override a key of the job, as `KEY=VALUE`; may be repeated")
	threadsFlag(command, &options.Threads)
}

func deviceFlag(command *cobra.Command, device *string) {
	command.Flags().StringVar(device, "device", "auto", "the `DEVICE` to train on: auto, cpu or cuda")
}

func trainingFlags(command *cobra.Command, options *train.Options) {
	deviceFlag(command, &options.Device)
	command.Flags().BoolVar(&options.Resume, "resume", false,
		"go on from the checkpoint that an unfinished run left in --out, if any")
}

// advise adds to an error what the user can do about it.
func advise(err error, resumable bool) error {
	switch {
	case errors.Is(err, checkpoint.ErrRefused):
		return fmt.Errorf("%w; leave out --resume to start afresh", err)
	case errors.Is(err, context.Canceled) && resumable:
		return errors.New("interrupted; to go on from here, run the same command with --resume")
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted")
	}
	return err
}
