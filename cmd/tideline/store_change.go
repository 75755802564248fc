package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/store"
)

func storeRollbackCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rollback SERVICE [VERSION] --store LOCATION",
		Short: "Put an earlier version back in service, and keep it there",
		Long: "Put an earlier version back in service: " +
			"by default the nearest one that is whole and was not rolled back itself.\n" +
			"It is pinned, so nothing is published until tideline store unpin.",
		Example: `  tideline store rollback orders --store store --reason "shrinks too early"
  tideline store rollback orders 20260301 --store store`,
	}
	note := noteFlags(command)
	noPin := command.Flags().Bool("no-pin", false, "let the next night replace it")
	rollback := func(ctx context.Context, service *store.Service, version string) (store.Pointer, error) {
		pointer, damaged, err := service.Rollback(ctx, version, !*noPin, *note)
		for _, cause := range damaged {
			command.PrintErrln("warning: passed over a version:", cause)
		}
		return pointer, err
	}
	return moveCommand(command, rollback)
}

func storePinCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "pin SERVICE [VERSION] --store LOCATION",
		Short:   "Hold a version in service, by default the current one, and publish nothing until unpin",
		Example: "  tideline store pin orders --store store",
	}
	note := noteFlags(command)
	return moveCommand(command, func(ctx context.Context, s *store.Service, version string) (store.Pointer, error) {
		return s.Pin(ctx, version, *note)
	})
}

// noteFlags are for what the store records of a change.
func noteFlags(command *cobra.Command) *store.Note {
	note := &store.Note{By: whoIsRunning()}
	command.Flags().Func("by", "the `NAME` to record (default USER@HOST)", func(name string) error {
		note.By = name
		return nil
	})
	command.Flags().StringVar(&note.Reason, "reason", "", "the `TEXT` to record of why")
	return note
}

func whoIsRunning() string {
	name := fmt.Sprint("user ", os.Getuid())
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname() // it is only for people to read
	return cmp.Or(os.Getenv("SUDO_USER"), name) + "@" + host
}

// moveAction puts a version in service. The version is "" if none was named.
type moveAction func(ctx context.Context, service *store.Service, version string) (store.Pointer, error)

// moveCommand completes rollback and pin.
func moveCommand(command *cobra.Command, move moveAction) *cobra.Command {
	command.Args = cobra.RangeArgs(1, 2)
	var unsigned bool
	unsignedFlag(command, &unsigned)
	return onTrustedService(command, func(ctx context.Context, contents store.Contents, named []store.Version) error {
		if unsigned {
			contents.Service = contents.Service.AllowingUnsigned()
		}
		version := ""
		if len(named) > 0 {
			version = named[0].Name
		}
		pointer, err := move(ctx, contents.Service, version)
		if err != nil {
			return err
		}
		return printPointer(command, contents.Service.Name(), contents.Pointer, pointer)
	})
}

func storeUnpinCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "unpin SERVICE --store LOCATION",
		Short:   "Let the nightly job publish again",
		Example: "  tideline store unpin orders --store store",
		Args:    cobra.ExactArgs(1),
	}
	note := noteFlags(command)
	return onService(command, func(ctx context.Context, contents store.Contents, _ []store.Version) error {
		pointer, err := contents.Service.Unpin(ctx, *note)
		if err != nil {
			return err
		}
		return printPointer(command, contents.Service.Name(), contents.Pointer, pointer)
	})
}

// printPointer says how a service stands after a change to it.
func printPointer(command *cobra.Command, service string, before, now store.Pointer) error {
	text := fmt.Sprintf("%q has %s in service", service, now.Version)
	if before.Version != "" && before.Version != now.Version {
		text += ", in place of " + before.Version
	}
	next := "It is not pinned, so the next night may replace it."
	if now.Pinned {
		next = "It is pinned: nothing is published until tideline store unpin."
	}
	_, err := fmt.Fprintf(command.OutOrStdout(), "%s.\n%s\n", text, next)
	return err
}

func storePruneCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "prune [SERVICE…] --store LOCATION",
		Short:   "Delete old versions, but never the one in service or the one to roll back to",
		Example: "  tideline store prune --store store --keep 14 --dry-run",
	}
	keep := command.Flags().Int("keep", 30, "keep each service's newest `N` versions")
	dryRun := command.Flags().Bool("dry-run", false, "only say what would go")
	return onStore(command, func(ctx context.Context, from *store.Store, args []string) error {
		if *keep < 1 {
			return fault.Input("--keep must be at least 1")
		}
		names, err := servicesOr(ctx, from, args)
		if err != nil {
			return err
		}
		verb, count := "deleted", 0
		if *dryRun {
			verb = "would delete"
		}
		var failures []error
		for _, name := range names {
			var gone []string
			contents, err := from.Contents(ctx, name)
			if err == nil {
				gone, err = contents.Service.Prune(ctx, *keep, *dryRun)
			}
			for _, version := range gone {
				fmt.Fprintf(command.OutOrStdout(), "%s %s of %q\n", verb, version, name)
			}
			count += len(gone)
			failures = append(failures, err)
		}
		err = errors.Join(failures...)
		if err == nil && count == 0 {
			command.PrintErrln("nothing to delete")
		}
		return err
	})
}
