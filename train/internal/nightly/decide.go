package nightly

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tideline/tideline/export"
	"github.com/tideline/tideline/internal/checkpoint"
	"github.com/tideline/tideline/internal/gate"
	"github.com/tideline/tideline/internal/output"
	"github.com/tideline/tideline/internal/store"
	"github.com/tideline/tideline/train/internal/scalejob"
	"github.com/tideline/tideline/train/internal/task"
)

// decide puts the candidate through the gate, and publishes it, the tuned rule or nothing.
func (s *service) decide(ctx context.Context) error {
	result, trial, err := s.candidate(ctx)
	if err != nil {
		return err
	}
	v := &s.verdict
	v.Change, v.Against, v.Checks = trial.Change, trial.Against, slices.Concat(trial.Checks, v.Checks)
	if unfit := cmp.Or(s.damage, s.night.Data().Unfit); unfit != nil {
		v.Checks = append(v.Checks, gate.Check{Name: "in_service", Passed: true, Detail: "only the tuned rule was compared with, and not the policy in service: " + s.document.Plain(unfit)})
	}
	objections := gate.Objections(v.Checks)
	switch {
	case objections == "":
		return s.publish(ctx, gate.Published, "The candidate passed every check.", result)
	case s.pointer.Version != "":
		if err := s.finish(gate.Held, "The policy in service stays. The candidate failed: "+objections+".", result); err != nil {
			return err
		}
		return s.markDone(ctx)
	}
	if result, err = s.night.Rule(ctx); err != nil {
		return err
	}
	return s.publish(ctx, gate.PublishedRule, "Nothing was in service, so the tuned rule is published. The candidate failed: "+objections+".", result)
}

// candidate trains afresh if a checkpoint proves to be another night's: nobody is there to be asked.
func (s *service) candidate(ctx context.Context) (*task.Result, *gate.Verdict, error) {
	result, trial, err := s.night.Candidate(ctx)
	if !errors.Is(err, checkpoint.ErrRefused) {
		return result, trial, err
	}
	fmt.Fprintln(s.Log, "discarding a checkpoint that does not fit this night")
	if err := checkpoint.Clear(s.Out); err != nil {
		return nil, nil, err
	}
	scalejob.TrainNights(ctx, []task.Night{s.night})
	return s.night.Candidate(ctx)
}

func (s *service) publish(ctx context.Context, outcome gate.Outcome, reason string, result *task.Result) error {
	files, err := s.versionFiles(s.describe(outcome, reason, ""), result)
	if err != nil {
		return err
	}
	pointer, err := s.shelf.Publish(ctx, store.Candidate{Files: files, DataUntil: s.verdict.DataUntil, After: s.pointer})
	// These holds do not mark the night as done, so that a rerun can publish once their cause is gone.
	for refusal, why := range map[error]string{
		store.ErrPinned:     "the version in service is pinned; tideline store unpin lets publishing go on",
		store.ErrChanged:    "the version in service changed while it was being compared with",
		store.ErrOutOfOrder: "the store has already had this policy, or one from newer data",
	} {
		if errors.Is(err, refusal) {
			if s.pointer, err = s.shelf.Current(ctx); err != nil {
				return err
			}
			s.verdict.Checks = append(s.verdict.Checks, gate.Check{Name: "store", Detail: why})
			return s.finish(gate.Held, "Nothing was published: "+why+".", result)
		}
	}
	if err != nil {
		return err
	}
	s.pointer = pointer
	if err := s.finish(outcome, reason, result); err != nil {
		return err
	}
	return s.markDone(ctx)
}

// versionFiles returns what the store keeps of a night. It signs the result's policy in place, so that the output folder gets the same file.
func (s *service) versionFiles(verdict gate.Verdict, result *task.Result) (map[string][]byte, error) {
	result.Report.Gate = &verdict
	files := map[string][]byte{}
	for i, file := range append(slices.Clone(result.Files), result.Report.File(), output.JSON(verdictFile, verdict)) {
		var content bytes.Buffer
		err := file.Write(&content)
		if files[file.Name] = content.Bytes(); err == nil && file.Name == task.PolicyFile && s.Key != nil {
			files[file.Name], err = export.Sign(content.Bytes(), s.Key)
			result.Files[i] = output.Bytes(file.Name, files[file.Name])
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
