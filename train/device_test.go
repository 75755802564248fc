package train

import (
	"errors"
	"testing"
	"time"

	"github.com/tideline/tideline/train/internal/torch"
)

func TestAutoTakesTheGPUOnlyWhereItIsTheFaster(t *testing.T) {
	const onCPU = 3 * time.Millisecond // for each update of four members
	for name, c := range map[string]struct {
		networks, threads int
		onGPU             time.Duration
		err               error
		want              torch.Device
	}{
		"one job":               {networks: 4, threads: 2, onGPU: time.Microsecond, want: torch.CPU},
		"a fleet":               {networks: 400, threads: 2, onGPU: 2 * time.Millisecond, want: torch.CUDA},
		"a fleet on many cores": {networks: 400, threads: 64, onGPU: 2 * time.Millisecond, want: torch.CPU},
		"a slow GPU":            {networks: 400, threads: 2, onGPU: time.Second, want: torch.CPU},
		"a GPU that is full":    {networks: 400, threads: 2, err: errors.New("out of memory"), want: torch.CPU},
	} {
		got, why := workload{c.networks, 1000, c.threads}.fasterDevice(
			func(device torch.Device, _ int) (time.Duration, error) {
				if device == torch.CPU {
					return onCPU, nil
				}
				return c.onGPU, c.err
			})
		if got != c.want {
			t.Errorf("%s: it takes %v, since %s", name, got, why)
		}
	}
}
