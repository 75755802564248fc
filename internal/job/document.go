// Package job reads job files strictly: an unknown key or a value of the wrong kind is an error.
package job

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"

	"github.com/tideline/tideline/internal/fault"
)

const maxFileSize = 1 << 20

// Document is a job file with its overrides, before its task gives it a type.
type Document struct {
	path   string
	values *viper.Viper
}

// Common holds the keys of every job. A task's type embeds it.
type Common struct {
	Name string `json:"name"`
	Task string `json:"task"`
	Seed int64  `json:"seed"`
}

// Load reads the job at path. Each override is KEY=VALUE, with a dotted key and a YAML value.
func Load(path string, overrides []string) (*Document, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Input("%w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, fault.Input("%w", err)
	}
	d := &Document{path, viper.New()}
	if len(text) > maxFileSize {
		return nil, d.Errorf("a job file is at most %d MiB", maxFileSize>>20)
	}
	d.values.SetConfigType("yaml")
	if err := d.values.ReadConfig(bytes.NewReader(text)); err != nil {
		return nil, d.Errorf("not a job in YAML: %w", errors.Unwrap(err))
	}
	for _, override := range overrides {
		key, text, found := strings.Cut(override, "=")
		var value any
		if !found || key == "" || yaml.Unmarshal([]byte(text), &value) != nil {
			return nil, fault.Input("--set %s: write KEY=VALUE, such as cluster.max_nodes=30", override)
		}
		if value == nil {
			value = unset{}
		}
		d.values.Set(key, value)
	}
	return d, nil
}

// unset is the value of an override that restores a key's default; viper would pass over a nil.
type unset struct{}

// Text returns one key's value, for those that decide how the rest is read.
func (d *Document) Text(key string) string { return d.values.GetString(key) }

// Has reports whether the job gives a key.
func (d *Document) Has(key string) bool {
	return d.values.IsSet(key) && d.values.Get(key) != unset{}
}

// Defaults returns the common keys of a job that gives none.
func (d *Document) Defaults() Common {
	return Common{Name: strings.TrimSuffix(filepath.Base(d.path), filepath.Ext(d.path)), Seed: 1}
}

// Resolve returns a path of the job's, which starts at the job's folder unless it is absolute.
func (d *Document) Resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(d.path), path)
}

// Errorf returns an input error that names the job.
func (d *Document) Errorf(format string, args ...any) error {
	return fault.Input("%s: %w", d.path, fmt.Errorf(format, args...))
}

// Decode fills the struct at target by its json tags, and keeps its values for absent keys.
func (d *Document) Decode(target any) error {
	// Viper drops a key without a value, so a misspelt one would pass unseen.
	for _, key := range slices.Sorted(slices.Values(d.values.AllKeys())) {
		if err := checkKey(reflect.TypeOf(target).Elem(), "", key); err != nil {
			return d.Errorf("%w", err)
		}
	}
	err := d.values.Unmarshal(target, func(c *mapstructure.DecoderConfig) {
		c.TagName, c.Squash, c.ErrorUnused, c.WeaklyTypedInput = "json", true, true, false
		c.DecodeHook = mapstructure.DecodeHookFuncValue(convert)
	})
	if first, ok := errors.AsType[*mapstructure.DecodeError](err); ok {
		return d.Errorf("%s: %w", first.Name(), first.Unwrap())
	}
	return err
}

// checkKey follows a dotted key through nested structs.
func checkKey(section reflect.Type, prefix, key string) error {
	for section.Kind() == reflect.Pointer {
		section = section.Elem()
	}
	if section.Kind() != reflect.Struct || key == "" {
		return nil
	}
	head, rest, _ := strings.Cut(key, ".")
	var known []string
	for _, field := range reflect.VisibleFields(section) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == head {
			return checkKey(field.Type, prefix+head+".", rest)
		}
		if name != "" && name != "-" {
			known = append(known, name)
		}
	}
	return fmt.Errorf("unknown key %s%s; the keys there are %s", prefix, head, strings.Join(known, ", "))
}
