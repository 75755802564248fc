package forecaster

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/torch"
)

const (
	// PoolStep is the step of the real loads to pretrain on.
	PoolStep = 5 * time.Minute
	// DefaultUpdates made the weights that are shipped.
	DefaultUpdates = 250_000

	pretrainBatch = 512
	// Each example is drawn about this often. More would only learn the pool by heart.
	pretrainReuse = 25
	// examplesPerLoad are drawn from one variant of a real load, or from one generated load.
	examplesPerLoad = 600
	generatedShare  = 0.4
)

var hidden = []int{128, 96}

// Pretraining says what to pretrain on, and how.
type Pretraining struct {
	Pool    [][]float64 // real loads, at PoolStep
	Updates int
	Seed    uint64
	Device  torch.Device
	Log     *progress.Log
}

// Pretrain returns a forecaster that has learned from variants of some real loads, and from generated ones.
func Pretrain(ctx context.Context, p Pretraining) (*trainer.Network, error) {
	wanted := max(p.Updates*pretrainBatch/pretrainReuse, examplesPerLoad)
	room := wanted + 2*examplesPerLoad
	examples := &Examples{inputs: make([]float32, 0, room*trainer.ForecasterInputs)}
	random := rand.New(rand.NewPCG(p.Seed, 5))
	bar := p.Log.Start("examples", wanted)
	for examples.Len() < wanted && ctx.Err() == nil {
		before := examples.Len()
		if random.Float64() < generatedShare {
			examples.addLoad(generate(random), random)
		} else {
			examples.addLoad(vary(p.Pool[random.IntN(len(p.Pool))], random), random)
		}
		bar.Add(min(examples.Len(), wanted) - before)
	}
	bar.Close()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}

	shape := mlp.Shape{
		Members: 1, Widths: append(append([]int{trainer.ForecasterInputs}, hidden...), trainer.Quantiles),
	}
	flat := make([]float32, shape.Count())
	shape.Draw(flat, 0, p.Seed)
	only := member{seed: p.Seed, start: shape.Layers(flat, 0), examples: examples, count: examples.Len()}
	bar = p.Log.Start("pretraining", p.Updates)
	defer bar.Close()
	s := schedule{updates: p.Updates, batch: pretrainBatch, rate: 0.002, weightDecay: 0.03}
	learned, err := learn(ctx, p.Device, []member{only}, s, bar.Add)
	if err != nil {
		return nil, err
	}
	return trainer.NewForecaster(learned[0])
}

// load is a series to learn from.
type load struct {
	step   time.Duration
	values []float64
}

// addLoad takes examples from some steps of a load, each with any length of history and any stretch ahead.
func (e *Examples) addLoad(l load, random *rand.Rand) {
	const stretchesPerStep, noCyclesChance, youngChance = 3, 0.06, 0.2
	spec := &trainer.Spec{
		Step: l.step, Forecast: &trainer.Forecast{Lead: 1, Days: 14, Weeks: 4},
		Planner: &trainer.Planner{Floor: FloorOf(l.values) * logUniform(random, 0.4, 2.5)},
	}
	if random.Float64() < noCyclesChance {
		spec.Forecast.Days = 0
		spec.Forecast.Weeks = 0
	}
	series := trainer.NewSeries(spec)
	var examiner trainer.Examiner
	chance := examplesPerLoad / stretchesPerStep / float64(len(l.values))
	for slot, value := range l.values {
		series.Add(int64(slot), value)
		if random.Float64() > chance {
			continue
		}
		reach := math.MaxInt32
		if random.Float64() < youngChance {
			reach = int(logUniform(random, 1, 5000)) - 1
		}
		examiner.Look(series, reach)
		for range stretchesPerStep {
			x, known := drawExample(&examiner, drawStretch(random, l.step), l.values[slot+1:], random)
			// A miss costs more where the load moves more, so such examples are kept more often.
			const lively = 0.3
			if known && random.Float64() < math.Sqrt(float64(x.scale)/lively) {
				e.add(&x)
			}
		}
	}
}

// FloorOf returns a load that is small beside most of some loads.
func FloorOf(loads []float64) float64 { return max(stat.Mean(loads, nil)/10, 1e-30) }

// drawStretch is like those that planners ask for: a single near step, or up to the later half of a time.
func drawStretch(random *rand.Rand, step time.Duration) trainer.Stretch {
	farthest := min(max(float64(8*time.Hour/step), 16), 200)
	if random.IntN(2) == 0 {
		farthest = 12
	}
	to := int(logUniform(random, 1, farthest+1))
	return trainer.Stretch{From: to - random.IntN(to/2+1), To: to}
}

func logUniform(random *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, random.Float64())
}
