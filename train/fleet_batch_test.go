package train

import (
	"fmt"
	"testing"

	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/store"
	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/train/internal/task"
	"github.com/tideline/tideline/train/internal/torch"
)

// This is the path of a GPU, on the CPU.
func TestABatchWritesEachServiceAndOneFailsAlone(t *testing.T) {
	path := testkit.WriteFile(t, "fleet.yaml", fmt.Appendf(nil, `
defaults:
  task: scaling
  demand: {path: %q, step: 2h}
  cluster: {capacity_per_node: 900, min_nodes: 3, max_nodes: 24}
  agent: {preset: quick}
jobs: [{name: a}, {name: b, cluster: {max_nodes: 2}}, {name: c}]`, testkit.Repository("datasets/demo-demand.parquet")))
	options := Options{Job: path, Out: t.TempDir()}
	file := testkit.Must(testkit.Must(job.Load(path, nil)).Fleet(nil))
	var tables store.Tables
	defer tables.Close()
	services := testkit.Must(options.openFleet(t.Context(), file, &tables, output.Folder{Path: options.Out}))

	var outcomes string
	trainInBatches(t.Context(), services, func(s *service) task.Run {
		return task.Run{Document: s.document, Device: torch.CPU, Threads: 2, Log: progress.New(nil), Out: s.folder.Path}
	}, func(s *service) {
		outcomes += fmt.Sprintln(s.name, s.err == nil, s.folder.Holds(task.PolicyFile))
	})
	if outcomes != "a true true\nb false false\nc true true\n" {
		t.Errorf("got\n%s", outcomes)
	}
}
