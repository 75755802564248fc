package train

import (
	"cmp"
	"strings"
	"time"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/train/internal/forecaster"
	"github.com/tideline/tideline/train/internal/torch"
)

const (
	noGPU = "there is no GPU, or this program was not built with CUDA=1"
	// gpuStart allows for loading CUDA. Work that takes the CPU no longer is not worth timing on the GPU.
	gpuStart = 5 * time.Second
)

// workload is about how much a run has to learn, in networks and updates of the forecaster's size.
type workload struct{ networks, updates, threads int }

// workloadOf sums some jobs. It is a guess from their members, which is all that can be known before they are read.
func workloadOf(threads int, jobs ...*job.Document) workload {
	const usualUpdates = 1000
	w := workload{updates: usualUpdates, threads: threads}
	for _, document := range jobs {
		w.networks += max(document.Number("agent.members"), forecaster.Folds)
	}
	return w
}

// checkDevice refuses a device that cannot be had.
func checkDevice(name string) error {
	switch name = cmp.Or(strings.ToLower(name), "auto"); {
	case name != "auto" && name != "cpu" && name != "cuda":
		return fault.Input("the device is %q; it must be auto, cpu or cuda", name)
	case name == "cuda" && !torch.HasCUDA():
		return fault.Input("cannot train on cuda: %s", noGPU)
	}
	return nil
}

// chooseDevice takes a name that checkDevice has passed.
func chooseDevice(name string, w workload, log *progress.Log) torch.Device {
	switch {
	case strings.EqualFold(name, "cpu"):
		return torch.CPU
	case strings.EqualFold(name, "cuda"):
		log.SayOnStart("device: cuda")
		return torch.CUDA
	case !torch.HasCUDA():
		log.SayOnStart("device: cpu (" + noGPU + ")")
		return torch.CPU
	}
	device, why := w.fasterDevice(forecaster.TimeUpdate)
	log.SayOnStart("device: " + device.String() + " (" + why + ")")
	return device
}

// fasterDevice times one update of a population on each device, and scales that to the whole work.
func (w workload) fasterDevice(
	timeUpdate func(device torch.Device, members int) (time.Duration, error),
) (device torch.Device, why string) {
	const mostTimed = 256
	whole := func(device torch.Device, members, atOnce int) (time.Duration, error) {
		one, err := timeUpdate(device, members)
		turns := (w.networks + members*atOnce - 1) / (members * atOnce)
		return one * time.Duration(w.updates*turns), err
	}
	onCPU, err := whole(torch.CPU, min(w.networks, forecaster.Folds), w.threads)
	if err != nil || onCPU <= gpuStart {
		return torch.CPU, "the work is too small for a GPU to pay"
	}
	onGPU, err := whole(torch.CUDA, min(w.networks, mostTimed), 1)
	switch {
	case err != nil:
		return torch.CPU, "the GPU failed: " + err.Error()
	case gpuStart+onGPU >= onCPU:
		return torch.CPU, "it timed as faster than the GPU"
	}
	return torch.CUDA, "it timed as faster than the CPU"
}
