package dataset

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	derpTrainingSteps = 5000
	derpTestSteps     = 2000
)

// DERPSimple returns the DERP paper's simple scenario, a minute to a step: a sine load,
// a read share and seven inputs of noise. The load's period halves at step 5,000.
func DERPSimple(seed int64) *Metrics { return derp(seed, 7, nil) }

// DERPComplex adds an I/O rate and a RAM size, which both cost capacity, and has five inputs of noise.
func DERPComplex(seed int64) *Metrics {
	return derp(seed, 5, map[string]func(int) float64{
		"io": func(t int) float64 { return 0.6 + 0.4*wave(t, 195) },
		"small_ram": func(t int) float64 {
			return float64(1 - t%440/220)
		},
	})
}

func derp(seed int64, noiseInputs int, more map[string]func(int) float64) *Metrics {
	random := rand.New(rand.NewPCG(uint64(seed), 3))
	table := &Metrics{Columns: map[string][]float64{}}
	add := func(name string, value float64) { table.Columns[name] = append(table.Columns[name], value) }
	for t := range derpTrainingSteps + derpTestSteps + 1 {
		period := 250.0
		if t >= derpTrainingSteps {
			period = 125
		}
		table.Times = append(table.Times, generatedStart.Add(time.Duration(t)*time.Minute))
		add(Load, 50+50*wave(t, period))
		add(ReadShare, 0.75+0.25*wave(t, 340))
		for name, formula := range more {
			add(name, formula(t))
		}
		for i := range noiseInputs {
			add("noise_"+strconv.Itoa(i+1), float64(random.IntN(256))/256)
		}
	}
	return table
}

func wave(t int, period float64) float64 { return math.Sin(2 * math.Pi * float64(t) / period) }
