package dqn

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tideline/tideline/train/internal/mlp"
	"github.com/tideline/tideline/train/internal/torch"
)

// Algorithm says how the value of the next state is estimated.
type Algorithm string

// DERP's three agents.
const (
	Simple Algorithm = "simple-dqn" // the online network's best value
	Full   Algorithm = "full-dqn"   // the target network's best value
	Double Algorithm = "double-dqn" // the target network's value of the online network's choice
)

// Config describes a population of networks of one shape.
//
// A state is Rows rows of Inputs values, and the network gives Outputs values for
// each row, so a state has Rows × Outputs actions. Scaling has one row and an output
// for each resize; placement has a row for each candidate and one output.
type Config struct {
	Algorithm Algorithm
	Optimiser mlp.Method
	Device    torch.Device
	Members   []Member

	Inputs   int
	Hidden   []int
	Outputs  int
	Rows     int // in a transition's state; 0 means 1
	NextRows int // in the state after it; 0 means 1
	Branches int // the most actions that one transition tries; 0 means 1

	Batch       int
	Replay      int // transitions kept for each member
	TargetEvery int // updates between copies into the target network

	// Centring, from 0 to 1, is the share of a state's mean error that the loss ignores.
	// What all actions share is mostly the luck of the trace, and decides nothing.
	Centring float64
	// WeightDecay shrinks the parameters by this share of the learning rate at each update.
	WeightDecay float64
	// Conservatism weighs the CQL penalty, for a replay whose actions the learner cannot choose.
	// It needs states of one row.
	Conservatism float64
	// ValueRange, unless zero, bounds the value of a next state.
	// On a fixed replay nothing else stops an error from feeding itself.
	ValueRange [2]float64
}

// Member is one network of a population.
type Member struct {
	Seed uint64
	// The network sees (input − Offset) × Scale. Nil leaves the inputs as they are.
	Offset, Scale []float32

	// Table is its environment under a TableLearner, of which it learns from the first States.
	Table  *Table
	States int
}

// maxDeviceBytes bounds what one member may ask for, so that a slip in a job
// is refused rather than met by the kernel's out-of-memory killer.
const maxDeviceBytes = 4 << 30

func (c Config) withDefaults() Config {
	c.Rows, c.NextRows, c.Branches = max(c.Rows, 1), max(c.NextRows, 1), max(c.Branches, 1)
	c.Members = slices.Clone(c.Members)
	for i := range c.Members {
		if member := &c.Members[i]; member.Offset == nil && c.Inputs > 0 {
			member.Offset, member.Scale = make([]float32, c.Inputs), slices.Repeat([]float32{1}, c.Inputs)
		}
	}
	return c
}

func (c Config) validate() error {
	switch {
	case !slices.Contains([]Algorithm{Simple, Full, Double}, c.Algorithm):
		return fmt.Errorf("unknown algorithm %q", c.Algorithm)
	case c.Optimiser != mlp.Adam && c.Optimiser != mlp.RMSProp:
		return fmt.Errorf("unknown optimiser %q", c.Optimiser)
	case min(slices.Min(c.widths()), len(c.Members), c.Batch, c.Replay, c.TargetEvery) < 1:
		return errors.New("members, layer widths, batch, replay and target period must be positive")
	case c.Outputs > 1 && max(c.Rows, c.NextRows) > 1:
		return errors.New("a state has several rows or several outputs, not both")
	case c.Conservatism < 0 || c.Conservatism > 0 && c.Rows > 1:
		return errors.New("conservatism is not negative, and needs states of one row")
	}
	for _, member := range c.Members {
		if len(member.Offset) != c.Inputs || len(member.Scale) != c.Inputs {
			return errors.New("a member's normalisation does not match the inputs")
		}
	}
	rows := float64(c.Rows + c.Branches*c.NextRows)
	bytes := 4 * rows * float64(c.Replay*(c.Inputs+c.Outputs)+c.Batch*slices.Max(c.widths())*len(c.widths()))
	if bytes > maxDeviceBytes {
		return fmt.Errorf("the replay and batch need %.0f GiB for each member; the limit is %d",
			bytes/(1<<30), maxDeviceBytes>>30)
	}
	return nil
}

func (c Config) widths() []int {
	return slices.Concat([]int{c.Inputs}, c.Hidden, []int{c.Outputs})
}

func (c Config) shape() mlp.Shape { return mlp.Shape{Members: len(c.Members), Widths: c.widths()} }

func (c Config) seeds() (seeds []uint64) {
	for _, member := range c.Members {
		seeds = append(seeds, member.Seed)
	}
	return seeds
}

// initialValues draws each member's from its seed.
func (c Config) initialValues() []float32 {
	flat := make([]float32, c.shape().Count())
	for i, member := range c.Members {
		c.shape().Draw(flat, i, member.Seed)
	}
	return flat
}
