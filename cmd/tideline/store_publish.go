package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/export"
	"github.com/tideline/tideline/internal/store"
	"github.com/tideline/tideline/internal/store/byhand"
)

func storePublishCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "publish DIR --store LOCATION",
		Short:   "Put the policy of a train run in service by hand, without the gate",
		Example: "  tideline store publish out/demo --store store --sign-key tideline.key",
		Args:    cobra.ExactArgs(1),
	}
	service := command.Flags().String("service", "", "the service's `NAME` (default: the job's name)")
	keyFile := command.Flags().String("sign-key", "", "sign the policy with the Ed25519 key in `FILE`")
	return onStore(command, func(ctx context.Context, to *store.Store, args []string) error {
		run, err := byhand.Read(args[0])
		if err != nil {
			return err
		}
		if command.Flags().Changed("sign-key") {
			key, err := export.LoadPrivateKey(*keyFile)
			if err != nil {
				return err
			}
			if err := run.Sign(key); err != nil {
				return err
			}
		}
		name := cmp.Or(*service, run.Policy.Provenance.Name)
		shelf, err := to.Service(name)
		if err != nil {
			return err
		}
		before, now, err := run.Publish(ctx, shelf)
		if err != nil {
			return err
		}
		return printPointer(command, store.Contents{Service: name, Shelf: shelf, Pointer: before}, now)
	})
}

func storeKeygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "keygen NAME",
		Short:   "Make a key pair: NAME.key signs policies, and NAME.pub verifies them",
		Example: "  tideline store keygen tideline",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			privateFile, publicFile := args[0]+".key", args[0]+".pub"
			if err := store.CreateKeys(privateFile, publicFile); err != nil {
				return err
			}
			_, err := fmt.Fprintf(command.OutOrStdout(), "Keep %s secret, and give %s to the controllers.\n", privateFile, publicFile)
			return err
		},
	}
}
