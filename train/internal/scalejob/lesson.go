package scalejob

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tideline/tideline/internal/rival"
	"github.com/tideline/tideline/internal/simulate"
	"github.com/tideline/tideline/runtime/scaling"
	"github.com/tideline/tideline/train/internal/dqn"
)

var (
	rawFeatures = []string{"nodes", "load"}

	engineeredFeatures = []string{
		"nodes", "capacity_level", "saturated", "spare", "pressure", "level_before_1", "level_before_2", "mean_8", "mean_64",
		"movement_8", "movement_64", "pressure_ahead_1", "pressure_ahead_2", "pressure_ahead_3", "pressure_ahead_4",
		"spare_ahead_1", "spare_ahead_2", "spare_ahead_3", "spare_ahead_4",
	}
	seasonalFeatures = []string{"history_depth", "day_wave", "day_wave_late", "weekend"}
)

// lesson is what one member of a population learns.
type lesson struct {
	world    *simulate.World
	seed     uint64
	spec     scaling.Spec // of the policy to be
	features []string
	observer *scaling.Policy // computes the features

	segments []simulate.Window // the rows at which a choice may be made
	signal   []scaling.Observation
	memory   int // the rows of history that the features can reach

	allActions bool
	scaleRange float64 // the load is multiplied by up to this, or divided
	discount   float64
	unit       float64 // of cost, which makes rewards of order 1
}

// newLesson prepares to learn a world from the rows of a window.
func (p *problem) newLesson(world *simulate.World, r *rules, window simulate.Window) (*lesson, error) {
	agent := &p.job.Agent
	l := &lesson{world: world, spec: world.Spec, signal: r.signal, allActions: agent.Exploration == "all-actions", scaleRange: 1, memory: 256}
	if l.allActions {
		l.scaleRange = knob("scale", 1.5)
	}
	// Looking a few resizes ahead is enough, and looking further only adds noise.
	horizon := knob("horizon", 3) * float64(world.Duration(world.Spec.Actions[slices.Index(world.Spec.Actions, 0)+1])+1)
	l.discount = cmp.Or(agent.Discount, 1-1/horizon)

	l.features = slices.Clone(rawFeatures)
	if agent.Inputs == "engineered" {
		l.features = slices.Clone(engineeredFeatures)
		if p.job.Demand.Seasonal && time.Duration(window.To)*world.Spec.Step > 3*24*time.Hour {
			l.features = append(l.features, seasonalFeatures...)
			l.memory = min(int(29*24*time.Hour/world.Spec.Step), maxHistory)
		}
		l.features = slices.DeleteFunc(l.features, func(name string) bool { return knob("no_"+name, 0) > 0 })
	}
	for _, name := range p.job.Demand.Features {
		l.features = append(l.features, "metric:"+name)
	}

	l.spec.Forecast, l.spec.Zone = r.forecast, p.zone()
	l.spec.Covered.Min = math.Inf(1)
	for _, o := range r.signal {
		l.spec.Covered = scaling.Range{Min: min(l.spec.Covered.Min, o.Load/l.scaleRange), Max: max(l.spec.Covered.Max, o.Load*l.scaleRange)}
	}
	var err error
	if l.observer, err = scaling.New(l.spec, l.features, nil); err != nil {
		return nil, err
	}
	l.spec.Rule = p.bestRule(world, r)

	for _, segment := range world.Segments(window) {
		if segment.To -= longestAction(world); segment.To > segment.From {
			l.segments = append(l.segments, segment)
		}
	}
	if len(l.segments) == 0 {
		return nil, p.Document.Errorf("gaps leave no stretch of the trace that is as long as a resize; choose a longer demand.step or demand.max_gap")
	}

	var regret, rows float64
	world.Run(window, rival.ByRule(world, l.spec.Rule, r.forecast).Contender, func(step *simulate.Step) {
		regret, rows = regret+step.Cost-leastCost(world, step.Row), rows+1
	})
	l.unit = max(regret/rows, world.Prices.Nodes/4) * knob("unit", 1) * math.Sqrt(1/(1-l.discount))
	return l, nil
}

// member returns the lesson's place in a population, with inputs scaled as a short walk found them:
// to their ranges if raw, as in the paper, and otherwise to their spread.
func (l *lesson) member(raw bool) dqn.Member {
	const states, leastSpread = 2000, 0.1
	columns := make([][]float64, len(l.features))
	probe := *l
	probe.seed = 0
	w := newWalker(&probe)
	for range states {
		for i, value := range w.next(1).State {
			columns[i] = append(columns[i], float64(value))
		}
	}
	member := dqn.Member{Seed: l.seed}
	for i, column := range columns {
		offset, spread := stat.MeanStdDev(column, nil)
		if low, high := slices.Min(column), slices.Max(column); raw {
			offset, spread = (low+high)/2, (high-low)/2
		}
		if engineered := !raw && !strings.HasPrefix(l.features[i], "metric:"); engineered || spread < 1e-6*math.Abs(offset) || spread == 0 {
			spread = max(spread, leastSpread)
		}
		member.Offset, member.Scale = append(member.Offset, float32(offset)), append(member.Scale, float32(1/spread))
	}
	return member
}
