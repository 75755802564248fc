package inspect

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/scaling/rival"
	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/trainer"
)

// describeTask has what loads and describes each task's own part of a file.
var describeTask = map[string]func(io.Writer, *policy.File) error{
	trainer.ScalingTask: describeScaling,
	"placement":         describePlacement,
}

func describePolicy(w io.Writer, file *policy.File) error {
	origin := file.Provenance
	fmt.Fprintf(w, "policy\t%s\ntask\t%s\n", printable(origin.Name), printable(file.Task))
	fmt.Fprintf(w, "format version\t%d\n", file.Version)
	if describe := describeTask[file.Task]; describe != nil {
		if err := describe(w, file); err != nil {
			return err
		}
	}
	if file.Forecaster != nil {
		fmt.Fprintf(w, "forecaster\t%s\n", shapeOf(file.Forecaster))
	}
	switch {
	case file.Network != nil:
		features := printable(strings.Join(file.Features, ", "))
		fmt.Fprintf(w, "network\t%s\nfeatures\t%s\n", shapeOf(file.Network), features)
	case file.Task == trainer.ScalingTask || file.Forecaster == nil:
		fmt.Fprintf(w, "network\tnone: the %s decides\n", scorecard.KindOf(file))
	}
	for _, name := range slices.Sorted(maps.Keys(origin.Data)) {
		fmt.Fprintf(w, "%s\t%s\n", printable(name), printable(origin.Data[name]))
	}
	fmt.Fprintf(w, "seed\t%d\nbuild\t%s\nchecksum\t%s\n", origin.Seed, printable(origin.Build), file.Checksum)
	return nil
}

func shapeOf(network *trainer.Network) string {
	shape := fmt.Sprint(network.Inputs())
	_, _, layers := network.Values()
	for _, layer := range layers {
		shape += fmt.Sprint("-", len(layer.Bias))
	}
	return shape
}

func describeScaling(w io.Writer, file *policy.File) error {
	loaded, err := trainer.OpenPolicy(file)
	if err != nil {
		return err
	}
	spec, signal := loaded.Spec(), "offered load"
	if spec.Served {
		signal = "throughput"
	}
	fmt.Fprintf(w, "step\t%v\n", job.Duration(spec.Step))
	if spec.Logs == nil {
		fmt.Fprintf(w, "signal\t%s, trained from %.6g to %.6g\n", signal, spec.Covered.Min, spec.Covered.Max)
	} else {
		fmt.Fprintf(w, "learned from\tlogs, in %d regions; an action must have been taken %d times in its region\n",
			(len(spec.Logs.Regions)+1)/2, spec.Logs.MinCount)
	}
	for _, metric := range spec.Metrics {
		fmt.Fprintf(w, "needs metric\t%s, trained from %.6g to %.6g\n",
			printable(metric.Name), metric.Covered.Min, metric.Covered.Max)
	}
	actions := fmt.Sprint(spec.Actions)
	if spec.AnySize() {
		actions = "any"
	}
	if spec.Resize.Overlap {
		actions += ", and resizes overlap"
	}
	fmt.Fprintf(w, "nodes\t%d to %d, in multiples of %d\n", spec.MinNodes, spec.MaxNodes, spec.MultipleOf)
	fmt.Fprintf(w, "actions\t%s\n", actions)
	rule := rival.Describe(spec.Rule, spec.Step)
	if spec.Logs != nil {
		rule += "; it only grows, and only beyond the logs"
		if !spec.HasCapacity() {
			rule = "none: beyond the logs it holds"
		}
	}
	fmt.Fprintf(w, "cooldown\t%v\nrule\t%s\n", job.Duration(spec.Step)*job.Duration(spec.CooldownSteps), rule)
	if most := spec.Resize.MostPerDay; most > 0 {
		fmt.Fprintf(w, "resizes\tat most %d in 24 hours\n", most)
	}
	if p := spec.Planner; p != nil {
		fmt.Fprintf(w, "planner\tlooks %v ahead; caution %.3g, far spread %g, reluctance %g\n",
			job.Duration(spec.Step)*job.Duration(slices.Max(p.Ends)), p.Caution, p.FarSpread, p.Reluctance)
	}
	for _, e := range spec.Calendar {
		fmt.Fprintf(w, "event\t%s to %s, factor %g, min_nodes %d: %s\n",
			stamp(e.From), stamp(e.Until), max(e.Factor, 1), e.MinNodes, printable(cmp.Or(e.Name, "no name")))
	}
	return nil
}
