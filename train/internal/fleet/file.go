package fleet

import (
	"io"
	"maps"
	"slices"

	"github.com/tideline/tideline/internal/cli/output"
	"github.com/tideline/tideline/internal/job"
)

// FileName is the name of the fleet that assess writes.
const FileName = "fleet.yaml"

const heading = `# Written by tideline assess, which replaces this file while this line is its first.
# tideline train and tideline nightly take it as it is.
#
# Each job has what its monitoring showed: limits, boot time and objective. They stand here so that
# they do not drift once the policy itself shapes the recordings. Under skip is what could not be assessed.
`

// Pinned returns the file of a fleet in which each service has some dotted keys of its own.
// Every service must have its demand.step among them.
func Pinned(file *job.Fleet, keys map[string]map[string]any, skip []string) (output.File, error) {
	defaults, err := file.Defaults()
	if err != nil {
		return output.File{}, err
	}
	names := slices.Sorted(maps.Keys(keys))
	// A service that appears later needs a step too.
	step := keys[names[0]]["demand.step"]
	content := struct {
		Defaults map[string]any `yaml:"defaults"`
		SplitBy  string         `yaml:"split_by,omitempty"`
		Skip     []string       `yaml:"skip,omitempty"`
		Jobs     []entry        `yaml:"jobs"`
	}{
		Defaults: defaults.With(map[string]any{"name": nil, "demand.step": step}).Nested(),
		SplitBy:  file.SplitBy,
		Skip:     skip,
	}
	for _, name := range names {
		own := job.New("", nil).With(keys[name])
		if keys[name]["demand.step"] == step {
			own = own.With(map[string]any{"demand.step": nil})
		}
		content.Jobs = append(content.Jobs, entry{name, own.Nested()})
	}

	return output.File{Name: FileName, Write: func(w io.Writer) error { return writeYAML(w, heading, content) }}, nil
}

// entry puts a job's name before its other keys.
type entry struct {
	Name string         `yaml:"name"`
	Keys map[string]any `yaml:",inline"`
}
