package placement_test

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/tideline/tideline/runtime/placement"
	"github.com/tideline/tideline/runtime/trainer"
)

// onRacks puts tenants on two racks of two machines, each of 8 cores, 32 GB and 1 Gbps.
func onRacks(tenants string) *placement.Instance {
	in := read(`{"tenants": [` + tenants + `]}`)
	in.Nodes = tree(placement.Node{Cores: 8, MemoryGB: 32, Uplink: 1}, 2, 2)
	return in
}

func TestRejectionNamesWhatIsShortAndChangesNothing(t *testing.T) {
	for _, test := range []struct {
		tenant string
		want   placement.Resource
	}{
		{`"vms": 33`, placement.Cores},
		{`"vms": 1, "cores": 9`, placement.Cores},
		{`"vms": 5, "memory_gb": 20`, placement.Memory},
		{`"vms": 12, "bandwidth": 0.5`, placement.Bandwidth},
		{`"vms": 5, "max_per_machine": 1`, placement.MaxPerMachine},
		{`"vms": 3, "max_per_subtree": 1`, placement.MaxPerSubtree},
		{`"vms": 3, "max_per_subtree": {"n.0": 0, "n.1": 2}`, placement.MaxPerSubtree},
		{`"groups": [{"vms": 0, "placement": {"n.0.0": 2}}, {"vms": 40}]`, placement.Cores},
	} {
		eachMethod(t, func(t *testing.T, method placement.Method) {
			in := onRacks(`{"id": "a", ` + test.tenant + `}`)
			dc := dataCenterOf(in)
			before, _ := dc.Tenant("a")
			plan := apply(t, dc, method, placement.Request{Tenants: in.Tenants, Migrations: 5})
			if len(plan.Rejected) != 1 || plan.Rejected[0].Resource != test.want {
				t.Errorf("%s: rejected %v, want it short of %s", test.tenant, plan.Rejected, test.want)
			}
			after, _ := dc.Tenant("a")
			if !reflect.DeepEqual(before, after) || len(plan.Stop)+len(plan.Moves)+len(plan.Start) > 0 {
				t.Errorf("%s: the rejection changed %v to %v", test.tenant, before, after)
			}
		})
	}
}

func TestReleasesComeBeforeGrowth(t *testing.T) {
	eachMethod(t, func(t *testing.T, method placement.Method) {
		answer := must(onRacks(`{"id": "new", "vms": 12},
			{"id": "old", "vms": 20, "placement": {"n.0.0": 8, "n.0.1": 8, "n.1.0": 8, "n.1.1": 8},
				"release": {"n.1.1": 8}}`).Solve(method, 0))
		if len(answer.Rejected) > 0 || answer.Placement["old"]["n.1.1"] != 0 || answer.Placement["new"]["n.1.1"] != 8 {
			t.Errorf("got %v, rejecting %v; want new to take what old released", answer.Placement, answer.Rejected)
		}
	})
}

func TestEarlierTenantsWinWhenNotAllFit(t *testing.T) {
	eachMethod(t, func(t *testing.T, method placement.Method) {
		in := onRacks(`{"id": "a", "vms": 15}, {"id": "b", "vms": 20, "bandwidth": 0.01}, {"id": "c", "vms": 17}`)
		answer := must(in.Solve(method, 0))
		if len(answer.Rejected) != 1 || answer.Rejected[0].Tenant != "b" {
			t.Errorf("rejected %v, want b alone", answer.Rejected)
		}
	})
}

func TestShrinkStopsDrainedThenStrayVMs(t *testing.T) {
	in := onRacks(`{"id": "a", "vms": 3, "bandwidth": 0.4, "placement": {"n.0.0": 3, "n.0.1": 1, "n.1.0": 1}}`)
	dc := dataCenterOf(in)
	if err := dc.SetDrained("n.0.1", true); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"n.0.1", "n.1.0"} {
		tenant, _ := dc.Tenant("a")
		tenant.Groups[0].VMs--
		plan := apply(t, dc, placement.MFIP(), placement.Request{Tenants: []placement.Tenant{tenant}})
		if !reflect.DeepEqual(plan.Stop, []placement.Batch{{Tenant: "a", Machine: want, VMs: 1}}) {
			t.Errorf("stopped %v, want one VM on %s", plan.Stop, want)
		}
	}
}

func TestMigrationMakesRoomWithinTheBudget(t *testing.T) {
	in := onRacks(`{"id": "small", "vms": 5, "placement": {"n.0.0": 1, "n.0.1": 1, "n.1.0": 1, "n.1.1": 2}},
		{"id": "large", "vms": 1, "cores": 8}`)
	if answer := must(in.Solve(placement.Greedy(), 0)); len(answer.Rejected) != 1 {
		t.Errorf("without a budget: rejected %v, want large", answer.Rejected)
	}
	if answer := must(in.Solve(placement.Greedy(), 3)); len(answer.Rejected) != 0 || len(answer.Moves) != 1 {
		t.Errorf("with a budget: rejected %v and moved %v, want one move to clear a machine",
			answer.Rejected, answer.Moves)
	}
	in.Tenants[0].Groups[0].Pinned = true
	if answer := must(in.Solve(placement.Greedy(), 3)); len(answer.Rejected) != 1 || len(answer.Moves) != 0 {
		t.Errorf("pinned: rejected %v and moved %v, want large refused and no move", answer.Rejected, answer.Moves)
	}
}

// Whole on one machine, the tenant uses no link. Once it outgrows that, the uplink carries only 10 of its VMs.
func TestATenantThatOutgrowsItsMachineNeedsMigrations(t *testing.T) {
	in := read(`{"tenants": [{"id": "a", "vms": 105, "bandwidth": 0.1, "placement": {"n.0.0": 15}}]}`)
	in.Nodes = tree(placement.Node{Cores: 50, Uplink: 1}, 2, 16)
	for _, migrations := range []int{0, 4} {
		rejected := must(in.Solve(placement.Greedy(), migrations)).Rejected
		if len(rejected) != 1 || !strings.Contains(rejected[0].Reason, `its 15 running VMs under "n.0.0"`) {
			t.Errorf("with %d migrations: rejected %v, want the machine named", migrations, rejected)
		}
	}
	answer := must(in.Solve(placement.Greedy(), 5))
	if len(answer.Rejected) > 0 || answer.Placement["a"]["n.0.0"] != 10 {
		t.Errorf("with 5 migrations: got %v, rejecting %v", answer.Placement, answer.Rejected)
	}
	in.Tenants[0].Groups[0].VMs = 60
	answer = must(in.Solve(placement.Greedy(), 0))
	if len(answer.Rejected) > 0 || answer.Placement["a"]["n.0.0"] != 50 {
		t.Errorf("with room for all but 10 on its machine: got %v, rejecting %v", answer.Placement, answer.Rejected)
	}
}

func TestMigrationsThatGainNothingAreLeftOut(t *testing.T) {
	in := onRacks(`{"id": "a", "vms": 12, "placement": {"n.0.0": 6, "n.0.1": 6}}`)
	for budget, want := range map[int]int{1: 0, 3: 2, 100: 6} {
		if moves := must(in.Solve(placement.Greedy(), budget)).Moves; len(moves) != want {
			t.Errorf("budget %d: %d moves, want %d", budget, len(moves), want)
		}
	}
}

func TestFilterFindsItsMachineInALargeTree(t *testing.T) {
	eachMethod(t, func(t *testing.T, method placement.Method) {
		dc := must(placement.NewDataCenter(tree(placement.Node{Cores: 8, Uplink: 1}, 8, 8, 16), placement.Weights{}))
		request := placement.Request{
			Tenants: []placement.Tenant{simple("a", 6, 0.1)},
			Allow:   func(_, machine string) bool { return machine == "n.7.5.3" },
		}
		if plan := apply(t, dc, method, request); len(plan.Start) != 1 || plan.Start[0].Machine != "n.7.5.3" {
			t.Errorf("started %v, want all on the one machine allowed", plan.Start)
		}
		request.Tenants[0].ID = "b"
		plan := apply(t, dc, method, request)
		if len(plan.Rejected) != 1 || plan.Rejected[0].Resource != placement.Machines {
			t.Errorf("rejected %v, want b short of machines", plan.Rejected)
		}
	})
}

func TestOnlyAFreshPlanApplies(t *testing.T) {
	dc, other := dataCenterOf(onRacks("")), dataCenterOf(onRacks(""))
	request := placement.Request{Tenants: []placement.Tenant{simple("a", 4, 0.1)}}
	first, second := must(dc.Plan(placement.MFIP(), request)), must(dc.Plan(placement.MFIP(), request))
	if other.Apply(first) == nil {
		t.Error("another data center took the plan")
	}
	if err := dc.Apply(first); err != nil {
		t.Fatal(err)
	}
	for _, plan := range []*placement.Plan{first, second} {
		if err := dc.Apply(plan); !errors.Is(err, placement.ErrStale) {
			t.Errorf("got %v, want ErrStale", err)
		}
	}
}

func TestAPanicInARuleLeavesNothingBehind(t *testing.T) {
	dc := dataCenterOf(onRacks(""))
	defer func() {
		if recover() == nil || dc.Elasticity() != 1 {
			t.Errorf("elasticity is %v after the panic, want 1", dc.Elasticity())
		}
	}()
	_, _ = dc.Plan(placement.Rule(func(a *placement.Arrival) {
		a.Start(0, 2, 1)
		panic("broken rule")
	}), placement.Request{Tenants: []placement.Tenant{simple("a", 4, 0.1)}})
}

func TestBadRequestsAreErrors(t *testing.T) {
	dc := dataCenterOf(onRacks(`{"id": "a", "vms": 2, "placement": {"n.0.0": 2}}`))
	for want, group := range map[string]placement.Group{
		"bandwidth is NaN":  {VMs: 2, Bandwidth: math.NaN()},
		"memory_gb is +Inf": {VMs: 2, MemoryGB: math.Inf(1)},
		"another size":      {VMs: 2, Cores: 2},
		"does not run":      {VMs: 2, Placement: map[string]int{"n.0.1": 2}},
	} {
		tenant := placement.Tenant{ID: "a", Groups: []placement.Group{group}}
		_, err := dc.Plan(placement.MFIP(), placement.Request{Tenants: []placement.Tenant{tenant}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	for _, method := range []placement.Method{nil, (*placement.Policy)(nil), new(placement.Policy)} {
		if _, err := dc.Plan(method, placement.Request{}); err == nil {
			t.Errorf("the method %#v made a plan", method)
		}
	}
	if _, err := dc.Plan(placement.MFIP(), placement.Request{Migrations: -1}); err == nil {
		t.Error("a negative budget made a plan")
	}
}

// Run on other processors, this holds them to the same bits. If it fails after an
// edit, policies in service would fail their samples: give the shortlists a new name.
func TestDecisionsAreTheSameEverywhere(t *testing.T) {
	forecast := &trainer.TenantForecast{Reserve: 1, Shapes: []trainer.Shape{
		{Cores: 1, Peak: 0.2, Surge: 0.02, Hours: 3}, {Cores: 4, MemoryGB: 28, Peak: 0.07, Surge: 0.01, Hours: 40},
	}}
	for want, search := range map[uint64]trainer.Search{
		0x7cc5267ae787ff23: {ElasticityOnly: true},
		0x2c37cceac9ff8737: {Forecast: forecast},
	} {
		if got := hashOfDecisions(t, search); got != want {
			t.Errorf("the decisions of %+v hash to %#x, want %#x", search, got, want)
		}
	}
}

func hashOfDecisions(t *testing.T, method trainer.Search) uint64 {
	hash := fnv.New64()
	scorer, inputs := arbitraryPolicy(method), inputsOf(method)
	method.Choose = func(list *trainer.Shortlist) int {
		var features []float32
		for row := range list.Candidates {
			features = append(features, list.Features[row*len(trainer.PlacementFeatures()):][:inputs]...)
		}
		fmt.Fprint(hash, features, list.Candidates)
		return scorer.Search().Choose(list)
	}
	nodes := tree(placement.Node{Cores: 24, MemoryGB: 96, Uplink: 1.7}, 3, 2, 4)
	dc := must(placement.NewDataCenter(nodes, placement.Weights{Link: 1.3}))
	for round := range 12 {
		request := placement.Request{Migrations: 6, Seed: uint64(round)}
		for i := range 2 {
			id := fmt.Sprint((2*round + i) % 17)
			request.Tenants = append(request.Tenants, placement.Tenant{ID: id, Groups: []placement.Group{
				{VMs: 3 + (round*7+i)%11, Bandwidth: 0.03}, {VMs: round % 3, Cores: 4, MemoryGB: 28, Bandwidth: 0.11},
			}})
		}
		plan := apply(t, dc, method, request)
		fmt.Fprint(hash, plan.Stop, plan.Moves, plan.Start, plan.Elasticity)
	}
	return hash.Sum64()
}
