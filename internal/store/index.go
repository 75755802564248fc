package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"
)

const (
	indexFile     = "current.json"
	indexFormat   = "tideline-store"
	formatVersion = 1
	// versionTime starts a version's name.
	versionTime = "20060102T150405Z"
)

var (
	versionName = regexp.MustCompile(`^\d{8}T\d{6}Z-[0-9a-f]{12}$`)
	fileName    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)
)

// Pointer says which version is in service. It is zero until something has been published.
type Pointer struct {
	Version    string
	Generation int64     // rises whenever Version or Pinned changes
	Pinned     bool      // nothing is published while it is set
	DataUntil  time.Time // the newest row of the data behind the policy
}

// Version is the record of one published policy.
type Version struct {
	Name      string    `json:"name"`
	DataUntil time.Time `json:"data_until"`
	// RolledBack marks a version that an operator went back from. A later rollback passes over it.
	RolledBack bool              `json:"rolled_back,omitempty"`
	Signed     bool              `json:"signed,omitempty"`
	Files      map[string]Digest `json:"files"`
}

// HasPolicy reports whether data is this version's policy file.
func (v Version) HasPolicy(data []byte) bool { return v.Files[PolicyFile] == digest(data) }

// Digest is what a stored file is checked against.
type Digest struct {
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// index is the content of current.json.
type index struct {
	Format        string `json:"format"`
	FormatVersion int    `json:"format_version"`
	Service       string `json:"service"`
	Current       string `json:"current"`
	Generation    int64  `json:"generation"`
	Pinned        bool   `json:"pinned"`
	// Job is the JobID of the one job without a name that may publish here.
	Job string `json:"job,omitempty"`
	// Versions are in order of publication. The last is never pruned.
	Versions []Version `json:"versions"`
	Changes  []Change  `json:"changes,omitempty"` // the operators' last ones, oldest first
}

// find returns a version's place, or -1.
func (x *index) find(name string) int {
	return slices.IndexFunc(x.Versions, func(v Version) bool { return v.Name == name })
}

func (x *index) pointer() Pointer {
	if len(x.Versions) == 0 {
		return Pointer{}
	}
	return Pointer{x.Current, x.Generation, x.Pinned, x.Versions[x.find(x.Current)].DataUntil}
}

// newest is the time before which no data may be published any more.
func (x *index) newest() time.Time {
	for _, version := range slices.Backward(x.Versions) {
		if !InFuture(version.DataUntil) {
			return version.DataUntil
		}
	}
	return time.Time{}
}

// InFuture reports whether a time is later than clocks differ by.
// Data of such a date is a mistake, and must not keep real data out.
func InFuture(at time.Time) bool { return time.Until(at) > 5*time.Minute }

func parseIndex(data []byte) (*index, error) {
	x := new(index)
	err := json.Unmarshal(data, x)
	switch {
	case x.Format == indexFormat && x.FormatVersion > formatVersion:
		return nil, fmt.Errorf("it has format version %d, and this program reads up to %d",
			x.FormatVersion, formatVersion)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	case x.Format != indexFormat || x.FormatVersion < 1:
		return nil, fmt.Errorf("%w: it is not the index of a Tideline store", ErrDamaged)
	case x.find(x.Current) < 0:
		return nil, fmt.Errorf("%w: the current version %q is not among its versions", ErrDamaged, x.Current)
	}
	// These names become paths.
	for _, version := range x.Versions {
		_, valid := version.Files[PolicyFile]
		for name, digest := range version.Files {
			valid = valid && fileName.MatchString(name) && digest.Size >= 0 && digest.Size <= maxFileSize
		}
		if !valid || !versionName.MatchString(version.Name) {
			return nil, fmt.Errorf("%w: the record of version %q is not valid", ErrDamaged, version.Name)
		}
	}
	return x, nil
}

// readIndex returns a blank index along with ErrEmpty.
func (s *Service) readIndex(ctx context.Context) (*index, condition, error) {
	data, tag, err := s.store.backend.read(ctx, s.folder+indexFile, maxFileSize)
	if isMissing(err) {
		blank := &index{Format: indexFormat, FormatVersion: formatVersion, Service: s.name}
		return blank, ifAbsent, fmt.Errorf("%w for %q in %s", ErrEmpty, s.name, s.store)
	}
	if err != nil {
		return nil, "", s.failed("read", indexFile, err)
	}
	x, err := parseIndex(data)
	return x, tag, s.failed("read", indexFile, err)
}

// update applies change to the index and swaps the result in, starting again if another run got there first.
func (s *Service) update(ctx context.Context, change func(*index) error) (*index, error) {
	const attempts = 50
	var sent []byte
	for attempt := 1; ; attempt++ {
		x, tag, err := s.readIndex(ctx)
		if err != nil && !errors.Is(err, ErrEmpty) {
			return nil, err
		}
		before := x.encode()
		// A write whose answer was lost is sent again, and then conflicts with itself.
		if bytes.Equal(before, sent) {
			return x, nil
		}
		if err := change(x); err != nil {
			return nil, err
		}
		sent = x.encode()
		if bytes.Equal(before, sent) {
			return x, nil
		}
		err = s.store.backend.write(ctx, s.folder+indexFile, sent, tag)
		if !errors.Is(err, errConflict) || attempt == attempts {
			return x, s.failed("write", indexFile, err)
		}
		time.Sleep(rand.N(time.Duration(attempt) * 5 * time.Millisecond))
	}
}

func (x *index) encode() []byte {
	data, _ := json.MarshalIndent(x, "", " ") // only a year past 9999 could fail, and Publish refuses it
	return append(data, '\n')
}
