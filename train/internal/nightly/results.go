package nightly

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tideline/tideline/internal/gate"
	"github.com/tideline/tideline/internal/output"
	"github.com/tideline/tideline/internal/report"
	"github.com/tideline/tideline/train/internal/task"
)

const (
	verdictFile = "gate.json"
	// heldFile is a candidate that was not published. Its name keeps it from whatever picks up policy files.
	heldFile = "held.safetensors"
)

// describe returns the night's verdict with an outcome.
func (s *service) describe(outcome gate.Outcome, reason, version string) gate.Verdict {
	v := s.verdict
	v.Format, v.FormatVersion = gate.Format, gate.FormatVersion
	v.Service, v.Outcome, v.Reason, v.Version = s.name, outcome, reason, version
	return v
}

// finish ends the night, and writes its results. There is no result if nothing was trained.
func (s *service) finish(outcome gate.Outcome, reason string, result *task.Result) error {
	if s.verdict, s.night = s.describe(outcome, reason, s.pointer.Version), nil; result == nil {
		result = &task.Result{}
	}
	s.scorecard, result.Report.Gate = result.Summary, &s.verdict
	files := slices.Concat(result.Files, []output.File{result.Report.File()})
	for i := range files {
		if files[i].Name == task.PolicyFile && outcome == gate.Held {
			files[i].Name = heldFile
		}
	}
	return s.replaceResults(files)
}

// replaceResults writes the verdict with some files, and removes the others of an earlier night.
func (s *service) replaceResults(files []output.File) error {
	if err := output.Write(s.Out, append(files, output.JSON(verdictFile, s.verdict))...); err != nil {
		return err
	}
	for _, name := range []string{task.PolicyFile, heldFile, task.ScorecardFile, "decisions.parquet", report.FileName} {
		if !slices.ContainsFunc(files, func(file output.File) bool { return file.Name == name }) {
			if err := os.Remove(filepath.Join(s.Out, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// fail ends the night with an error. A run that was told to stop leaves the earlier results as they are.
func (s *service) fail(err error) {
	s.err, s.repeated = err, false
	if errors.Is(err, context.Canceled) {
		s.verdict.Outcome = gate.Failed
		return
	}
	if unwritten := s.finish(gate.Failed, err.Error(), nil); unwritten != nil {
		fmt.Fprintln(s.Log, "warning:", unwritten)
	}
}
