package forecaster

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/torch"
)

const (
	// Folds is how many parts a job's rows are cut into. Each is forecast by a network that did not learn from it.
	Folds = 4
	// mostExamples bounds the memory of one job: 18 MB.
	mostExamples = 48_000

	fineTuneBatch = 256
	fineTuneRate  = 0.0001
)

// Task is one job's rows to fine-tune on.
type Task struct {
	examples Examples
	seed     uint64
	starts   [Folds + 1]int // where each fold's examples begin
}

// NewTask takes examples from the observations from one on. Those before it are only history.
func NewTask(spec *trainer.Spec, signal []trainer.Observation, from int, seed uint64) *Task {
	t := &Task{seed: seed}
	random := rand.New(rand.NewPCG(seed, 6))
	series, stretches := trainer.NewSeries(spec), trainer.Stretches(spec)
	ordinary := ordinaryLoads(spec, signal)
	chance := mostExamples / float64((len(signal)-from)*len(stretches))
	var examiner trainer.Examiner
	for row := max(from-spec.HistorySteps(), 0); row < len(signal); row++ {
		slot := signal[row].Time.UnixNano() / int64(spec.Step)
		series.Add(slot, signal[row].Load)
		series.MarkUnusual(slot, ordinary[row] < 0)
		if row < from {
			continue
		}
		if ordinary[row] >= 0 && random.Float64() < chance {
			examiner.Look(series, spec.HistorySteps())
			for _, ahead := range stretches {
				if last := row + ahead.To; last < len(signal) && unbroken(spec, signal[row:last+1]) {
					if x, known := drawExample(&examiner, ahead, ordinary[row+1:], random); known {
						t.examples.add(&x)
					}
				}
			}
		}
		t.starts[FoldOf(row, from, len(signal))+1] = t.examples.Len()
	}
	return t
}

// FoldOf returns the fold of a row, where those from one up to another are cut into Folds.
func FoldOf(row, from, to int) int { return max(row-from, 0) * Folds / (to - from) }

// ordinaryLoads has −1 for the load of an event, which the calendar foretells and the forecaster need not.
func ordinaryLoads(spec *trainer.Spec, signal []trainer.Observation) (loads []float64) {
	for _, o := range signal {
		during := func(e trainer.Event) bool {
			return e.Factor > 1 && o.Time.After(e.From) && o.Time.Add(-spec.Step).Before(e.Until)
		}
		if slices.ContainsFunc(spec.Calendar, during) {
			o.Load = -1
		}
		loads = append(loads, o.Load)
	}
	return loads
}

func unbroken(spec *trainer.Spec, rows []trainer.Observation) bool {
	return int(rows[len(rows)-1].Time.Sub(rows[0].Time)/spec.Step) == len(rows)-1
}

// Tuned is the outcome of a task.
type Tuned struct {
	// Without has, for each fold, the network that did not learn from it.
	Without [Folds]*trainer.Network
	// All is the mean of their weights. It knows every row, and what only some of them learned by chance is diluted.
	All *trainer.Network
}

// Untuned is the shipped forecaster in every place.
func Untuned() Tuned {
	tuned := Tuned{All: Shipped()}
	for fold := range tuned.Without {
		tuned.Without[fold] = Shipped()
	}
	return tuned
}

// FineTune goes on from the shipped forecaster, for every fold of some tasks as one population.
func FineTune(ctx context.Context, device torch.Device, tasks []*Task, updates int) ([]Tuned, error) {
	// Fewer examples than this would be learned by heart.
	const leastExamples = 2000
	_, _, start := Shipped().Values()
	all := slices.Repeat([]Tuned{Untuned()}, len(tasks))
	var members []member
	var taken []int
	for i, t := range tasks {
		if t.examples.Len() < leastExamples || updates == 0 {
			continue
		}
		taken = append(taken, i)
		for fold := range Folds {
			held := t.starts[fold+1] - t.starts[fold]
			members = append(members, member{
				seed: t.seed*Folds + uint64(fold), start: start, examples: &t.examples,
				first: t.starts[fold+1], count: max(t.examples.Len()-held, 1),
			})
		}
	}
	if len(members) == 0 {
		return all, nil
	}
	learned, err := learn(ctx, device, members, schedule{
		updates: updates, batch: fineTuneBatch, rate: fineTuneRate,
	}, func(int) {})
	for i := 0; i < len(taken) && err == nil; i++ {
		all[taken[i]], err = tasks[taken[i]].conclude(start, learned[i*Folds:][:Folds])
	}
	return all, err
}

// conclude keeps as much of what the folds learned as holds on the rows that they did not see.
// A few days teach a network that the spikes which it saw are the only ones, so that is often a small part.
func (t *Task) conclude(start []trainer.Layer, folds [][]trainer.Layer) (Tuned, error) {
	best, least := Untuned(), math.Inf(1)
	for _, share := range []float32{0.125, 0.25, 0.5, 1} {
		var tuned Tuned
		var loss float64
		var err error
		for fold := range folds {
			tuned.Without[fold], err = moved(start, share, folds[fold:fold+1])
			if err != nil {
				return best, err
			}
			loss += t.examples.loss(tuned.Without[fold], t.starts[fold], t.starts[fold+1])
		}
		// Going further must pay clearly, since the rare loads that matter most have the least say in the loss.
		const clearly = 0.995
		if loss > clearly*least {
			break
		}
		tuned.All, err = moved(start, share, folds)
		if err != nil {
			return best, err
		}
		best, least = tuned, loss
	}
	return best, nil
}

// moved returns a network whose weights lie a share of the way from some to the mean of others.
func moved(start []trainer.Layer, share float32, goals [][]trainer.Layer) (*trainer.Network, error) {
	var layers []trainer.Layer
	each := share / float32(len(goals))
	for i, from := range start {
		layer := trainer.Layer{Weights: slices.Clone(from.Weights), Bias: slices.Clone(from.Bias)}
		for _, goal := range goals {
			for j, weight := range goal[i].Weights {
				layer.Weights[j] += each * (weight - from.Weights[j])
			}
			for j, bias := range goal[i].Bias {
				layer.Bias[j] += each * (bias - from.Bias[j])
			}
		}
		layers = append(layers, layer)
	}
	return trainer.NewForecaster(layers)
}
