package train

import (
	"cmp"
	"context"
	"io"
	"runtime"

	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/internal/output"
	"github.com/tideline/tideline/internal/progress"
	"github.com/tideline/tideline/train/internal/reproduce"
)

// Reproduction says which paper's experiments to run, and how.
type Reproduction struct {
	Paper   string    // derp or dues
	Out     string    // the folder for results.json and report.html
	Quick   bool      // run a form that takes seconds and tests no claim
	Long    bool      // for derp, also train for 500,000 steps
	Seeds   int       // for derp, of each network; 0 means 3, and 2 beyond 5,000 steps
	From    string    // the results.json of an earlier run, to show again without training
	Threads int       // 0 means one for each core; the results do not depend on it
	Log     io.Writer // takes progress; nil for silence
}

// Reproduce runs the experiments of one of the papers behind Tideline, on the CPU.
func Reproduce(ctx context.Context, r Reproduction) (*Result, error) {
	if r.Out == "" || r.Threads < 0 {
		return nil, fault.Input("give a folder for the results, and a number of threads that is not negative")
	}
	if r.Quick && r.Long || r.From != "" && (r.Quick || r.Long) {
		return nil, fault.Input("give at most one of quick, long and from")
	}
	if r.Seeds < 0 || r.Seeds > 100 || r.Seeds > 0 && r.From != "" {
		return nil, fault.Input("give 1 to 100 seeds, and only for a new run")
	}
	if err := output.Check(r.Out); err != nil {
		return nil, err
	}
	results, err := r.results(ctx)
	if err != nil {
		return nil, err
	}
	summary, err := reproduce.Write(r.Out, results)
	if err != nil {
		return nil, err
	}
	return &Result{Summary: summary}, nil
}

func (r Reproduction) results(ctx context.Context) (reproduce.Results, error) {
	if r.From != "" {
		return reproduce.Load(r.From, r.Paper)
	}
	lab := &reproduce.Lab{
		Quick: r.Quick, Long: r.Long, Seeds: r.Seeds, Threads: cmp.Or(r.Threads, runtime.GOMAXPROCS(0)), Log: progress.New(r.Log),
		Train: func(ctx context.Context, job, out string, set []string) error {
			_, err := Run(ctx, Options{Job: job, Out: out, Set: set, Device: "cpu", Threads: 1})
			return err
		},
	}
	return lab.Run(ctx, r.Paper)
}
