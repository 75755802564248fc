package placement_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/tideline/tideline/runtime/placement"
	"github.com/tideline/tideline/runtime/trainer"
)

// withGPUs has 512 plain machines, and far behind them two that have 4 GPUs and more cores.
func withGPUs() *placement.DataCenter {
	nodes := tree(placement.Node{Cores: 8, Uplink: 10}, 32, 16)
	for _, id := range []string{"gpu0", "gpu1"} {
		nodes = append(nodes, placement.Node{
			ID: id, Parent: "n.31", Uplink: 10, Cores: 64, Resources: map[string]float64{"nvidia.com/gpu": 4},
		})
	}
	return must(placement.NewDataCenter(nodes, placement.Weights{}))
}

func needing(id string, vms int, resource string) placement.Request {
	group := placement.Group{VMs: vms, Cores: 2, Resources: map[string]float64{resource: 1}}
	return placement.Request{Tenants: []placement.Tenant{{ID: id, Groups: []placement.Group{group}}}}
}

func TestANamedResourceIsFoundCountedAndNamedWhenShort(t *testing.T) {
	eachMethod(t, func(t *testing.T, method placement.Method) {
		dc := withGPUs()
		plan := apply(t, dc, method, needing("a", 8, "nvidia.com/gpu"))
		want := placement.Bottleneck{Node: "gpu0", Resource: "nvidia.com/gpu"}
		if plan.Bottleneck != want || plan.Elasticity != 0 {
			t.Errorf("started %v, with the bottleneck %v at %v", plan.Start, plan.Bottleneck, plan.Elasticity)
		}
		if capacity, used := dc.ResourceUsage(dc.NodeCount()-1, "nvidia.com/gpu"); capacity != 4 || used != 4 {
			t.Errorf("the last machine uses %v of %v GPUs", used, capacity)
		}
		for _, resource := range []placement.Resource{"nvidia.com/gpu", "fpga"} {
			rejected := apply(t, dc, method, needing("b", 1, string(resource))).Rejected
			if len(rejected) != 1 || rejected[0].Resource != resource {
				t.Errorf("rejected %v, want b short of %s", rejected, resource)
			}
		}
	})
}

func TestOtherWorkKeepsOffMachinesWithGPUs(t *testing.T) {
	in := onHosts(3, `{"id": "web", "vms": 30}`)
	in.Nodes[0].Resources = map[string]float64{"gpus": 4}
	got := must(in.Solve(placement.Greedy(), 5)).Placement["web"]
	if !reflect.DeepEqual(got, map[string]int{"h1": 15, "h2": 15}) {
		t.Errorf("got %v, want h0 left for VMs that need its GPUs", got)
	}
	in.Tenants[0].Groups[0].VMs = 50
	if rejected := must(in.Solve(placement.Greedy(), 0)).Rejected; len(rejected) > 0 {
		t.Errorf("rejected %v, though h0 has the cores", rejected)
	}
}

func TestSmallVMsOfOneRequestLeaveRoomForItsLargeOne(t *testing.T) {
	in := onHosts(3, `{"id": "small", "vms": 30}, {"id": "large", "vms": 1, "cores": 18}`)
	answer := must(in.Solve(placement.Greedy(), 0))
	if len(answer.Rejected) > 0 {
		t.Errorf("rejected %v", answer.Rejected)
	}
}

func TestAForecastKeepsRoomForItsLargeShapeAndSpreadsTheRest(t *testing.T) {
	// Two VMs of 16 cores at the peak, on 8 machines of 20.
	forecast := &trainer.TenantForecast{Reserve: 1, Shapes: []trainer.Shape{{Cores: 1}, {Cores: 16, Peak: 2.0 / 160}}}
	refusals := func(method placement.Method) (refused int, elasticity float64) {
		dc := dataCenterOf(onHosts(8, ""))
		for i := range 80 {
			small := []placement.Tenant{simple(fmt.Sprint(i), 1, 0)}
			apply(t, dc, method, placement.Request{Tenants: small, Migrations: 3})
		}
		large := placement.Tenant{ID: "large", Groups: []placement.Group{{VMs: 2, Cores: 16}}}
		plan := must(dc.Plan(method, placement.Request{Tenants: []placement.Tenant{large}}))
		return len(plan.Rejected), dc.Elasticity()
	}
	if refused, _ := refusals(placement.Greedy()); refused != 1 {
		t.Error("spreading evenly should have left no machine for the large VMs")
	}
	// 4 on each of two machines, and 12 on each of the others.
	if refused, elasticity := refusals(trainer.Search{Forecast: forecast}); refused != 0 || elasticity != 0.4 {
		t.Errorf("with the forecast %d are refused, at an elasticity of %v", refused, elasticity)
	}
}

func TestALargeVMFindsTheOneHoleInTheFullestPartOfALargeTree(t *testing.T) {
	in := &placement.Instance{Nodes: tree(placement.Node{Cores: 16, Uplink: 10}, 16, 64)}
	const hole = "n.15.7"
	running := placement.Group{Placement: map[string]int{}}
	for _, node := range in.Nodes {
		if node.Cores == 0 || node.ID == hole {
			continue
		}
		vms := 7
		if node.Parent == "n.15" {
			vms = 8
		}
		running.Placement[node.ID] = vms
		running.VMs += vms
	}
	in.Tenants = []placement.Tenant{{ID: "small", Groups: []placement.Group{running}}}
	large := placement.Tenant{ID: "large", Groups: []placement.Group{{VMs: 1, Cores: 8}}}
	plan := apply(t, dataCenterOf(in), placement.Greedy(), placement.Request{Tenants: []placement.Tenant{large}})
	if plan.Elasticity != 0.5 {
		t.Errorf("started %v, at an elasticity of %v; want it on %s, at 0.5", plan.Start, plan.Elasticity, hole)
	}
}

func TestAWideSwitchLooksAsItWasGiven(t *testing.T) {
	nodes := tree(placement.Node{Cores: 4, Uplink: 1}, 2, 300)
	dc := must(placement.NewDataCenter(nodes, placement.Weights{}))
	if dc.NodeCount() != len(nodes) {
		t.Fatalf("%d nodes, want %d", dc.NodeCount(), len(nodes))
	}
	for number, node := range nodes[1:] {
		usage := dc.Usage(number + 1)
		below := map[bool]int{true: 0, false: 300}[node.Cores > 0]
		if usage.ID != node.ID || dc.Usage(usage.Parent).ID != node.Parent || usage.End != number+2+below {
			t.Fatalf("%+v, want %+v", usage, node)
		}
	}
	tenant := simple("a", 7, 0.1)
	tenant.MaxPerRack = 3
	plan := apply(t, dc, placement.Greedy(), placement.Request{Tenants: []placement.Tenant{tenant}})
	if len(plan.Rejected) != 1 {
		t.Errorf("started %v on two racks", plan.Start)
	}
}
