package main

import (
	"context"
	"crypto/ed25519"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/internal/store"
	"github.com/tideline/tideline/runtime/policy"
)

func storeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "store",
		Short:   "List, compare, roll back, pin and prune published policies",
		Long:    "List, compare, roll back, pin and prune published policies.\nA VERSION may be shortened to any start of its name that is unique, such as its day.",
		Example: "  tideline store list --store /var/lib/tideline/store\n  tideline store rollback orders --store s3://policies/prod",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(
		storeListCommand(), storeCompareCommand(), storeGetCommand(),
		storeRollbackCommand(), storePinCommand(), storeUnpinCommand(), storePruneCommand(),
		storePublishCommand(), storeKeygenCommand(),
	)
	return command
}

// onStore gives a command the flag --store, and runs it on that store.
func onStore(command *cobra.Command, run func(ctx context.Context, from *store.Store, args []string) error) *cobra.Command {
	var location string
	requiredString(command, &location, "store", "the store's `LOCATION`: a folder, s3://BUCKET/PREFIX, or https:// to read")
	command.RunE = func(command *cobra.Command, args []string) error {
		from, err := store.Open(command.Context(), location)
		if err != nil {
			return err
		}
		return run(command.Context(), from, args)
	}
	return command
}

// onService is onStore for a command whose arguments are a service and any of its versions.
func onService(command *cobra.Command, run func(ctx context.Context, service store.Contents, named []store.Version) error) *cobra.Command {
	return onStore(command, func(ctx context.Context, from *store.Store, args []string) error {
		service, err := from.Contents(ctx, args[0])
		if err != nil {
			return err
		}
		named := make([]store.Version, len(args)-1)
		for i, name := range args[1:] {
			if named[i], err = service.Find(strings.TrimSpace(name)); err != nil {
				return err
			}
		}
		return run(ctx, service, named)
	})
}

// servicesOr returns the services named, or else all of the store's.
func servicesOr(ctx context.Context, from *store.Store, named []string) ([]string, error) {
	if len(named) > 0 {
		return named, nil
	}
	all, err := from.Services(ctx)
	if err == nil && len(all) == 0 {
		err = fault.Input("%w in %s", store.ErrEmpty, from)
	}
	return all, err
}

// publicKeyFlag adds --public-key, and returns what reads the keys. Without the flag there are none.
func publicKeyFlag(command *cobra.Command) func() ([]ed25519.PublicKey, error) {
	path := command.Flags().String("public-key", "", "accept only a policy signed by a key in `FILE`")
	return func() ([]ed25519.PublicKey, error) {
		if !command.Flags().Changed("public-key") {
			return nil, nil
		}
		text, err := os.ReadFile(*path)
		if err != nil {
			return nil, fault.Input("the public key: %w", err)
		}
		keys, err := policy.ParsePublicKeys(text)
		if err != nil {
			return nil, fault.Input("%s: %w", *path, err)
		}
		return keys, nil
	}
}
