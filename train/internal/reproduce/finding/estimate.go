package finding

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Estimate is a mean with its 95% interval, by Student's t. Fewer than two values give no interval.
type Estimate struct {
	Mean  float64 `json:"mean"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	Count int     `json:"count"`
}

// Mean estimates the mean of a measure of some runs.
func Mean[Run any](runs []Run, measure func(Run) float64) Estimate {
	values := make([]float64, len(runs))
	for i, run := range runs {
		values[i] = measure(run)
	}
	switch len(values) {
	case 0:
		return Estimate{}
	case 1:
		return Estimate{values[0], values[0], values[0], 1}
	}
	n := float64(len(values))
	mean, deviation := stat.MeanStdDev(values, nil)
	margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * deviation / math.Sqrt(n)
	return Estimate{mean, mean - margin, mean + margin, len(values)}
}

// Where returns the runs that pass a test.
func Where[Run any](runs []Run, test func(Run) bool) (passed []Run) {
	for _, run := range runs {
		if test(run) {
			passed = append(passed, run)
		}
	}
	return passed
}

// Times returns the estimate in another unit.
func (e Estimate) Times(factor float64) Estimate {
	return Estimate{factor * e.Mean, factor * e.Low, factor * e.High, e.Count}
}

// Text writes the mean and the interval's half width, with so many decimals.
func (e Estimate) Text(decimals int) string {
	switch e.Count {
	case 0:
		return "–"
	case 1:
		return fmt.Sprintf("%.*f", decimals, e.Mean)
	}
	return fmt.Sprintf("%.*f ± %.*f", decimals, e.Mean, decimals, e.High-e.Mean)
}

// Above says whether the whole interval is above a value, or none of it is.
func (e Estimate) Above(value float64) Verdict {
	switch {
	case e.Count > 1 && e.Low > value:
		return Holds
	case e.Count > 1 && e.High <= value:
		return Fails
	}
	return NotShown
}

// Below is the opposite of Above.
func (e Estimate) Below(value float64) Verdict {
	return Estimate{-e.Mean, -e.High, -e.Low, e.Count}.Above(-value)
}
