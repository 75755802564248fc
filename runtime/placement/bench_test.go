package placement_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/tideline/tideline/runtime/placement"
	"github.com/tideline/tideline/runtime/trainer"
)

// BenchmarkRequest plans and applies the arrival of 15 VMs with four resources in a data center that
// is half full or nearly full, while the oldest tenant leaves untimed. It uses the policy in
// TIDELINE_PLACEMENT_POLICY, or else an untrained one of the same shape.
func BenchmarkRequest(b *testing.B) {
	var method placement.Method = arbitraryPolicy(trainer.Search{})
	if path := os.Getenv("TIDELINE_PLACEMENT_POLICY"); path != "" {
		method = must(placement.Load(path))
	}
	for _, test := range []struct{ pods, percent int }{{8, 50}, {8, 95}, {80, 50}} {
		name := fmt.Sprintf("machines=%d/full=%d", test.pods*16*32, test.percent)
		b.Run(name, func(b *testing.B) { benchmarkRequest(b, method, test.pods, test.percent) })
	}
}

func benchmarkRequest(b *testing.B, method placement.Method, pods, percent int) {
	has := map[string]float64{"gpus": 8, "disk_gb": 2000}
	nodes := tree(placement.Node{Cores: 64, MemoryGB: 256, Uplink: 25, Resources: has}, pods, 16, 32)
	dc := must(placement.NewDataCenter(nodes, placement.Weights{}))
	tenants := pods * 16 * 32 * 64 * percent / 100 / 35 // a tenant has 35 cores on average
	for number := range tenants {
		apply(b, dc, placement.Greedy(), arrival(number, 15, 0))
	}
	oldest := 0
	for _, migrations := range []int{0, 4} {
		b.Run(fmt.Sprint("migrations=", migrations), func(b *testing.B) {
			for range b.N {
				if plan := apply(b, dc, method, arrival(oldest+tenants, 15, migrations)); len(plan.Rejected) > 0 {
					b.Fatal(plan.Rejected)
				}
				b.StopTimer()
				apply(b, dc, method, arrival(oldest, 0, 0))
				oldest++
				b.StartTimer()
			}
		})
	}
}

func arrival(number, vms, migrations int) placement.Request {
	group := placement.Group{
		VMs: vms, Cores: float64(int(1) << (number % 3)), MemoryGB: 7, Bandwidth: 0.1,
		Resources: map[string]float64{"disk_gb": 40, "gpus": float64(number % 6 / 5)},
	}
	tenant := placement.Tenant{ID: fmt.Sprint(number), Groups: []placement.Group{group}}
	return placement.Request{Tenants: []placement.Tenant{tenant}, Migrations: migrations}
}

// BenchmarkInstance places one tenant for each machine with 20 moves, on a flat tree and on one with racks.
func BenchmarkInstance(b *testing.B) {
	machine := placement.Node{Cores: 64, MemoryGB: 256, Uplink: 25}
	for _, machines := range []int{1280, 4000, 12800} {
		for name, fanOuts := range map[string][]int{"flat": {machines}, "racks": {machines / 32, 32}} {
			in := &placement.Instance{Nodes: tree(machine, fanOuts...)}
			for number := range machines {
				tenant := arrival(number, 1+number%20, 0).Tenants[0]
				tenant.Groups[0].Resources = nil
				in.Tenants = append(in.Tenants, tenant)
			}
			b.Run(fmt.Sprintf("machines=%d/%s", machines, name), func(b *testing.B) {
				for range b.N {
					must(in.Solve(placement.Greedy(), 20))
				}
			})
		}
	}
}

// BenchmarkWhatIf asks about 1,024 machines in racks of 32, which are half full.
func BenchmarkWhatIf(b *testing.B) {
	has := map[string]float64{"gpus": 8, "disk_gb": 2000}
	nodes := tree(placement.Node{Cores: 64, MemoryGB: 256, Uplink: 25, Resources: has}, 32, 32)
	dc := must(placement.NewDataCenter(nodes, placement.Weights{}))
	for number := range 1024 * 32 / 35 {
		apply(b, dc, placement.Greedy(), arrival(number, 15, 0))
	}
	b.Run("failover", func(b *testing.B) {
		for range b.N {
			must(dc.Failover(placement.AnyRack))
		}
	})
	b.Run("consolidate", func(b *testing.B) {
		for range b.N {
			b.ReportMetric(float64(len(must(dc.Consolidate(placement.AnyRack)).Machines)), "machines-off")
		}
	})
}
