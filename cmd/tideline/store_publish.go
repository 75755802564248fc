package main

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/export"
	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/internal/store"
	"github.com/tideline/tideline/runtime/policy"
)

func storePublishCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "publish DIR --store LOCATION",
		Short:   "Put the policy of a train run in service by hand, without the gate",
		Example: "  tideline store publish out/demo --store store --sign-key tideline.key",
		Args:    cobra.ExactArgs(1),
	}
	service := command.Flags().String("service", "", "the service's `NAME` (default: the job's name)")
	keyFile := command.Flags().String("sign-key", "", "sign the policy with the private key in `FILE`")
	return onStore(command, func(ctx context.Context, to *store.Store, args []string) error {
		candidate, file, err := readTrainRun(args[0])
		if err != nil {
			return err
		}
		if command.Flags().Changed("sign-key") {
			key, err := export.LoadPrivateKey(*keyFile)
			if err != nil {
				return err
			}
			if candidate.Files[store.PolicyFile], err = export.Sign(candidate.Files[store.PolicyFile], key); err != nil {
				return err
			}
			file.Signed = true
		}
		name := cmp.Or(*service, file.Provenance.Name)
		shelf, err := to.Service(name)
		if err != nil {
			return err
		}
		if candidate.After, err = shelf.Current(ctx); err != nil && !errors.Is(err, store.ErrEmpty) {
			return err
		}
		// If there is none to read, or it is damaged, any sound policy is better.
		switch current, err := storedPolicy(ctx, shelf, candidate.After.Version); {
		case err != nil:
		case current.Task != file.Task:
			return fault.Input("%q has a %s policy in service, and this one is for %s", name, current.Task, file.Task)
		case current.Signed && !file.Signed:
			command.PrintErrln("warning: the policy in service is signed and this one is not, so a controller with a key will refuse it")
		}
		pointer, err := shelf.Publish(ctx, candidate)
		if errors.Is(err, store.ErrPinned) || errors.Is(err, store.ErrOutOfOrder) {
			return fault.Input("%w", err)
		}
		if err != nil {
			return err
		}
		return printPointer(command, name, candidate.After, pointer)
	})
}

// readTrainRun makes a candidate of what tideline train left in folder. Its data ends where its test window does.
func readTrainRun(folder string) (candidate store.Candidate, file *policy.File, err error) {
	if file, err = policy.Load(filepath.Join(folder, store.PolicyFile)); err != nil {
		return candidate, nil, fault.Input("give the folder that tideline train wrote: %w", err)
	}
	candidate.Files = map[string][]byte{}
	for name, required := range map[string]bool{store.PolicyFile: true, "scorecard.json": true, "report.html": false} {
		data, err := os.ReadFile(filepath.Join(folder, name))
		if err == nil {
			candidate.Files[name] = data
		} else if required || !errors.Is(err, fs.ErrNotExist) {
			return candidate, nil, fault.Input("give the folder that tideline train wrote: %w", err)
		}
	}
	var card struct {
		Test   struct{ To time.Time }
		Policy struct{ Checksum string }
	}
	switch err := json.Unmarshal(candidate.Files["scorecard.json"], &card); {
	case err != nil:
		return candidate, nil, fault.Input("%s: scorecard.json: %w", folder, err)
	case card.Policy.Checksum != file.Checksum && card.Policy.Checksum != unsignedChecksum(file):
		return candidate, nil, fault.Input("%s: scorecard.json is that of another policy", folder)
	case time.Until(card.Test.To) > 24*time.Hour:
		// Every night until then would be out of order.
		return candidate, nil, fault.Input("%s: its data ends in the future, at %s", folder, card.Test.To.Format(time.RFC3339))
	}
	candidate.DataUntil = card.Test.To
	return candidate, file, nil
}

// unsignedChecksum is what a scorecard knows a policy by, if that was signed afterwards.
func unsignedChecksum(file *policy.File) string {
	data, _ := export.Encode(file) // without data, Parse fails
	if unsigned, err := policy.Parse(data); err == nil {
		return unsigned.Checksum
	}
	return file.Checksum
}

func storeKeygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "keygen NAME",
		Short:   "Make a key pair: NAME.key signs policies, and NAME.pub verifies them",
		Example: "  tideline store keygen tideline",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			public, private, err := ed25519.GenerateKey(nil)
			if err != nil {
				return err
			}
			privateDER, _ := x509.MarshalPKCS8PrivateKey(private) // these fail only for other kinds of key
			publicDER, _ := x509.MarshalPKIXPublicKey(public)
			privateFile, publicFile := args[0]+".key", args[0]+".pub"
			if err := createKeyFile(privateFile, 0o600, "PRIVATE KEY", privateDER); err != nil {
				return err
			}
			if err := createKeyFile(publicFile, 0o644, "PUBLIC KEY", publicDER); err != nil {
				return errors.Join(err, os.Remove(privateFile))
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "Keep %s secret, and give %s to the controllers.\n", privateFile, publicFile)
			return err
		},
	}
}

// createKeyFile never replaces a file, as a key that is lost cannot be made again.
func createKeyFile(path string, mode fs.FileMode, kind string, der []byte) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, mode)
	if err != nil {
		return fault.Input("%w", err)
	}
	if err := errors.Join(pem.Encode(file, &pem.Block{Type: kind, Bytes: der}), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
