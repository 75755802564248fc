package main

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/tideline/tideline/internal/testkit/rig"
)

// loadAt is the requests in one second of the demo: a wave that starts at its trough, with noise.
func loadAt(second int) int {
	const mean, swing, noise = 5 * workerRate, 2.75 * workerRate, 0.05
	level := mean - swing*math.Cos(2*math.Pi*float64(second)/wave.Seconds())
	return int(level * (1 + noise*rand.New(rand.NewPCG(1, uint64(second))).NormFloat64()))
}

// peakAfter returns the time of the wave's next peak.
func (d *demo) peakAfter(t time.Time) time.Time {
	return d.began.Add((t.Sub(d.began) + wave/2).Truncate(wave) + wave/2)
}

// generate sends the same requests to each service, evenly spaced, and never waits for an answer.
// If the machine stalls it leaves requests out, since catching up would be a burst within a step that no metric shows.
func (d *demo) generate(start time.Time) {
	const tooLate = 100 * time.Millisecond
	for second := 0; ; second++ {
		for i, requests := 0, loadAt(second); i < requests; i++ {
			due := start.Add(time.Duration(second)*time.Second + time.Duration(i)*time.Second/time.Duration(requests))
			if d.SleepUntil(due) != nil {
				return
			}
			if time.Since(due) > tooLate {
				d.unsent.Add(1)
				continue
			}
			go rig.Answers(d.orders.URL + "/work")
			go rig.Answers(d.twin.URL + "/work")
		}
	}
}
