package target

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/controller/core"
)

var journalMark = core.Mark{Format: "tideline-ring-journal", FormatVersion: 1}

// stage is how far a ring's resize has come. Each can be taken up again after a kill at any moment.
type stage string

const (
	choosing stage = "choosing" // the next node, once the ring allows a change
	starting stage = "starting" // a machine
	joining  stage = "joining"
	cleaning stage = "cleaning" // the older nodes, one by one, once the last has joined
	leaving  stage = "leaving"
	stopping stage = "stopping" // a machine whose node has left
)

// journal is the resize in hand. It is saved before each thing that is done, and removed at the end.
type journal struct {
	core.Mark
	Hosts  []string `json:"hosts"` // of the configuration, which say whose journal it is
	Key    string   `json:"key"`   // the order's
	Wanted int      `json:"wanted"`
	Stage  stage    `json:"stage"`

	Rack string `json:"rack,omitempty"` // that a node joins
	// Older are the nodes from before the latest join. They have data that is no longer theirs, until their cleanup.
	Older []string  `json:"older,omitempty"`
	Tried time.Time `json:"tried,omitzero"` // when a start or a decommission began whose end has not been seen
	Host  string    `json:"host,omitempty"` // that leaves
}

func (j *journal) describe() string {
	switch j.Stage {
	case starting:
		return "a machine is starting in the rack " + j.Rack
	case joining:
		return "a node is joining the rack " + j.Rack
	case cleaning:
		return "the last resize's cleanup runs on the node " + j.Older[0]
	case leaving:
		return "the node " + j.Host + " is leaving"
	case stopping:
		return "the machine " + j.Host + " is being stopped"
	}
	return fmt.Sprintf("the ring is on its way to %d nodes", j.Wanted)
}

// sound reports whether the stage has all that it works on.
func (j *journal) sound() bool {
	has := map[stage]bool{
		choosing: true, starting: len(j.Older) > 0, joining: len(j.Older) > 0, cleaning: len(j.Older) > 0,
		leaving: j.Host != "", stopping: j.Host != "",
	}
	return j.Wanted > 0 && has[j.Stage]
}

// journalFile is read anew each time, so that removing it gives the resize up.
type journalFile struct {
	path  string
	hosts []string
}

// load returns nil if no resize is in hand.
func (f journalFile) load() (*journal, error) {
	data, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	j := new(journal)
	if err == nil {
		err = json.Unmarshal(data, j)
	}
	if err == nil {
		err = j.Check(journalMark)
	}
	ours := slices.ContainsFunc(j.Hosts, func(host string) bool { return slices.Contains(f.hosts, host) })
	if err == nil && (!j.sound() || !ours) {
		err = errors.New("it is damaged, or another ring's")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w; finish its resize by hand, and remove it", f.path, err)
	}
	return j, nil
}

func (f journalFile) save(j *journal) error {
	j.Mark, j.Hosts = journalMark, f.hosts
	return output.Write(filepath.Dir(f.path), output.JSON(filepath.Base(f.path), j))
}
