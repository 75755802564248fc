package task

import (
	"context"

	"github.com/tideline/tideline/runtime/policy"
)

// GPUBatch is how many of a fleet's jobs are in memory at once, and train together, on a GPU.
const GPUBatch = 128

// Kind is what can be done with one kind of job.
type Kind struct {
	Task  string // the value of the job's key task, which its policies carry too
	Train func(context.Context, Run) (*Result, error)
	// TrainTogether is Train for several jobs as one population. It is nil where that gains nothing.
	TrainTogether func(context.Context, []Run) ([]*Result, []error)
	Evaluate      func(context.Context, Run, *policy.File) (*Result, error)
	// Sweep trains at some multiples of the price of a violation. It is nil where there is no such price.
	Sweep func(context.Context, Run, []float64) (*Result, error)

	// ReadTable reads the job's table for a night. It is nil where the gate has no simulator to test a policy in.
	ReadTable func(Run) (Table, error)
	// TrainNights trains several nights of this kind as one population, before any is asked for its Candidate.
	// Where it is nil, Candidate trains, with every thread and much memory, so such nights run one by one.
	TrainNights func(context.Context, []Night)
}
