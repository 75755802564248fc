// Package placejob runs placement jobs: the DU-DRL of the DUES paper, with one
// network that scores the runtime's candidates in place of a network for each instance.
package placejob

import (
	"cmp"
	"maps"
	"math"
	"os"
	"slices"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/placement/tenancy"
	"github.com/tideline/tideline/internal/source/address"
	"github.com/tideline/tideline/internal/table/grid"
	"github.com/tideline/tideline/runtime/placement"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/task"
)

// problem is a job with its data read and checked.
type problem struct {
	run      task.Run
	job      *job.Placement
	setting  tenancy.Setting
	trace    tenancy.Trace
	testFrom int64
	// earlier is all that may shape a policy: it has no VM that starts, and no end that comes, from testFrom on.
	earlier  tenancy.Trace
	forecast *trainer.TenantForecast // once it is made
}

func load(run task.Run) (*problem, error) {
	settings, err := run.Document.Placement()
	if err != nil {
		return nil, err
	}
	p := &problem{run: run, job: settings, setting: tenancy.Setting{
		Nodes: settings.DataCenter.Nodes(), Weights: settings.DataCenter.Weights,
		MigrationsPerVM: settings.MigrationsPerVM, MigrationsPerPlan: settings.MigrationsPerPlan,
		RebalanceEvery: time.Duration(settings.RebalanceEvery),
	}}
	if path := settings.DataCenter.Path; path != "" {
		if err := p.readTree(p.run.Document.Resolve(path)); err != nil {
			return nil, fault.Input("%w", err)
		}
	}
	if _, err := placement.NewDataCenter(p.setting.Nodes, p.setting.Weights); err != nil {
		return nil, p.run.Document.Errorf("datacenter: %w", err)
	}
	if err := p.checkResources(); err != nil {
		return nil, err
	}
	if err := p.readTrace(); err != nil {
		return nil, err
	}
	return p, p.split()
}

func (p *problem) readTree(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	instance, err := placement.ReadInstance(file)
	if err != nil {
		return fault.Input("%s: %w", path, err)
	}
	if len(instance.Tenants) > 0 {
		shown := address.WithoutSecrets(p.job.DataCenter.Path)
		p.run.Log.Warn("the tenants in %s are left out: a replay starts empty", shown)
	}
	weights := &p.setting.Weights
	p.setting.Nodes = instance.Nodes
	weights.Machine = cmp.Or(weights.Machine, instance.Weights.Machine)
	weights.Link = cmp.Or(weights.Link, instance.Weights.Link)
	return nil
}

// checkResources catches a slip that would refuse every VM with a GPU, or count none.
func (p *problem) checkResources() error {
	listed := map[string]bool{}
	for _, node := range p.setting.Nodes {
		for name := range node.Resources {
			listed[name] = true
		}
	}
	for _, name := range p.job.Tenants.Resources {
		if !listed[name] {
			return p.run.Document.Errorf("tenants.resources names %s, which no machine lists among its resources", name)
		}
		delete(listed, name)
	}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		p.run.Log.Warn("machines have %s, but no VM needs any, since tenants.resources does not name it", name)
	}
	return nil
}

func (p *problem) readTrace() error {
	tenants := p.job.Tenants
	source := dataset.Source{Path: p.run.Document.Resolve(tenants.Path), Rename: tenants.Columns}
	vms, err := source.Tenants(tenants.Resources...)
	if err != nil {
		return fault.Input("%w", err)
	}
	silent := 0
	for i := range vms {
		if vm := &vms[i]; math.IsNaN(vm.Bandwidth) {
			vm.Bandwidth = vm.Cores * tenants.BandwidthPerCore
			silent++
		}
	}
	if silent > 0 && !p.run.Document.Has("tenants.bandwidth_per_core") {
		p.run.Log.Warn("%d of %d VMs have no bandwidth and put nothing on any link; "+
			"tenants.bandwidth_per_core gives them some", silent, len(vms))
	}
	p.trace = tenancy.NewTrace(vms)
	if len(p.trace) < len(vms) {
		p.run.Log.Warn("%d VMs end as they start, and are left out", len(vms)-len(p.trace))
	}
	core := tenancy.Trace(grid.WithoutStrays(p.trace, func(vm dataset.VM) int64 { return vm.Start }))
	if len(core) < len(p.trace) {
		p.run.Log.Warn("%d stray VMs start far in time from all others; "+
			"those that still run at the others' first start arrive then, and the rest are left out",
			len(p.trace)-len(core))
		p.trace = p.trace.Window(core.First(), core.Last()+1)
	}
	return nil
}

func (p *problem) split() error {
	if len(p.trace) == 0 || p.trace.First() == p.trace.Last() {
		return p.run.Document.Errorf("%s needs VMs that start at different times", p.job.Tenants.Path)
	}
	first, last := stamp(p.trace.First()), stamp(p.trace.Last())
	from := p.job.Tenants.TestFrom
	if from.IsZero() {
		from = stamp(p.trace.LastFifth(p.trace.Last()))
	}
	if from.Before(first) || !from.Before(last) {
		return p.run.Document.Errorf("tenants.test_from must lie from the first arrival, %s, to before the last, %s",
			first.Format(time.RFC3339), last.Format(time.RFC3339))
	}
	p.testFrom = from.UnixNano()
	p.earlier = p.trace.Window(p.trace.First(), p.testFrom)
	return nil
}

// validFrom is where the last fifth of the earlier rows begins, on which the policy is chosen.
func (p *problem) validFrom() int64 { return p.earlier.LastFifth(p.testFrom) }

// heldOut is those rows. A little of the trace before them wears off the evenness of starting all at once.
func (p *problem) heldOut() tenancy.Trace {
	from := p.validFrom()
	return p.earlier.Window(from-(p.testFrom-from)/4, p.testFrom)
}

func stamp(nanoseconds int64) time.Time { return time.Unix(0, nanoseconds).UTC() }

// search is the job's candidates, chosen by look-ahead alone.
func (p *problem) search() trainer.Search {
	return trainer.Search{
		StartWithMFIP: p.job.Agent.FirstStage == "mfip", PaperMoves: p.job.Agent.Moves == "paper", Forecast: p.forecast,
	}
}

// withoutMigrations is the job's setting with no budget.
func (p *problem) withoutMigrations() tenancy.Setting {
	setting := p.setting
	setting.MigrationsPerVM = 0
	return setting
}

// blame makes the runtime's refusal of a request, such as a VM past its limits, a fault of the table.
func (p *problem) blame(err error) error {
	if err == nil || task.Interrupted(err) {
		return err
	}
	return fault.Input("%s: %w", address.WithoutSecrets(p.job.Tenants.Path), err)
}
