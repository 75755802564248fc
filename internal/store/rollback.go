package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tideline/tideline/internal/cli/fault"
)

var errUnusable = errors.New("a controller would refuse it")

// keptChanges bounds the index, which every controller reads each minute.
const keptChanges = 100

// Note says who makes a change by hand, and why.
type Note struct {
	By     string `json:"by"`
	Reason string `json:"reason,omitempty"`
}

// Change is the record of a rollback, a pin or an unpin.
type Change struct {
	Time   time.Time `json:"time"`
	Action string    `json:"action"`
	From   string    `json:"from"`
	To     string    `json:"to"`
	Note
}

// Rollback puts a version back in service or, given "", the nearest earlier one that is whole and has not itself been
// rolled back. It also returns what was wrong with those that it passed over.
// It can pin that version in the same write, so that no night comes between. An earlier pin stays either way.
func (s *Service) Rollback(
	ctx context.Context, version string, pin bool, note Note,
) (pointer Pointer, damaged []error, err error) {
	pointer, err = s.override(ctx, "rollback", note, func(x *index) error {
		x.Pinned = x.Pinned || pin
		if version != "" {
			return s.moveTo(ctx, x, version)
		}
		damaged = nil
		for place := x.find(x.Current) - 1; place >= 0; place-- {
			if x.Versions[place].RolledBack {
				continue
			}
			err := s.moveTo(ctx, x, x.Versions[place].Name)
			if !isUnfit(err) {
				return err
			}
			damaged = append(damaged, err)
		}
		return fault.Input("%q has no version before %s that is whole and has not been rolled back", s.name, x.Current)
	})
	return pointer, damaged, err
}

// Pin stops publishing, with a version in service: the given one or, given "", the current one.
func (s *Service) Pin(ctx context.Context, version string, note Note) (Pointer, error) {
	return s.override(ctx, "pin", note, func(x *index) error {
		x.Pinned = true
		if version == "" {
			return s.moveTo(ctx, x, x.Current)
		}
		return s.moveTo(ctx, x, version)
	})
}

// Unpin lets publishing go on.
func (s *Service) Unpin(ctx context.Context, note Note) (Pointer, error) {
	return s.override(ctx, "unpin", note, func(x *index) error {
		x.Pinned = false
		return nil
	})
}

// override makes an operator's change. If a publish overtakes it, it fails,
// since "the one before" now means another version.
func (s *Service) override(ctx context.Context, action string, note Note, change func(*index) error) (Pointer, error) {
	seen, err := s.Current(ctx)
	if err != nil {
		return Pointer{}, err
	}
	x, err := s.update(ctx, func(x *index) error {
		if x.Generation != seen.Generation {
			return fmt.Errorf("%w to %s meanwhile; look again", ErrChanged, x.Current)
		}
		if err := change(x); err != nil {
			return err
		}
		if x.Current != seen.Version || x.Pinned != seen.Pinned {
			x.Generation++
			now := time.Now().UTC().Truncate(time.Second)
			x.Changes = append(x.Changes, Change{now, action, seen.Version, x.Current, note})
			x.Changes = x.Changes[max(len(x.Changes)-keptChanges, 0):]
		}
		return nil
	})
	if err != nil {
		return Pointer{}, err
	}
	return x.pointer(), nil
}

// moveTo points the index at a version, once its policy has been read back and loaded.
func (s *Service) moveTo(ctx context.Context, x *index, version string) error {
	place, err := s.place(x, version)
	if err != nil {
		return err
	}
	if err := s.checkUsable(ctx, x, x.Versions[place]); err != nil {
		return err
	}
	for left := x.find(x.Current); left > place; left-- {
		x.Versions[left].RolledBack = true
	}
	x.Current, x.Versions[place].RolledBack = version, false
	return nil
}

// checkUsable reads a version's policy back, and loads it as a controller would.
func (s *Service) checkUsable(ctx context.Context, x *index, version Version) error {
	data, err := s.Read(ctx, version, PolicyFile)
	if err != nil {
		return err
	}
	file, err := load(data, s.keys...)
	if err != nil {
		return s.failed("load", versionKey(version.Name, PolicyFile), fmt.Errorf("%w: %w", errUnusable, err))
	}
	if file.Provenance.Name != s.name && s.servesOwnPolicy(ctx, x) {
		return fault.Input("%s was trained for %q, so %w", version.Name, file.Provenance.Name, errUnusable)
	}
	if file.Signed || version.Name == x.Current {
		return nil
	}
	needed, err := s.needsSignature(ctx, x)
	if needed {
		return fault.Input("%s is not signed, so with a key %w; --unsigned allows it", version.Name, errUnusable)
	}
	return err
}

// servesOwnPolicy is false where an earlier release published another service's policies.
// Among those, one is no worse than the next.
func (s *Service) servesOwnPolicy(ctx context.Context, x *index) bool {
	file, err := s.ParsedPolicy(ctx, x.Current)
	return err == nil && file.Provenance.Name == s.name
}

// isUnfit tells a fault of the version from a failure to reach the store.
func isUnfit(err error) bool { return errors.Is(err, ErrDamaged) || errors.Is(err, errUnusable) }
