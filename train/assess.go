package train

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/internal/scaling/scorecard"
	"github.com/tideline/tideline/internal/source/address"
	"github.com/tideline/tideline/internal/store"
	"github.com/tideline/tideline/internal/table"
	"github.com/tideline/tideline/internal/table/parquetfile"
	"github.com/tideline/tideline/internal/table/survey"
	"github.com/tideline/tideline/train/internal/fleet"
)

// shortestStep is about as often as a Deployment can usefully be resized.
const shortestStep = time.Minute

// Assess trains a policy for each service in a table of monitoring, and judges it against what really ran.
// options.Job is not used. It fails only if no service gets a verdict.
func Assess(ctx context.Context, path string, options Options) (*Result, error) {
	var tables store.Tables
	defer tables.Close()
	folder := output.Folder{Path: options.Out, Inputs: []string{path}}
	if err := folder.Allow(fleet.FileName, fleet.ControllerFile); err != nil {
		return nil, err
	}
	file, err := options.fleetFor(ctx, path, &tables)
	if err != nil {
		return nil, err
	}
	services, err := options.openFleet(ctx, file, &tables, folder)
	if err != nil {
		return nil, err
	}
	for _, s := range services {
		if s.err == nil {
			s.err = s.settleStep()
		}
	}
	if err := options.trainServices(ctx, services); err != nil {
		return nil, err
	}

	pinned := map[string]map[string]any{}
	var failed []string
	for _, s := range services {
		if s.err != nil {
			failed = append(failed, s.name)
			continue
		}
		pinned[s.name] = maps.Clone(s.inferred)
		pinned[s.name]["demand.step"] = s.document.Text("demand.step")
	}
	if len(pinned) == 0 {
		return nil, firstFailure(services)
	}
	written, err := fleet.Pinned(file, pinned, failed)
	if err != nil {
		return nil, err
	}
	lines := options.indexLines(services)
	if err := folder.Write(report.Index(lines), written); err != nil {
		return nil, err
	}
	summary := fleet.Summary(lines) + "\nThe report is " + filepath.Join(options.Out, report.IndexName) + "\n"
	adopted, err := adoptedAmong(ctx, services, lines, path, &tables)
	if err != nil {
		return nil, err
	}
	if len(adopted) == 0 {
		return &Result{summary}, folder.Remove(fleet.ControllerFile)
	}
	summary += "To watch the adopted ones in shadow mode: tideline-controller " +
		filepath.Join(options.Out, fleet.ControllerFile) + " --check\n"
	return &Result{summary}, folder.Write(fleet.Controller(adopted, options.Server))
}

// adoptedAmong returns the services that are recommended, with their columns. Each has its line at its own place.
func adoptedAmong(
	ctx context.Context, services []*service, lines []report.Service, path string, tables *store.Tables,
) (adopted []fleet.Adopted, err error) {
	local, err := tables.Local(ctx, path)
	if err != nil {
		return nil, err
	}
	origins := parquetfile.Origins(cmp.Or(local, path))
	for i, s := range services {
		if card := lines[i].Card; card == nil || card.Recommendation != scorecard.Adopt {
			continue
		}
		columns, err := s.source(fleet.Monitored...).Present(fleet.Monitored...)
		if err != nil {
			return nil, err
		}
		adopted = append(adopted, fleet.Adopted{Name: s.name, Columns: columns, Queries: origins[s.name].Queries})
	}
	return adopted, nil
}

// fleetFor returns the fleet of a table, as if it were read from the output folder.
func (o Options) fleetFor(ctx context.Context, path string, tables *store.Tables) (*job.Fleet, error) {
	local, err := tables.Local(ctx, path)
	if err != nil {
		return nil, err
	}
	present, err := table.Source{Path: cmp.Or(local, path)}.Present(table.Service)
	if err != nil {
		return nil, err
	}
	keys := map[string]any{"defaults": map[string]any{
		"task":   "scaling",
		"demand": map[string]any{"path": pathFrom(o.Out, path)},
		"agent":  map[string]any{"preset": "quick"},
	}}
	if len(present) > 0 {
		keys["split_by"] = table.Service
	} else {
		name := filepath.Base(address.WithoutSecrets(path))
		keys["jobs"] = []any{map[string]any{"name": cmp.Or(strings.TrimSuffix(name, filepath.Ext(name)), name)}}
	}
	file, err := job.New(filepath.Join(o.Out, fleet.FileName), keys).Fleet(o.Set)
	if err != nil {
		return nil, err
	}
	return file, checkOverrides(file)
}

// checkOverrides says once what would otherwise fail every service.
func checkOverrides(file *job.Fleet) error {
	defaults, err := file.Defaults()
	if err != nil {
		return err
	}
	if !defaults.Has("demand.step") {
		defaults = defaults.With(map[string]any{"demand.step": job.Duration(shortestStep).String()})
	}
	settings, err := defaults.Scaling()
	switch {
	case err != nil:
		return fault.Input("--set: %s", defaults.Plain(err))
	case settings.Demand.Scale != 1:
		return fault.Input("--set: under demand.scale there is nothing recorded to compare with")
	}
	return nil
}

// pathFrom returns a table's path for a job in a folder. One within that folder moves with it.
func pathFrom(folder, path string) string {
	if store.IsRemote(path) {
		return path
	}
	// These fail only without a working directory, where the table could not be read either.
	folder, _ = filepath.Abs(folder)
	path, _ = filepath.Abs(path)
	if within, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(within) {
		return within
	}
	return path
}

// source returns a service's demand table, with some columns under their own names.
func (s *service) source(columns ...string) table.Source {
	source := table.Source{Path: s.document.Resolve(s.document.Text("demand.path")), Rename: map[string]string{}}
	for _, column := range columns {
		if stored := s.document.Text("demand.columns." + column); stored != "" {
			source.Rename[column] = stored
		}
	}
	return source
}

// settleStep gives a service the step of its own rows, in whole minutes, unless --set gives one.
func (s *service) settleStep() error {
	document, source := s.document, s.source(table.Time, table.Nodes)
	present, err := source.Present(table.Nodes)
	if err != nil {
		return err
	}
	if !slices.Contains(present, table.Nodes) {
		return fault.Input("it has no values in a column nodes, so what really ran is not known; " +
			"if that column has another name, add --set demand.columns.nodes=NAME")
	}
	if document.Has("demand.step") {
		return nil
	}
	timing, err := survey.Times(source)
	if err != nil {
		return err
	}
	step := shortestStep
	if timing != nil {
		step = max(timing.Step.Round(time.Minute), shortestStep)
	}
	s.document = document.With(map[string]any{"demand.step": job.Duration(step).String()})
	return nil
}
