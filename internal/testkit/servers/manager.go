package servers

import "strings"

// StartControllers runs kube-controller-manager with just the named controllers, such as job. It listens on no port.
func (k *Kube) StartControllers(names ...string) {
	Start(k.tb, "kube-controller-manager", "--kubeconfig", k.Kubeconfig, "--controllers", strings.Join(names, ","),
		"--secure-port=0", "--bind-address=127.0.0.1", "--leader-elect=false")
}
