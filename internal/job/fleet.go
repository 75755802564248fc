package job

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// MaxServices is the most jobs that a fleet may have.
const MaxServices = 10000

// Fleet is many jobs over shared defaults.
type Fleet struct {
	// SplitBy is the column whose every value is a service in the defaults' demand table. It may be empty.
	SplitBy string
	// Listed has the jobs that the file names, by name.
	Listed map[string]*Document

	defaults  *Document
	skipped   []string
	overrides []string
}

// IsFleet reports whether the document lists jobs, rather than being one.
func (d *Document) IsFleet() bool { return d.Has("jobs") || d.Has("split_by") || d.Has("defaults") }

// Fleet returns the document as a fleet. The overrides apply to every job. A job's keys
// are checked only when it runs, so that a slip in one does not stop the others.
func (d *Document) Fleet(overrides []string) (*Fleet, error) {
	var file struct {
		Defaults map[string]any `json:"defaults"`
		SplitBy  string         `json:"split_by"`
		Jobs     []any          `json:"jobs"`
		Skip     []string       `json:"skip"`
	}
	if err := d.Decode(&file); err != nil {
		return nil, err
	}
	if len(file.Jobs) == 0 && file.SplitBy == "" || len(file.Jobs) > MaxServices {
		return nil, d.Errorf("a fleet needs split_by, or from 1 to %d jobs", MaxServices)
	}
	f := &Fleet{
		SplitBy: file.SplitBy, Listed: map[string]*Document{},
		defaults: New(d.path, file.Defaults), skipped: file.Skip, overrides: overrides,
	}
	for i, entry := range file.Jobs {
		keys, _ := entry.(map[string]any)
		name := strings.TrimSpace(New(d.path, keys).Text("name"))
		if name == "" {
			return nil, d.Errorf("job %d needs a name, as in {name: orders, demand: {path: orders.parquet}}", i+1)
		}
		if f.Listed[name] != nil {
			return nil, d.Errorf("two jobs have the name %q", name)
		}
		job, err := f.job(name, keys)
		if err != nil {
			return nil, err
		}
		f.Listed[name] = job
	}
	return f, nil
}

// Path returns where the fleet's file is.
func (f *Fleet) Path() string { return f.defaults.path }

// Defaults returns the keys that the fleet's jobs share.
func (f *Fleet) Defaults() (*Document, error) { return f.job("defaults", nil) }

// Jobs returns the listed jobs and one for each further service, in order of name.
func (f *Fleet) Jobs(services []string) (jobs []*Document, err error) {
	names := slices.AppendSeq(slices.Clone(services), maps.Keys(f.Listed))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if slices.Contains(f.skipped, name) {
			continue
		}
		job := f.Listed[name]
		if job == nil {
			job, err = f.job(name, nil)
			if err != nil {
				return nil, err
			}
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

func (f *Fleet) job(name string, keys map[string]any) (*Document, error) {
	d, err := f.defaults.Entry(fmt.Sprintf("job %q", name), keys, f.overrides)
	if err != nil {
		return nil, err
	}
	d.set("name", name)
	return d, nil
}

// Entry returns one item of a list that shares the document's keys. Its own keys replace those,
// and the overrides replace both. Errors name it by a label.
func (d *Document) Entry(label string, keys map[string]any, overrides []string) (*Document, error) {
	own, entry := New(d.path, keys), d.With(nil)
	for _, key := range own.values.AllKeys() {
		entry.set(key, own.values.Get(key))
	}
	entry.label = d.path + ", " + label
	return entry, entry.override(overrides)
}
