// Package loadtest is tideline record. It takes a staging cluster through some sizes, runs the user's load command
// at rising rates at each, and measures every resize under the highest. docs/cassandra.md describes it.
package loadtest

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/runtime/trainer"
)

const mostRates = 100

// settings are a load test's file.
type settings struct {
	Target config.Target `json:"target"`
	Sizes  []int         `json:"sizes"`
	Load   load          `json:"load"`
	folder string        // of that file, where the load command runs
}

type load struct {
	Command      []string     `json:"command"`
	RatesPerNode []float64    `json:"rates_per_node"`
	Duration     job.Duration `json:"duration"` // of one run
}

func readSettings(path string, overrides []string, out string) (*settings, error) {
	document, err := job.Load(path, overrides)
	if err != nil {
		return nil, err
	}
	s := &settings{Load: load{Duration: job.Duration(5 * time.Minute)}, folder: document.Resolve(".")}
	if err := document.Decode(s); err != nil {
		return nil, err
	}
	s.Sizes = slices.Compact(slices.Sorted(slices.Values(s.Sizes)))
	s.Load.RatesPerNode = slices.Compact(slices.Sorted(slices.Values(s.Load.RatesPerNode)))
	state, err := filepath.Abs(out)
	if err != nil {
		return nil, err
	}
	s.Target.FillIn(state)
	if err := errors.Join(s.Target.Check(true), s.check()); err != nil {
		return nil, document.Errorf("%w", err)
	}
	for _, path := range s.Target.Paths() {
		if *path != "" {
			*path = document.Resolve(*path)
		}
	}
	return s, nil
}

func (s *settings) check() error {
	rates := s.Load.RatesPerNode
	namesRate := func(word string) bool { return strings.Contains(word, "{rate}") }
	switch {
	case s.Target.Kubernetes != nil && s.Target.Kubernetes.KEDA:
		return errors.New("target.kubernetes.keda needs a running controller; leave it out")
	case len(s.Sizes) == 0 || s.Sizes[0] < 1 || slices.Max(s.Sizes) > trainer.MostNodes:
		return fmt.Errorf("sizes must list numbers of nodes from 1 to %d", trainer.MostNodes)
	case !slices.ContainsFunc(s.Load.Command, namesRate):
		return errors.New("load.command must list a program and its arguments, with {rate} in one of them")
	case len(rates) == 0 || len(rates) > mostRates || rates[0] < 1 || slices.Max(rates) > 1e9:
		return fmt.Errorf("load.rates_per_node must list up to %d rates of at least 1 a second", mostRates)
	case s.Load.Duration < job.Duration(time.Second) || s.Load.Duration > job.Duration(24*time.Hour):
		return errors.New("load.duration must be from 1s to 24h")
	}
	return nil
}

// task is a run at some size and rate, or a resize to that size under that rate.
type task struct {
	Resize bool `json:"resize,omitempty"`
	Nodes  int  `json:"nodes"`
	Rate   int  `json:"rate"`
}

// plan goes up through the sizes, and down again to the one that it found, so that shrinks are measured too.
func (s *settings) plan(found int) (tasks []task) {
	rates, nodes := s.Load.RatesPerNode, found
	rateAt := func(perNode float64, size int) int { return int(math.Round(perNode * float64(size))) }
	resize := func(to int) {
		if to != nodes {
			tasks = append(tasks, task{true, to, rateAt(slices.Max(rates), max(nodes, to))})
		}
		nodes = to
	}
	for _, size := range s.Sizes {
		resize(size)
		for _, perNode := range rates {
			tasks = append(tasks, task{false, size, rateAt(perNode, size)})
		}
	}
	for _, size := range slices.Backward(s.Sizes) {
		if size > found {
			resize(size)
		}
	}
	resize(found)
	return tasks
}
