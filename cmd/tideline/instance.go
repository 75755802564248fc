package main

import (
	"encoding/json"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/placement/inventory"
	"github.com/tideline/tideline/runtime/placement"
)

const instanceHelp = "INSTANCE is Tideline's own JSON, or - for standard input, or the output of either of:\n" +
	"  kubectl get nodes,pods --all-namespaces -o json\n" +
	"  pvesh get /cluster/resources --output-format json"

// instanceFlags change an instance as it is read. The commands place and what-if share them.
type instanceFlags struct {
	drain      []string
	overcommit map[string]string
}

func (f *instanceFlags) addTo(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.drain, "drain", nil, "count the machine or rack `ID` as drained; may be repeated")
	command.Flags().StringToStringVar(&f.overcommit, "overcommit", nil,
		"hand out more than machines have, by these `RATIOS`, such as cores=4,memory=1.2")
}

// load returns the instance at a path with its data center, and warns of what its source left out.
func (f *instanceFlags) load(
	command *cobra.Command, path string, log *progress.Log,
) (*inventory.Cluster, *placement.DataCenter, error) {
	cluster, err := f.read(command, path)
	if err != nil {
		return nil, nil, err
	}
	for _, note := range cluster.Notes {
		log.Warn("%s", note)
	}
	dc, err := cluster.DataCenter()
	if err != nil {
		return nil, nil, fault.Input("%s: %w", path, err)
	}
	return cluster, dc, nil
}

func (f *instanceFlags) read(command *cobra.Command, path string) (*inventory.Cluster, error) {
	overcommit, err := f.ratios()
	if err != nil {
		return nil, err
	}
	source := io.NopCloser(command.InOrStdin())
	if path != "-" {
		source, err = os.Open(path)
		if err != nil {
			return nil, fault.Input("%w", err)
		}
	}
	defer source.Close()
	cluster, err := inventory.Read(source)
	if err == nil {
		err = overcommit.Apply(cluster.Nodes)
	}
	if err != nil {
		return nil, fault.Input("%s: %w", path, err)
	}
	for _, id := range f.drain {
		i := slices.IndexFunc(cluster.Nodes, func(node placement.Node) bool { return node.ID == id })
		if i < 0 {
			return nil, fault.Input("--drain: %s has no machine or rack %q", path, id)
		}
		cluster.Nodes[i].Drained = true
	}
	return cluster, nil
}

func (f *instanceFlags) ratios() (overcommit placement.Overcommit, _ error) {
	for key, text := range f.overcommit {
		ratio, err := strconv.ParseFloat(text, 64)
		switch {
		case err != nil || ratio <= 0:
			return overcommit, fault.Input("--overcommit: %s is %q; it must be a number above 0", key, text)
		case key == "cores":
			overcommit.Cores = ratio
		case key == "memory" || key == "memory_gb":
			overcommit.Memory = ratio
		default:
			return overcommit, fault.Input("--overcommit takes cores and memory, not %q", key)
		}
	}
	return overcommit, nil
}

// warnOfProblems makes sure that a wrong state is seen, even where the answer goes to a file.
func warnOfProblems(log *progress.Log, dc *placement.DataCenter, problems []placement.Problem) {
	const shown = 5
	for _, problem := range problems[:min(len(problems), shown)] {
		log.Warn("%s", problem.Reason)
	}
	if len(problems) > shown {
		log.Warn("%d more are listed under problems", len(problems)-shown)
	}
	var cores, used float64
	for number := range dc.NodeCount() {
		cores += dc.Usage(number).Cores
		used += dc.Usage(number).UsedCores
	}
	if used > cores {
		log.Warn("the VMs have %.1f times the cores of all machines together; "+
			"if cores are meant to be shared, give a ratio, such as --overcommit cores=4", used/cores)
	}
}

func printJSON(command *cobra.Command, value any) error {
	encoder := json.NewEncoder(command.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
