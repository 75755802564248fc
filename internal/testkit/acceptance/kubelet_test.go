//go:build integration

package acceptance

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/servers"
)

const (
	core  = "/api/v1/namespaces/default/"
	batch = "/apis/batch/v1/namespaces/default/"
)

// kubelet stands in for a node. It runs a pod's own command as a process, with each mount's path moved below root.
type kubelet struct {
	t    *testing.T
	kube *servers.Kube
	root string
}

func get[T any](kube *servers.Kube, path string) (object T) {
	testkit.Check(kube.Do(http.MethodGet, path, "", &object))
	return object
}

func (k kubelet) pods(job string) []corev1.Pod {
	return get[corev1.PodList](k.kube, core+"pods?labelSelector="+batchv1.JobNameLabel+"="+job).Items
}

func shard(pod corev1.Pod) string { return pod.Annotations[batchv1.JobCompletionIndexAnnotation] }

// command makes the pod's volumes, and returns its container's process.
func (k kubelet) command(pod corev1.Pod) *exec.Cmd {
	container := pod.Spec.Containers[0]
	var moves []string
	for _, mount := range container.VolumeMounts {
		testkit.Check(os.MkdirAll(k.root+mount.MountPath, 0o777))
		moves = append(moves, mount.MountPath+"/", k.root+mount.MountPath+"/")
	}
	move := strings.NewReplacer(moves...).Replace
	environment := []string{"HOME=/nonexistent", "AWS_EC2_METADATA_DISABLED=true"}
	for i, volume := range pod.Spec.Volumes {
		path := k.root + container.VolumeMounts[i].MountPath
		switch {
		case volume.Name != container.VolumeMounts[i].Name:
			k.t.Fatal("volumes and their mounts are not in one order")
		case volume.PersistentVolumeClaim != nil:
			get[corev1.PersistentVolumeClaim](k.kube,
				core+"persistentvolumeclaims/"+volume.PersistentVolumeClaim.ClaimName)
		case volume.EmptyDir != nil && container.VolumeMounts[i].MountPath == "/tmp":
			environment = append(environment, "TMPDIR="+path)
		case volume.ConfigMap != nil:
			for name, text := range get[corev1.ConfigMap](k.kube, core+"configmaps/"+volume.ConfigMap.Name).Data {
				testkit.Check(os.WriteFile(filepath.Join(path, name), []byte(move(text)), 0o644))
			}
		case volume.Secret != nil:
			for name, data := range get[corev1.Secret](k.kube, core+"secrets/"+volume.Secret.SecretName).Data {
				testkit.Check(os.WriteFile(filepath.Join(path, name), data, 0o644))
			}
		}
	}
	var references []string
	for _, variable := range container.Env {
		value := k.value(pod, variable)
		environment, references = append(environment, variable.Name+"="+move(value)), append(references,
			"$("+variable.Name+")", value)
	}
	var args []string
	for _, arg := range append(container.Command, container.Args...) {
		args = append(args, move(strings.NewReplacer(references...).Replace(arg)))
	}
	if args[0] != "tideline" {
		k.t.Fatalf("the pod runs %q", args[0])
	}
	command := tideline(k.t, args[1:]...)
	command.Env, command.Dir = environment, k.root
	return command
}

func (k kubelet) value(pod corev1.Pod, variable corev1.EnvVar) string {
	if variable.ValueFrom == nil {
		return variable.Value
	}
	// The Job's controller adds JOB_COMPLETION_INDEX, as metadata.annotations['KEY'] or the same of labels.
	key := strings.Split(variable.ValueFrom.FieldRef.FieldPath, "'")[1]
	return cmp.Or(pod.Annotations[key], pod.Labels[key])
}

// report tells the API server how a pod ended.
func (k kubelet) report(pod corev1.Pod, status int) {
	phase := corev1.PodFailed
	if status == 0 {
		phase = corev1.PodSucceeded
	}
	testkit.Check(k.kube.Do(http.MethodPatch, core+"pods/"+pod.Name+"/status", fmt.Sprintf(
		`{"status": {"phase": %q, "containerStatuses": [{"name": %q, "state": {"terminated": {"exitCode": %d}}}]}}`,
		phase, pod.Spec.Containers[0].Name, status), nil))
}
