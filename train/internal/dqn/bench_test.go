package dqn

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/torch"
)

func benchConfig(device torch.Device, population, batch int, hidden ...int) Config {
	return Config{
		Algorithm: Double, Optimiser: mlp.Adam, Device: device, Members: members(population),
		Inputs: 13, Hidden: hidden, Outputs: 3, Batch: batch, Replay: 500, TargetEvery: 100,
	}
}

// BenchmarkUpdate times a whole update: sampling, goals, both passes and Adam.
func BenchmarkUpdate(b *testing.B) {
	for _, c := range []struct {
		name   string
		config Config
	}{
		{"13-64-128-256-3/360", benchConfig(torch.CPU, 1, 360, 64, 128, 256)},
		{"13-64-64-3/256", benchConfig(torch.CPU, 1, 256, 64, 64)},
		{"13-64-64-3/32", benchConfig(torch.CPU, 1, 32, 64, 64)},
	} {
		b.Run(c.name, func(b *testing.B) {
			l := filled(b, c.config)
			check(l.Update(10, 1e-3))
			b.ResetTimer()
			check(l.Update(b.N, 1e-3))
		})
	}
}

// BenchmarkPopulation times an update for each member, sharded as training shards them.
func BenchmarkPopulation(b *testing.B) {
	for _, device := range []torch.Device{torch.CPU, torch.CUDA} {
		for _, population := range []int{1, 16, 64, 1024} {
			b.Run(fmt.Sprintf("%s/%d", device, population), func(b *testing.B) {
				skipWithout(b, device)
				shard := population
				if device == torch.CPU {
					shard = min(population, 4)
				}
				var learners []*Learner
				for range population / shard {
					l := filled(b, benchConfig(device, shard, 128, 64, 64))
					check(l.Update(1, 1e-3))
					learners = append(learners, l)
				}
				b.ResetTimer()
				var group errgroup.Group
				group.SetLimit(runtime.GOMAXPROCS(0))
				for _, l := range learners {
					group.Go(func() error {
						check(l.Update(b.N, 1e-3))
						_, err := l.Standings() // waits for the device
						return err
					})
				}
				check(group.Wait())
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*population), "ns/member")
			})
		}
	}
}

// BenchmarkMemory reports the resident memory after 10,000 updates and after a million more.
func BenchmarkMemory(b *testing.B) {
	l, state := must(New(benchConfig(torch.CPU, 1, 32, 64, 64))), make([]float32, 13)
	defer l.Close()
	after := func(thousands int) float64 {
		for range thousands {
			check(l.Add(0, Transition{state, []Branch{{0, 1, 0.5, state, []bool{true, true, true}}}}))
			check(l.Update(1000, 1e-3))
			must(l.Standings())
		}
		debug.FreeOSMemory()
		var size, resident int
		must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))), &size, &resident))
		return float64(resident*os.Getpagesize()) / (1 << 20)
	}
	b.ReportMetric(after(10), "MiB-before")
	b.ReportMetric(after(1000), "MiB-after")
}
