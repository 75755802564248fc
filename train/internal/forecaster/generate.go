package forecaster

import (
	"math"
	"math/rand/v2"
	"time"
)

var generatedSteps = []time.Duration{
	15 * time.Second, time.Minute, time.Minute, 2 * time.Minute,
	PoolStep, PoolStep, PoolStep, PoolStep, PoolStep, PoolStep, 15 * time.Minute, 30 * time.Minute,
}

// generator makes up one load. Each of its parts is left out of some.
type generator struct {
	load
	random *rand.Rand
	day    int // in steps
}

// generate returns a load with what the real ones have too little of: spikes, bursts, scheduled jobs and accidents.
func generate(random *rand.Rand) load {
	g := generator{random: random}
	g.step = generatedSteps[random.IntN(len(generatedSteps))]
	g.day = int(24 * time.Hour / g.step)
	g.values = make([]float64, min(int(float64(g.day)*g.between(4, 30)), 25000))
	g.setCycle()
	for _, part := range []struct {
		chance float64
		add    func()
	}{
		{0.3, g.addScheduled}, {0.45, g.addBursts}, {0.85, g.addDrift}, {0.95, g.addNoise},
		{0.12, g.addCeiling}, {0.4, func() { g.addAccidents(random) }},
	} {
		if random.Float64() < part.chance {
			part.add()
		}
	}
	return g.load
}

func (g *generator) between(low, high float64) float64 { return logUniform(g.random, low, high) }

// shape returns a smooth curve over one period, from a few harmonics. It swings by about 1 either way.
func (g *generator) shape(period int) []float64 {
	curve := make([]float64, period)
	falloff := g.between(0.8, 2.5)
	for harmonic := 1; harmonic <= 8; harmonic++ {
		size, phase := g.between(0.5, 1.2)/math.Pow(float64(harmonic), falloff), 2*math.Pi*g.random.Float64()
		for i := range curve {
			curve[i] += size * math.Sin(phase+2*math.Pi*float64(harmonic*i)/float64(period))
		}
	}
	return curve
}

// setCycle starts the load as flat, as a wave of any period, or as days of which the weekends differ.
func (g *generator) setCycle() {
	period, swing := g.day, g.between(0.1, 1.3)
	switch chance := g.random.Float64(); {
	case chance < 0.12:
		swing = 0
	case chance < 0.2:
		period = int(g.between(20, 600))
	}
	weekday, weekend := g.shape(period), g.shape(period)
	unlike, lower := g.random.Float64()*float64(g.random.IntN(2))*0.6, g.between(0.55, 1.15)
	isWeekend := 0.0
	for i := range g.values {
		// A weekend comes and goes within a few hours.
		isWeekend += (float64(i/g.day%7/5) - isWeekend) * min(8/float64(g.day), 1)
		level := weekday[i%period] + unlike*isWeekend*(weekend[i%period]-weekday[i%period])
		g.values[i] = math.Exp(swing*level) * (1 + isWeekend*(lower-1))
	}
}

// addScheduled adds jobs that come round each hour or day, though not always, nor always on time.
func (g *generator) addScheduled() {
	for range 1 + g.random.IntN(4) {
		period := max([]int{
			g.day / 48, g.day / 24, g.day / 24, g.day / 6, g.day, g.day, g.day, g.day,
		}[g.random.IntN(8)], 3)
		length := g.between(1, max(float64(period)/8, 1.5))
		height, uneven := g.between(0.1, 4), g.between(0.02, 0.5)
		jitter := float64(g.random.IntN(2)) * g.between(0.002, 0.03) * float64(period)
		missed := float64(g.random.IntN(2)) * g.between(0.02, 0.5)
		ramp := float64(g.random.IntN(2)) * g.random.Float64()
		for at := g.random.IntN(period); at < len(g.values); at += period {
			if g.random.Float64() >= missed {
				g.addPulse(at+int(jitter*g.random.NormFloat64()), length, height*g.lognormal(uneven), ramp)
			}
		}
	}
}

// addBursts adds pulses at random times, which cluster, and may keep to some hours of the day.
func (g *generator) addBursts() {
	rate, length := g.between(0.0008, 0.08), g.between(1, 14)
	height, uneven := g.between(0.08, 4), g.between(0.2, 0.9)
	hours, bound := g.shape(g.day), float64(g.random.IntN(2))*g.between(0.7, 3)
	contagion, ramp := float64(g.random.IntN(2))*g.between(0.2, 0.8), g.random.Float64()
	if g.random.IntN(3) == 0 {
		ramp = 0
		length = 1 // lone spikes
		rate = g.between(0.003, 0.05)
	}
	const memory = 15 // steps
	excitement := 0.0
	for i := range g.values {
		excitement *= 1 - 1.0/memory
		if g.random.Float64() < min(rate*math.Exp(bound*(hours[i%g.day]-0.5))+excitement, 0.4) {
			g.addPulse(i, max(length*g.lognormal(0.5), 1), height*g.lognormal(uneven), ramp)
			excitement += contagion / memory
		}
	}
}

// addPulse adds load for some steps. It climbs, and then falls, over a share of them.
func (g *generator) addPulse(from int, length, height, ramp float64) {
	steps := int(length) + 1
	for i := max(-from, 0); i < steps && from+i < len(g.values); i++ {
		edge := 1 + ramp*length/2
		g.values[from+i] += height * min(float64(i+1)/edge, (length-float64(i))/edge, 1)
	}
}

// addDrift adds slow swings, as of a busier day or a busier hour.
func (g *generator) addDrift() {
	for _, memory := range []float64{g.between(3, 40), g.between(40, 1500)} {
		size, drift, smooth := g.between(0.005, 0.2), 0.0, 0.0
		inertia := g.between(1, 6)
		for i := range g.values {
			drift += -drift/memory + size*math.Sqrt(2/memory)*g.random.NormFloat64()
			smooth += (drift - smooth) / inertia
			g.values[i] *= math.Exp(smooth)
		}
	}
}

// addNoise may have heavy tails, and may be relatively larger where the load is low.
func (g *generator) addNoise() {
	size, heavy, ofCounts := g.between(0.003, 0.15), g.random.Float64()*0.6, g.random.Float64()/2
	for i, value := range g.values {
		g.values[i] *= g.lognormal(size * g.lognormal(heavy) * math.Pow(max(value, 0.05), -ofCounts))
	}
}

// addCeiling stops the load at a limit, as a queue's consumers or a saturated cluster do.
func (g *generator) addCeiling() {
	ceiling := 0.0
	for range int(g.between(3, 30)) {
		ceiling = max(ceiling, g.values[g.random.IntN(len(g.values))])
	}
	for i, value := range g.values {
		g.values[i] = min(value, ceiling*g.lognormal(0.004))
	}
}

func (g *generator) lognormal(spread float64) float64 {
	return math.Exp(spread * g.random.NormFloat64())
}
