package job

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	_ "time/tzdata" // a small container has no zone files

	"github.com/tideline/tideline/internal/table"
	"github.com/tideline/tideline/runtime/trainer"
)

// The limits of a scaling job.
const (
	maxNodes   = trainer.MostNodes
	maxActions = 64
	maxColumns = 32
	maxSteps   = 2000 // of a resize, a cooldown or a bridged gap
)

// Scaling is a job of the task scaling. docs/jobs.md describes each key.
type Scaling struct {
	Common
	Demand    Demand    `json:"demand"`
	Cluster   Cluster   `json:"cluster"`
	Prices    Prices    `json:"prices,omitzero"`
	Reward    Reward    `json:"reward"` // filled in from Prices, where the job gives those
	Objective Objective `json:"objective,omitzero"`
	Agent     Agent     `json:"agent"`
	Calendar  string    `json:"calendar,omitempty"` // the path of a file of events

	// Unpriced says that the job puts no price on bad service. It wants the fewest nodes that meet its objective.
	Unpriced bool `json:"-"`
}

// Demand says what load came when.
type Demand struct {
	Path     string            `json:"path"`
	Columns  map[string]string `json:"columns,omitempty"`
	Step     Duration          `json:"step"`
	Scale    float64           `json:"scale"`
	Signal   string            `json:"signal"`
	Timezone string            `json:"timezone"`
	Seasonal bool              `json:"seasonal"`
	Features []string          `json:"features,omitempty"`
	MaxGap   Gap               `json:"max_gap"`
	From     time.Time         `json:"from,omitzero"`
	TestFrom time.Time         `json:"test_from,omitzero"`
	Until    time.Time         `json:"until,omitzero"`
}

// Cluster says how the cluster answers, and how it may be resized.
type Cluster struct {
	Recordings      []string                `json:"recordings,omitempty"`
	Columns         map[string]string       `json:"columns,omitempty"`
	CapacityPerNode float64                 `json:"capacity_per_node,omitempty"`
	CapacityEffects map[string][][2]float64 `json:"capacity_effects,omitempty"`
	MinNodes        int                     `json:"min_nodes"`
	MaxNodes        int                     `json:"max_nodes"`
	InitialNodes    int                     `json:"initial_nodes"`
	Actions         Actions                 `json:"actions"`
	Boot            Duration                `json:"boot"`
	Drain           Duration                `json:"drain"`
	ResizeDrag      float64                 `json:"resize_drag"`
	Streaming       Duration                `json:"streaming,omitempty"`
	Settle          Duration                `json:"settle,omitempty"`
	SettleDrag      float64                 `json:"settle_drag,omitempty"`
	MostPerDay      int                     `json:"max_resizes_per_day,omitempty"`
	Resize          string                  `json:"resize"`
	MultipleOf      int                     `json:"multiple_of"`
	Cooldown        Duration                `json:"cooldown"`
	Stateless       bool                    `json:"stateless"`
}

// Reward holds the prices of one row.
type Reward struct {
	Throughput float64 `json:"throughput"` // of a unit of load that goes unserved
	Nodes      float64 `json:"nodes"`
	Latency    float64 `json:"latency"`            // of a millisecond
	SlowRow    float64 `json:"slow_row,omitempty"` // of breaking a limit of the objective
	Resize     float64 `json:"resize,omitempty"`   // of one that begins in it
}

// Served reports whether only throughput can be seen.
func (d Demand) Served() bool { return d.Signal == "served" }

// FromMonitoring reports whether the cluster is to be modelled on the demand's own table.
func (c *Cluster) FromMonitoring() bool { return len(c.Recordings) == 0 && c.CapacityPerNode == 0 }

// Scaling returns the document as a checked scaling job, with its defaults filled in.
func (d *Document) Scaling() (*Scaling, error) {
	j := &Scaling{
		Common:  d.Defaults(),
		Demand:  Demand{Scale: 1, Signal: "offered", Timezone: "UTC", Seasonal: true, MaxGap: Gap{steps: 15}},
		Cluster: Cluster{Resize: "parallel", MultipleOf: 1},
		Agent:   d.agentDefaults(),
	}
	if err := d.decodeJob(j, &j.Common); err != nil {
		return nil, err
	}
	c := &j.Cluster
	err := cmp.Or(d.require("demand.path", "demand.step"), d.requireLimits(c), d.settlePrices(j))
	if err != nil {
		return nil, d.Errorf("%w", err)
	}
	d.settleSizes(c)
	if c.FromMonitoring() {
		d.settleAsDeployment(c)
	}
	if !d.Has("cluster.stateless") {
		movesData := len(c.Recordings) > 0 || strings.EqualFold(c.Resize, "serial") || c.MultipleOf != 1
		c.Stateless = !movesData && c.Cooldown == 0 && c.Settle == 0
	}
	if j.Objective.LimitsRows() && !d.Has("objective.slow_share") {
		j.Objective.SlowShare = DefaultSlowShare
	}
	checkResizes := func() error { return c.checkResizes("demand", j.Demand.Step) }
	err = d.checkInTurn(
		j.Demand.check, j.checkReplayed, c.checkSizes, checkResizes,
		j.checkCapacity, j.checkPrices, j.checkObjective, j.Agent.check,
	)
	if err != nil {
		return nil, err
	}
	return j, nil
}

// checkInTurn stops at the first check that fails, so each may rely on those before it.
func (d *Document) checkInTurn(checks ...func() error) error {
	for _, check := range checks {
		if err := check(); err != nil {
			return d.Errorf("%w", err)
		}
	}
	return nil
}

func checkStep(section string, step Duration, maxGap Gap) error {
	switch {
	case step < Duration(time.Second) || step > Duration(24*time.Hour):
		return fmt.Errorf("%s.step must be from 1s to 24h, not %v", section, step)
	case maxGap.Steps(step) < 0 || maxGap.Steps(step) > maxSteps:
		return fmt.Errorf("%s.max_gap must be from 0 to %d steps", section, maxSteps)
	}
	return nil
}

// requireLimits asks for the sizes, unless monitoring will show them. Until it is read, any size is allowed.
func (d *Document) requireLimits(c *Cluster) error {
	if !c.FromMonitoring() {
		return d.require("cluster.min_nodes", "cluster.max_nodes")
	}
	if !d.Has("cluster.min_nodes") {
		c.MinNodes = 1
	}
	if !d.Has("cluster.max_nodes") {
		c.MaxNodes = maxNodes
	}
	return nil
}

// settleAsDeployment lets a monitored service go to any size at any time, unless the job says how it resizes.
func (d *Document) settleAsDeployment(c *Cluster) {
	if d.Has("cluster.actions") && !c.Actions.Any() {
		return
	}
	c.Actions = nil
	if !d.Has("cluster.resize") && !c.oneAtATime() {
		c.Resize = "overlap"
	}
}

// settleSizes fills in the keys whose defaults follow from the racks.
func (d *Document) settleSizes(c *Cluster) {
	if !d.Has("cluster.initial_nodes") && c.MultipleOf > 0 {
		c.InitialNodes = (c.MinNodes + c.MultipleOf - 1) / c.MultipleOf * c.MultipleOf
	}
	if !d.Has("cluster.actions") {
		c.Actions = []int{-c.MultipleOf, 0, c.MultipleOf}
	}
	c.Actions = slices.Compact(slices.Sorted(slices.Values(c.Actions)))
}

func (d *Demand) check() error {
	if _, err := loadZone(d.Timezone); err != nil {
		return fmt.Errorf("demand.timezone: %w", err)
	}
	if err := checkStep("demand", d.Step, d.MaxGap); err != nil {
		return err
	}
	switch {
	case d.Scale <= 0:
		return errors.New("demand.scale must be above 0")
	case len(d.Features) > maxColumns:
		return fmt.Errorf("demand.features may name up to %d columns", maxColumns)
	}
	for i, name := range d.Features {
		// Keys that name columns arrive in lower case, so these must match them.
		d.Features[i] = strings.ToLower(name)
		if slices.Contains([]string{"time", "load", "requests"}, d.Features[i]) {
			return fmt.Errorf("demand.features cannot hold %s: "+
				"a feature is a column besides the load that does not depend on the size", name)
		}
	}
	return cmp.Or(
		oneOf("demand.signal", &d.Signal, "offered", "served"),
		checkRenamed("demand", d.Columns, slices.Concat(metricsColumns, d.Features)),
	)
}

func (c *Cluster) checkSizes() error {
	switch {
	case c.MinNodes < 1 || c.MaxNodes > maxNodes:
		return fmt.Errorf("cluster.min_nodes and max_nodes must be from 1 to %d", maxNodes)
	case c.MinNodes > c.MaxNodes:
		return fmt.Errorf("cluster.min_nodes (%d) is above cluster.max_nodes (%d)", c.MinNodes, c.MaxNodes)
	case c.MultipleOf < 1 || c.MaxNodes/c.MultipleOf*c.MultipleOf < c.MinNodes:
		return fmt.Errorf("cluster.multiple_of (%d) leaves no size from %d to %d", c.MultipleOf, c.MinNodes, c.MaxNodes)
	case c.InitialNodes < c.MinNodes || c.InitialNodes > c.MaxNodes:
		return fmt.Errorf("cluster.initial_nodes (%d) is not within min_nodes and max_nodes (%d to %d)",
			c.InitialNodes, c.MinNodes, c.MaxNodes)
	case c.InitialNodes%c.MultipleOf != 0:
		return fmt.Errorf("cluster.initial_nodes (%d) is not a multiple of cluster.multiple_of (%d)",
			c.InitialNodes, c.MultipleOf)
	}
	return c.checkActions()
}

func (c *Cluster) checkActions() error {
	if c.Actions.Any() {
		return nil
	}
	largest := max(-slices.Min(c.Actions), slices.Max(c.Actions))
	if len(c.Actions) > maxActions || !slices.Contains(c.Actions, 0) || largest > maxNodes {
		return fmt.Errorf("cluster.actions must be up to %d changes of up to %d nodes, with 0 among them",
			maxActions, maxNodes)
	}
	// An action that breaks a rack can never be taken.
	c.Actions = slices.DeleteFunc(c.Actions, func(change int) bool { return change%c.MultipleOf != 0 })
	if c.Actions[0] == 0 || c.Actions[len(c.Actions)-1] == 0 {
		return fmt.Errorf("cluster.actions needs a way to grow and a way to shrink, in multiples of %d", c.MultipleOf)
	}
	return nil
}

func (j *Scaling) checkCapacity() error {
	c := &j.Cluster
	fitted := len(c.Recordings) > 0
	switch {
	case fitted && (c.CapacityPerNode != 0 || len(c.CapacityEffects) > 0):
		return errors.New("give cluster.recordings or state the capacity (capacity_per_node, capacity_effects), " +
			"not both")
	case c.CapacityPerNode < 0, !fitted && c.CapacityPerNode == 0 && len(c.CapacityEffects) > 0:
		return errors.New("give cluster.recordings, or a cluster.capacity_per_node above 0")
	case len(c.CapacityEffects) > maxColumns:
		return fmt.Errorf("cluster.capacity_effects may name up to %d columns", maxColumns)
	}
	for _, name := range slices.Sorted(maps.Keys(c.CapacityEffects)) {
		points := c.CapacityEffects[name]
		for i := 1; i < len(points); i++ {
			if points[i][0] <= points[i-1][0] {
				return fmt.Errorf("cluster.capacity_effects.%s must list [value, share] pairs by rising value", name)
			}
		}
	}
	return checkRenamed("cluster", c.Columns, metricsColumns)
}

var metricsColumns = []string{
	table.Time, table.Load, table.Requests, table.Throughput, table.Nodes, table.NodesWanted,
	table.LatencyMS, table.LatencyP99MS, table.ReadShare, table.CPU, table.CPUPerNode,
}

func checkRenamed(section string, renamed map[string]string, known []string) error {
	for _, name := range slices.Sorted(maps.Keys(renamed)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown key %s.columns.%s; it maps %s to the table's own names",
				section, name, strings.Join(known, ", "))
		}
	}
	return nil
}

// oneOf checks a key whose value is one of a few words, in any letter case.
func oneOf(key string, value *string, words ...string) error {
	if !slices.Contains(words, strings.ToLower(*value)) {
		return fmt.Errorf("%s is %q; it must be one of %s", key, *value, strings.Join(words, ", "))
	}
	*value = strings.ToLower(*value)
	return nil
}
