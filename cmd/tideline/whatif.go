package main

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/placement/inventory"
	"github.com/tideline/tideline/runtime/placement"
)

type whatIfOptions struct {
	instanceFlags
	fit                 map[string]string
	failures, switchOff bool
	survive             string
}

// whatIfAnswer has the answer to each question that was asked.
type whatIfAnswer struct {
	Fit       *placement.Headroom   `json:"fit,omitempty"`
	Failover  *placement.Failover   `json:"failover,omitempty"`
	SwitchOff *switchOffAnswer      `json:"switch_off,omitempty"`
	Rejected  []placement.Rejection `json:"rejected"`
	Problems  []placement.Problem   `json:"problems"`
}

type switchOffAnswer struct {
	placement.Consolidation
	Moves []inventory.Move `json:"moves"`
}

func whatIfCommand() *cobra.Command {
	var o whatIfOptions
	command := &cobra.Command{
		Use:   "what-if INSTANCE [--fit SIZE] [--failures] [--switch-off]",
		Short: "Say how many more VMs fit, whether a failure is survived, and which machines can be switched off",
		Long: "Prints the answers as JSON. Without a question it asks --failures and --switch-off.\n" +
			"VMs that still wait for a machine are placed first, with no migration.\n\n" + instanceHelp,
		Example: "  tideline what-if configs/instance.json --fit cores=4,memory_gb=16\n" +
			"  tideline what-if configs/proxmox.json --overcommit cores=4",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return o.run(command, args[0]) },
	}
	flags := command.Flags()
	flags.StringToStringVar(&o.fit, "fit", nil, "count how many more VMs of a `SIZE` fit, such as "+
		"cores=4,memory_gb=16,nvidia.com/gpu=1; it may give bandwidth, max_per_machine and max_per_rack too")
	flags.BoolVar(&o.failures, "failures", false, "say whether every VM restarts after any one failure")
	flags.BoolVar(&o.switchOff, "switch-off", false,
		"list machines that can be emptied and switched off while that holds")
	flags.StringVar(&o.survive, "survive", string(placement.AnyRack), "`WHAT` may fail: a machine, or also a rack")
	o.addTo(command)
	return command
}

func (o *whatIfOptions) run(command *cobra.Command, path string) error {
	if o.fit == nil && !o.failures && !o.switchOff {
		o.failures, o.switchOff = true, true
	}
	log := progress.New(command.ErrOrStderr())
	cluster, dc, err := o.load(command, path, log)
	if err != nil {
		return err
	}
	placed, err := dc.Solve(placement.Greedy(), placement.Request{Tenants: cluster.Tenants})
	if err != nil {
		return fault.Input("%s: %w", path, err)
	}
	warnOfProblems(log, dc, placed.Problems)
	if len(placed.Start)+len(placed.Stop) > 0 {
		log.Say("some VMs are still to start or stop; the answers are for after the plan of tideline place")
	}
	answer := whatIfAnswer{Rejected: placed.Rejected, Problems: placed.Problems}
	if err := o.ask(dc, cluster, &answer); err != nil {
		return err
	}
	return printJSON(command, answer)
}

func (o *whatIfOptions) ask(dc *placement.DataCenter, cluster *inventory.Cluster, answer *whatIfAnswer) error {
	domain := placement.Domain(strings.ToLower(o.survive))
	if o.fit != nil {
		tenant, err := tenantOfSize(o.fit, dc.Resources())
		if err != nil {
			return err
		}
		cluster.Complete(&tenant.Groups[0])
		headroom, err := dc.Headroom(tenant)
		if err != nil {
			return fault.Input("--fit: %w", err)
		}
		answer.Fit = &headroom
	}
	if o.failures {
		failover, err := dc.Failover(domain)
		if err != nil {
			return fault.Input("--survive: %w", err)
		}
		answer.Failover = &failover
	}
	if o.switchOff {
		off, err := dc.Consolidate(domain)
		if err != nil {
			return fault.Input("--survive: %w", err)
		}
		answer.SwitchOff = &switchOffAnswer{off, cluster.Named(off.Moves)}
	}
	return nil
}

// tenantOfSize reads --fit. resources are those that the machines list.
func tenantOfSize(size map[string]string, resources []placement.Resource) (tenant placement.Tenant, _ error) {
	group := placement.Group{Resources: map[string]float64{}}
	for _, key := range slices.Sorted(maps.Keys(size)) {
		amount, err := strconv.ParseFloat(size[key], 64)
		isLimit := strings.HasPrefix(key, "max_per_")
		switch {
		case err != nil || isLimit && (amount != math.Trunc(amount) || amount < 1 || amount > math.MaxInt32):
			return tenant, fault.Input("--fit: %s is %q; give a plain number, with memory in GB", key, size[key])
		case key == "cores" && amount == 0:
			return tenant, fault.Input("--fit: cores must be above 0")
		case key == "cores":
			group.Cores = amount
		case key == "memory_gb" || key == "memory":
			group.MemoryGB = amount
		case key == "bandwidth":
			group.Bandwidth = amount
		case key == "max_per_machine":
			tenant.MaxPerMachine = int(amount)
		case key == "max_per_rack":
			tenant.MaxPerRack = int(amount)
		case slices.Contains(resources, placement.Resource(key)):
			group.Resources[key] = amount
		default:
			return tenant, fault.Input("--fit: no machine has %q; they have %v", key,
				append([]placement.Resource{placement.Cores, "memory_gb"}, resources...))
		}
	}
	tenant.Groups = []placement.Group{group}
	return tenant, nil
}
