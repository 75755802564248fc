// Package kube connects to Kubernetes, holds a Lease there, and watches its workloads.
//
// It uses only client-go's dynamic client. The typed ones, and the leader election built on them,
// register every API group at start, which would take much of the controller's memory.
package kube

import (
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tideline/tideline/internal/cli/build"
	"github.com/tideline/tideline/internal/cli/fault"
)

// Connect uses a kubeconfig file or, without one, the pod's service account. It never looks for
// a default file, which would point at whatever cluster its owner last used.
func Connect(kubeconfig string) (dynamic.Interface, error) {
	config, err := load(kubeconfig)
	if err != nil {
		return nil, err
	}
	// A step of one second reads two objects up to twice.
	config.UserAgent, config.QPS, config.Burst = "tideline-controller/"+build.Version, 20, 40
	return dynamic.NewForConfig(config)
}

func load(kubeconfig string) (config *rest.Config, err error) {
	if kubeconfig == "" {
		config, err = rest.InClusterConfig()
		if err != nil {
			return nil, fault.Input("this is not a pod with a service account, so give the key kubeconfig: %w", err)
		}
		return config, nil
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err == nil {
		config, err = clientcmd.NewDefaultClientConfig(*file, &clientcmd.ConfigOverrides{}).ClientConfig()
	}
	if err != nil {
		return nil, fault.Input("the kubeconfig %s: %w", kubeconfig, err)
	}
	return config, nil
}
