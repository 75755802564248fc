package forecaster

import (
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/stat"
)

// vary returns some weeks of a real load, changed as another service's might differ: in its step, its swing and
// its base, and now and then by an accident.
func vary(recorded []float64, random *rand.Rand) load {
	l := load{step: PoolStep}
	length := min(len(recorded), int(logUniform(random, 2000, 12000)))
	recorded = recorded[random.IntN(len(recorded)-length+1):][:length]
	power, base := logUniform(random, 0.7, 1.4), 0.0
	if random.IntN(3) == 0 {
		base = stat.Mean(recorded, nil) * logUniform(random, 0.1, 3)
	}
	for _, value := range recorded {
		l.values = append(l.values, math.Pow(value+base, power))
	}
	switch chance := random.Float64(); {
	case chance < 0.15:
		l = l.coarser([]int{2, 3, 6, 12}[random.IntN(4)])
	case chance < 0.27:
		l = l.finer(random)
	}
	if random.IntN(4) == 0 {
		l.addAccidents(random)
	}
	return l
}

// coarser takes the mean of every so many steps.
func (l load) coarser(by int) load {
	coarse := load{step: l.step * time.Duration(by)}
	for from := 0; from+by <= len(l.values); from += by {
		coarse.values = append(coarse.values, stat.Mean(l.values[from:from+by], nil))
	}
	return coarse
}

// finer makes five steps of each, on a straight line with noise.
func (l load) finer(random *rand.Rand) load {
	const by = 5
	fine, noise := load{step: l.step / by}, logUniform(random, 0.005, 0.08)
	for i, next := range l.values[1:] {
		for part := range by {
			value := l.values[i] + (next-l.values[i])*float64(part)/by
			fine.values = append(fine.values, value*math.Exp(noise*random.NormFloat64()))
		}
	}
	return fine
}

// addAccidents adds a few of what no pattern foretells: outages, lasting steps, surges and changes of the clocks.
func (l *load) addAccidents(random *rand.Rand) {
	for range 1 + random.IntN(4) {
		rest := l.values[random.IntN(len(l.values)):]
		some := rest[:min(int(logUniform(random, 1, 60)), len(rest))]
		switch random.IntN(4) {
		case 0:
			scale(some, logUniform(random, 0.001, 0.4))
			// What could not be served comes back on top of the rest.
			after := rest[len(some):]
			scale(after[:min(random.IntN(4), len(after))], logUniform(random, 1, 1.6))
		case 1:
			scale(rest, logUniform(random, 0.55, 1.8))
		case 2:
			height, ramp := logUniform(random, 0.2, 3), 1+random.Float64()*float64(len(some))/2
			for i := range some {
				some[i] *= 1 + height*min(float64(i+1)/ramp, float64(len(some)-i)/ramp, 1)
			}
		default:
			hour := min(int(time.Hour/l.step), len(rest))
			if random.IntN(2) == 0 {
				copy(rest, rest[hour:])
			} else {
				copy(rest[hour:], rest)
			}
		}
	}
}

func scale(values []float64, factor float64) {
	for i := range values {
		values[i] *= factor
	}
}
