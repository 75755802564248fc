package train

import (
	"maps"
	"slices"
	"strings"

	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/logjob"
	"github.com/tideline/tideline/train/internal/placejob"
	"github.com/tideline/tideline/train/internal/scalejob"
	"github.com/tideline/tideline/train/internal/task"
)

// kinds has each kind of job, by the value of its key task.
var kinds = map[string]*task.Kind{
	trainer.ScalingTask: {
		Task:  trainer.ScalingTask,
		Train: scalejob.Train, TrainTogether: scalejob.TrainTogether,
		Evaluate:    scalejob.Evaluate,
		Sweep:       scalejob.Sweep,
		ReadTable:   scalejob.ReadTable,
		TrainNights: scalejob.TrainNights,
	},
	trainer.PlacementTask: {
		Task:      trainer.PlacementTask,
		Train:     placejob.Train,
		Evaluate:  placejob.Evaluate,
		ReadTable: placejob.ReadTable,
	},
}

// fromLogs is a scaling job that has logs in place of a simulator.
var fromLogs = &task.Kind{Task: trainer.ScalingTask, Train: logjob.Train, Evaluate: logjob.Evaluate}

// kindOf picks the kind of job that a document describes, for every command.
func kindOf(document *job.Document) (*task.Kind, error) {
	name := strings.ToLower(document.Text("task"))
	switch {
	case document.IsFleet():
		return nil, document.Errorf("this is a fleet, which only train and nightly take")
	case name == "":
		return nil, document.Errorf("task is missing")
	case kinds[name] == nil:
		known := strings.Join(slices.Sorted(maps.Keys(kinds)), " or ")
		return nil, document.Errorf("task is %q; it must be %s", name, known)
	case name == fromLogs.Task && document.FromLogs():
		return fromLogs, nil
	}
	return kinds[name], nil
}
