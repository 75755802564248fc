package loadtest

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/controller/core"
)

const progressFile, logFolder = "progress.json", "logs"

var progressMark = core.Mark{Format: "tideline-load-test", FormatVersion: 1}

// progress is saved after each task. The load command's logs hold the rest.
type progress struct {
	core.Mark
	Target string    `json:"target"`
	Found  int       `json:"found"` // the size at the very start
	Began  time.Time `json:"began"`
	Plan   []task    `json:"plan"`
	Done   []done    `json:"done"`
}

// done is a finished task. A resize that a kill interrupted has no runs, and counts for nothing.
type done struct {
	Runs []run `json:"runs,omitempty"`
	// These are a resize's.
	From    int       `json:"from,omitempty"`
	Ordered time.Time `json:"ordered,omitzero"`
	Moved   time.Time `json:"moved,omitzero"`
	Rested  time.Time `json:"rested,omitzero"`
}

// run is one of the load command.
type run struct {
	Log   string    `json:"log"`
	Began time.Time `json:"began"`
}

// loadProgress returns nil for a folder in which no load test has begun.
func loadProgress(folder string) (*progress, error) {
	path := filepath.Join(folder, progressFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if logs, _ := os.ReadDir(filepath.Join(folder, logFolder)); len(logs) > 0 {
			return nil, fault.Input("%s has other logs already; give another --out", folder)
		}
		return nil, nil
	}
	p := new(progress)
	if err == nil {
		err = json.Unmarshal(data, p)
	}
	if err == nil {
		err = p.Check(progressMark)
	}
	if err == nil && len(p.Done) > len(p.Plan) {
		err = errors.New("it is damaged")
	}
	if err != nil {
		return nil, fault.Input("%s: %w; give another --out", path, err)
	}
	return p, nil
}

// continues says why a load test cannot go on from this progress.
func (p *progress) continues(s *settings, target string) error {
	if p.Target != target || !slices.Equal(p.Plan, s.plan(p.Found)) {
		return errors.New("it has a load test of another target, sizes or rates; give another --out")
	}
	return nil
}

func (p *progress) save(folder string) error {
	return output.Write(folder, output.JSON(progressFile, p))
}
