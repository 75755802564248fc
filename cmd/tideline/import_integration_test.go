//go:build integration

package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestIntegrationTablesOpenInPeers(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Files:               []string{"testdata/peers/types.txtar"},
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TIDELINE_PEERS", os.Getenv("TIDELINE_PEERS"))
			return nil
		},
	})
}
