package main

import (
	"math"
	"math/rand/v2"

	"github.com/tideline/tideline/runtime/trainer"
)

const (
	// dayRows is a working day, sped up to ten minutes. It divides an hour, a cycle that policies know.
	// In a shorter one the ring would be resizing all day.
	dayRows = 60
	// pastRows are the history that the policy learns from: a real day's worth.
	pastRows = 8640
)

// workingDay is the load of so many nodes at each part of the day: night, the morning's rush, and the evening's fall.
var workingDay = trainer.Curve{{0, 2.3}, {0.33, 2.3}, {0.47, 5.3}, {0.6, 5.3}, {0.73, 3.2}, {0.85, 2.3}}

// demand has a load for every row. Row 0 and those before it are the past, and the live run is rows 1 to dayRows.
type demand struct{ seed uint64 }

// at returns a whole number of requests a second, as YCSB takes it.
func (d demand) at(row int) float64 {
	const noise = 0.03
	_, timeOfDay := math.Modf(float64(row+pastRows) / dayRows)
	random := rand.New(rand.NewPCG(d.seed, uint64(row+pastRows)))
	return math.Round(nodeRate * workingDay.At(timeOfDay) * (1 + noise*random.NormFloat64()))
}
