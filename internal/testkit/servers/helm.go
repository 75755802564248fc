package servers

import (
	"os/exec"

	"github.com/tideline/tideline/internal/testkit"
)

// InstallChart installs or upgrades the shipped chart as the release tideline, with values in YAML.
func (k *Kube) InstallChart(namespace, values string) {
	k.tb.Helper()
	k.helm(namespace, values, "upgrade", "--install")
}

// RenderChart returns the chart's objects, for those whose kinds the server lacks.
func (k *Kube) RenderChart(namespace, values string) string {
	k.tb.Helper()
	return k.helm(namespace, values, "template", "--kube-version", "1.34.0")
}

func (k *Kube) helm(namespace, values string, words ...string) string {
	k.tb.Helper()
	command := exec.Command("helm", append(words, "tideline", testkit.Repository("configs", "helm", "tideline"),
		"--kubeconfig", k.Kubeconfig, "--namespace", namespace,
		"--values", testkit.WriteFile(k.tb, "values.yaml", []byte(values)))...)
	command.Env = append(command.Environ(), "HOME="+k.tb.TempDir())
	output, err := command.CombinedOutput()
	if err != nil {
		k.tb.Fatalf("helm: %v\n%s", err, output)
	}
	return string(output)
}
