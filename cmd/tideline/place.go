package main

import (
	"math"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/placement/inventory"
	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/runtime/placement"
)

type placeOptions struct {
	instanceFlags
	policy, method, report string
	moves                  int
	repair, printInstance  bool
}

// placeAnswer is the runtime's answer, with the names of the VMs that move.
type placeAnswer struct {
	*placement.Answer
	Moves          []inventory.Move    `json:"moves"`
	ProblemsBefore []placement.Problem `json:"problems_before"`
}

func placeCommand() *cobra.Command {
	var o placeOptions
	command := &cobra.Command{
		Use:   "place INSTANCE [--policy FILE | --method greedy|mfip] [--moves N] [--repair]",
		Short: "Place, balance or repair the VMs of an instance, a Kubernetes cluster or a Proxmox cluster",
		Long:  "Prints a plan as JSON, and changes nothing.\n\n" + instanceHelp,
		Example: "  tideline place configs/instance.json --moves 10\n" +
			"  tideline place configs/proxmox.json --overcommit cores=4 --drain pve1 --repair --report plan.html",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return o.run(command, args[0]) },
	}
	flags := command.Flags()
	flags.StringVar(&o.policy, "policy", "", "choose by the policy in `FILE`")
	flags.StringVar(&o.method, "method", "",
		"choose without a policy, by the `METHOD` greedy or mfip (default: greedy)")
	flags.IntVar(&o.moves, "moves", 0,
		"migrate up to `N` running VMs (default: none, or with --repair as many as needed)")
	flags.BoolVar(&o.repair, "repair", false,
		"empty drained machines, and mend broken limits and overloads, with the fewest moves; balance nothing")
	flags.StringVar(&o.report, "report", "", "draw the tree before and after in the HTML `FILE`")
	flags.BoolVar(&o.printInstance, "print-instance", false,
		"print the instance as it was read, to edit, and plan nothing")
	o.addTo(command)
	return command
}

func (o *placeOptions) run(command *cobra.Command, path string) error {
	if o.moves < 0 {
		return fault.Input("--moves cannot be negative")
	}
	if o.repair && !command.Flags().Changed("moves") {
		o.moves = math.MaxInt32
	}
	method, err := placeMethod(o.policy, o.method, command.Flags().Changed("policy"))
	if err != nil {
		return err
	}
	if err := output.Report.Allow(o.report, path, o.policy); err != nil {
		return err
	}
	log := progress.New(command.ErrOrStderr())
	cluster, dc, err := o.load(command, path, log)
	if err != nil {
		return err
	}
	if o.printInstance {
		return printJSON(command, cluster.Instance)
	}
	answer := placeAnswer{ProblemsBefore: append([]placement.Problem{}, dc.Problems()...)}
	request := placement.Request{Tenants: cluster.Tenants, Migrations: o.moves, Repair: o.repair}
	answer.Answer, err = dc.Solve(method, request)
	if err != nil {
		return fault.Input("%s: %w", path, err)
	}
	answer.Moves = cluster.Named(answer.Answer.Moves)
	warnOfProblems(log, dc, answer.Problems)
	if o.report != "" {
		before, _ := cluster.DataCenter() // it loaded a moment ago
		plan := report.Plan{
			Name: filepath.Base(path), Before: before, After: dc, Answer: answer.Answer, Moves: answer.Moves,
			Notes: cluster.Notes,
		}
		if err := output.WriteFile(o.report, plan.Write); err != nil {
			return err
		}
	}
	return printJSON(command, answer)
}

func placeMethod(policyPath, name string, hasPolicy bool) (placement.Method, error) {
	switch {
	case hasPolicy && name != "":
		return nil, fault.Input("give --policy or --method, not both")
	case hasPolicy:
		loaded, err := placement.Load(policyPath)
		if err != nil {
			return nil, fault.Input("%w", err)
		}
		return loaded, nil
	case strings.EqualFold(name, "mfip"):
		return placement.MFIP(), nil
	case strings.EqualFold(name, "greedy") || name == "":
		return placement.Greedy(), nil
	}
	return nil, fault.Input("--method is %q; it must be greedy or mfip", name)
}
