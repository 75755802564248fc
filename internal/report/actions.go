package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/runtime/scaling"
	"github.com/tideline/tideline/runtime/trainer"
)

const (
	mapLoads = 64
	mapSizes = 32
)

// actionMap is drawn in hundredths of its width and height.
type actionMap struct {
	Cells, Legend        []actionCell
	Visits, Loads, Sizes []mark
}

type actionCell struct {
	X, Y, Width, Height float64
	Class, Label        string
}

type mark struct {
	X, Y  float64
	Label string
}

func (m actionMap) view() (string, any) { return "actions", m }

// mapGrid has a column for each of mapLoads loads, and a line for each size, from the bottom up.
type mapGrid struct {
	topLoad float64
	sizes   []int
}

func (g mapGrid) load(column float64) float64 { return g.topLoad * column / mapLoads }
func (g mapGrid) x(column float64) float64    { return 100 * column / mapLoads }
func (g mapGrid) y(line float64) float64      { return 100 - 100*line/float64(len(g.sizes)) }

// actionMap asks the policy about each load and size, up to somewhat beyond those of the test.
func (s Scaling) actionMap() []Block {
	spec := s.Policy.Spec()
	peak := spec.Capacity.Of(spec.MinNodes)
	for _, row := range s.rows() {
		peak = max(peak, s.World.Scale*row.Load)
	}
	largest := 1.5*slices.Max(s.Tracks[scorecard.Learned].Billed) + 2*float64(spec.MultipleOf)
	grid := mapGrid{topLoad: 1.25 * peak, sizes: mappedSizes(&spec, largest)}

	cells, fallsBack := s.actionCells(&spec, grid)
	m := actionMap{Cells: cells, Visits: s.visits(grid)}
	const mostSizeLabels = 12
	for line := 0; line < len(grid.sizes); line += (len(grid.sizes) + mostSizeLabels - 1) / mostSizeLabels {
		m.Sizes = append(m.Sizes, mark{Y: grid.y(float64(line) + 0.5), Label: Number(float64(grid.sizes[line]))})
	}
	for load := 0.0; load < 0.96*grid.topLoad; load += roundStep(grid.topLoad / 5) {
		m.Loads = append(m.Loads, mark{X: 100 * load / grid.topLoad, Label: Number(load)})
	}
	for _, change := range shownChanges(&spec) {
		class, label := describeChange(&spec, change)
		m.Legend = append(m.Legend, actionCell{Class: class, Label: label})
	}
	return []Block{m, mapNote(&spec, fallsBack)}
}

// actionCells joins the neighbours in a line that have the same answer, and reports whether the rule gave any.
func (s Scaling) actionCells(spec *trainer.Spec, grid mapGrid) (cells []actionCell, fallsBack bool) {
	answer := s.steadyAnswer(spec)
	for line, nodes := range grid.sizes {
		answers := make([]steadyDecision, mapLoads)
		for column := range answers {
			answers[column] = answer(grid.load(float64(column)+0.5), nodes)
			if spec.AnySize() {
				answers[column].change = roundedShare(answers[column].change, nodes)
			}
		}
		for from, to := 0, 0; from < mapLoads; from = to {
			for to < mapLoads && answers[to] == answers[from] {
				to++
			}
			left, right := float64(from), float64(to)
			class, label := describeChange(spec, answers[from].change)
			label = fmt.Sprintf("%s, load %s to %s: %s",
				count(nodes, "node"), Number(grid.load(left)), Number(grid.load(right)), label)
			if answers[from].fallback {
				label += ", by the fallback rule"
				fallsBack = true
			}
			cells = append(cells, actionCell{
				X: grid.x(left), Y: grid.y(float64(line + 1)), Width: grid.x(right - left), Height: 100 - grid.y(1),
				Class: class, Label: label,
			})
		}
	}
	return cells, fallsBack
}

// visits marks the middle of each cell in which the policy was during the test.
func (s Scaling) visits(grid mapGrid) (marks []mark) {
	visited := map[mark]bool{}
	for i, row := range s.rows() {
		column := math.Floor(s.World.Scale * row.Load / grid.topLoad * mapLoads)
		line, _ := slices.BinarySearch(grid.sizes, int(s.Tracks[scorecard.Learned].Billed[i]))
		middle := mark{X: grid.x(column + 0.5), Y: grid.y(float64(min(line, len(grid.sizes)-1)) + 0.5)}
		if !visited[middle] {
			visited[middle] = true
			marks = append(marks, middle)
		}
	}
	return marks
}

func mapNote(spec *trainer.Spec, fallsBack bool) Note {
	note := "Each cell is the answer, guard included, to a load that has stayed level at that size. " +
		"In service a trend, the time of day or a recent resize can shift it."
	if spec.Planner != nil {
		note += " A planner also keeps more room the noisier the load has been."
	}
	if len(spec.Metrics) > 0 {
		note += " Other metrics stand at their mean over the test."
	}
	if spec.Logs != nil {
		note += " The policy learned from logs, and never shrinks in a state unlike theirs."
	} else if fallsBack && spec.Planner == nil {
		note += fmt.Sprintf(" Outside loads of %s to %s, the tuned rule decides in place of the network.",
			Number(spec.Covered.Min/2), Number(2*spec.Covered.Max))
	}
	return Note(note)
}

// mappedSizes returns up to mapSizes allowed sizes, evenly from the least to the largest given.
func mappedSizes(spec *trainer.Spec, largest float64) []int {
	least, most := spec.Nearest(0), spec.Nearest(int(largest))
	var sizes []int
	for i := range mapSizes {
		sizes = append(sizes, spec.Nearest(least+i*(most-least)/(mapSizes-1)))
	}
	return slices.Compact(sizes)
}

type steadyDecision struct {
	change   int
	fallback bool
}

// steadyAnswer returns what the runtime decides after some steps of one load at one size.
func (s Scaling) steadyAnswer(spec *trainer.Spec) func(load float64, nodes int) steadyDecision {
	const steps = 3 // enough for the guard to count a cluster as saturated
	rows, metrics, factor := s.rows(), map[string]float64{}, 0.0
	for _, row := range rows {
		factor += row.Factor / float64(len(rows))
		for _, metric := range spec.Metrics {
			// A policy from logs names its signal as a metric. Left out, it is taken from the load.
			if spec.Logs == nil || metric.Name != spec.Logs.Signal {
				metrics[metric.Name] += row.Metrics[metric.Name] / float64(len(rows))
			}
		}
	}
	scaler, start := s.Policy.NewScaler(), rows[0].Time
	return func(load float64, nodes int) steadyDecision {
		if spec.Served {
			load = s.World.Spec.Response.Throughput(load, factor*s.World.Spec.Capacity.Of(nodes))
		}
		scaler.Rewind(start.Add(-spec.Step))
		o := trainer.Observation{Time: start, Load: load, Nodes: nodes, Metrics: metrics}
		for range steps - 1 {
			_ = scaler.Observe(o) // if it is refused, the decision says so
			o.Time = o.Time.Add(spec.Step)
		}
		decision := scaler.Decide(o.Time, o)
		return steadyDecision{decision.Change, decision.Reason == scaling.ReasonFallback}
	}
}

// changeShares stand in for the actions of a policy that goes to any size. They are percentages of the size.
var changeShares = []int{-50, -25, -10, -1, 0, 1, 10, 25, 50}

func shownChanges(spec *trainer.Spec) []int {
	if spec.AnySize() {
		return changeShares
	}
	return spec.Actions
}

// roundedShare returns the largest of changeShares that a change reaches, and the smallest for any less.
func roundedShare(change, nodes int) int {
	size := max(change, -change)
	rounded := min(size, 1)
	for _, share := range changeShares {
		if share > 0 && 100*size >= share*nodes {
			rounded = share
		}
	}
	if change < 0 {
		return -rounded
	}
	return rounded
}

// describeChange shades a change by its rank among those in its direction.
func describeChange(spec *trainer.Spec, change int) (class, label string) {
	const shades = 4
	changes := shownChanges(spec)
	hold, at := slices.Index(changes, 0), slices.Index(changes, change)
	shade := func(rank, of int) int { return (shades*rank + of - 1) / of }
	amount := fmt.Sprint(max(change, -change))
	switch {
	case spec.AnySize() && amount == "1":
		amount = "under 10%"
	case spec.AnySize():
		amount += "% or more"
	}
	switch {
	case change > 0:
		return fmt.Sprint("grow", shade(at-hold, len(changes)-1-hold)), "add " + amount
	case change < 0:
		return fmt.Sprint("shrink", shade(hold-at, hold)), "remove " + amount
	}
	return "hold", "hold"
}

// roundStep returns the first of 1, 2, 5, 10, 20… or their tenths that reaches least.
func roundStep(least float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(least))))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}
