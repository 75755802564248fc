//go:build integration

package servers

import (
	"strings"
	"testing"

	"github.com/tideline/tideline/internal/testkit"
)

func TestIntegrationKubeAppliesStrictly(t *testing.T) {
	kube := StartKube(t)
	const account = "# a comment\n---\napiVersion: v1\nkind: ServiceAccount\nmetadata: {name: robot}\n"
	testkit.Check(kube.ApplyText(account))
	if config, _ := kube.Account("default", "robot"); config.BearerToken == "" {
		t.Error("the account has no token")
	}
	if err := kube.ApplyText(account + "misspelt: true\n"); err == nil || !strings.Contains(err.Error(), "misspelt") {
		t.Errorf("an unknown field gave %v", err)
	}
}
