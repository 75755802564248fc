package train

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/tideline/tideline/internal/cli/build"
	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/table"
	"github.com/tideline/tideline/internal/table/split"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/train/internal/forecaster"
	"github.com/tideline/tideline/train/internal/task"
)

// PretrainOptions say what to pretrain the forecaster on, and how.
type PretrainOptions struct {
	Pool    string    // a table with the columns service, time and load
	Out     string    // the folder for forecaster.safetensors
	Updates int       // 0 means as many as made the weights that are shipped
	Device  string    // auto (the default), cpu or cuda
	Log     io.Writer // takes progress; nil for silence
}

// Pretrain makes the forecaster's weights anew, from a pool of real loads and from generated ones.
func Pretrain(ctx context.Context, o PretrainOptions) (*Result, error) {
	const mostUpdates = 500_000 // which takes 12 GB
	updates := cmp.Or(o.Updates, forecaster.DefaultUpdates)
	if updates < 1 || updates > mostUpdates {
		return nil, fault.Input("give 1 to %d updates", mostUpdates)
	}
	folder := output.Folder{Path: o.Out, Inputs: []string{o.Pool}}
	if err := cmp.Or(output.Check(o.Out), folder.Allow(forecaster.FileName)); err != nil {
		return nil, err
	}
	log := progress.New(o.Log)
	if err := checkDevice(o.Device); err != nil {
		return nil, err
	}
	device := chooseDevice(o.Device, workload{networks: 1, updates: updates, threads: 1}, log)
	pool, err := readPool(o.Pool)
	if err != nil {
		return nil, err
	}
	const seed = 1
	network, err := forecaster.Pretrain(ctx, forecaster.Pretraining{
		Pool: pool, Updates: updates, Seed: seed, Device: device, Log: log,
	})
	if err != nil {
		return nil, err
	}
	data, err := forecaster.Encode(network, policy.Provenance{
		Name: "forecaster", Seed: seed, Build: build.Version, Data: map[string]string{"pool": task.Hash(pool)},
		Job: json.RawMessage(fmt.Sprintf(`{"updates":%d}`, updates)),
	})
	if err != nil {
		return nil, err
	}
	summary := fmt.Sprintf("%s: %d kB, from %d loads and %d updates\n",
		forecaster.FileName, len(data)/1000, len(pool), updates)
	return &Result{Summary: summary}, folder.Write(output.Bytes(forecaster.FileName, data))
}

// readPool returns each service's load, if it is long enough to show its days. Gaps are closed up.
func readPool(path string) (pool [][]float64, err error) {
	const leastSteps = 1000
	whole := split.Table{Path: path, By: "service"}
	names, _, err := whole.Services()
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "tideline-pool")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	paths, err := whole.Write(names, scratch)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		metrics, _, err := table.Source{Path: paths[name]}.Resample(forecaster.PoolStep, table.Load)
		if err != nil {
			return nil, fault.Input("%s, service %q: %w", path, name, err)
		}
		loads := slices.DeleteFunc(metrics.Columns[table.Load], math.IsNaN)
		if len(loads) >= leastSteps {
			pool = append(pool, loads)
		}
	}
	if len(pool) == 0 {
		return nil, fault.Input("%s: no service has %d steps of %v", path, leastSteps, forecaster.PoolStep)
	}
	return pool, nil
}
