package forecaster

import (
	"time"

	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/torch"
)

// TimeUpdate measures one fine-tuning update of a population, on examples of zeros.
func TimeUpdate(device torch.Device, members int) (took time.Duration, err error) {
	const warmUp, timed = 3, 10
	examples := &Examples{
		inputs: make([]float32, fineTuneBatch*trainer.ForecasterInputs), targets: make([]float32, fineTuneBatch),
	}
	_, _, start := Shipped().Values()
	population := make([]member, members)
	for i := range population {
		population[i] = member{seed: uint64(i), start: start, examples: examples, count: fineTuneBatch}
	}
	arena := torch.NewArena(device)
	defer arena.Close()
	err = arena.Do(func() {
		l := newLearner(arena, population, schedule{batch: fineTuneBatch})
		run := func(updates int) {
			for number := range updates {
				l.update(fineTuneRate, number+1)
			}
			torch.ReadAt(l.network.Flat, 0, make([]float32, 1)) // waits for the device
		}
		run(warmUp)
		began := time.Now()
		run(timed)
		took = time.Since(began) / timed
	})
	return took, err
}
