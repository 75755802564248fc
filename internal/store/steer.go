package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/tideline/tideline/internal/fault"
)

var errUnusable = errors.New("a controller would refuse it")

// Rollback puts a version back in service or, given "", the nearest earlier one that is whole and has not itself been
// rolled back. It also returns what was wrong with those that it passed over. A pin stays, and moves with the pointer.
func (s *Shelf) Rollback(ctx context.Context, version string) (pointer Pointer, damaged []error, err error) {
	pointer, err = s.steer(ctx, func(x *index) error {
		if version != "" {
			return s.moveTo(ctx, x, version)
		}
		damaged = nil
		for place := x.find(x.Current) - 1; place >= 0; place-- {
			if x.Versions[place].RolledBack {
				continue
			}
			err := s.moveTo(ctx, x, x.Versions[place].Name)
			if !errors.Is(err, ErrDamaged) && !errors.Is(err, errUnusable) {
				return err
			}
			damaged = append(damaged, err)
		}
		return fault.Input("%q has no version before %s that is whole and has not been rolled back", s.service, x.Current)
	})
	return pointer, damaged, err
}

// Pin stops publishing, with a version in service: the given one or, given "", the current one.
func (s *Shelf) Pin(ctx context.Context, version string) (Pointer, error) {
	return s.steer(ctx, func(x *index) error {
		x.Pinned = true
		if version == "" {
			return s.moveTo(ctx, x, x.Current)
		}
		return s.moveTo(ctx, x, version)
	})
}

// Unpin lets publishing go on.
func (s *Shelf) Unpin(ctx context.Context) (Pointer, error) {
	return s.steer(ctx, func(x *index) error {
		x.Pinned = false
		return nil
	})
}

// DropsSignature reports whether going from one version to another leaves a signed policy for an unsigned one.
func (s *Shelf) DropsSignature(ctx context.Context, from, to string) bool {
	left, err := s.ParsedPolicy(ctx, from)
	if err != nil || !left.Signed {
		return false
	}
	reached, err := s.ParsedPolicy(ctx, to)
	return err == nil && !reached.Signed
}

// steer makes an operator's change. If a publish overtakes it, it fails, since "the one before" now means another version.
func (s *Shelf) steer(ctx context.Context, change func(*index) error) (Pointer, error) {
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
		}
		return nil
	})
	if err != nil {
		return Pointer{}, err
	}
	return x.pointer(), nil
}

// moveTo points the index at a version, once its policy has been read back and loaded.
func (s *Shelf) moveTo(ctx context.Context, x *index, version string) error {
	place, err := s.place(x, version)
	if err != nil {
		return err
	}
	data, err := s.Read(ctx, x.Versions[place], PolicyFile)
	if err != nil {
		return err
	}
	if _, err := load(data, s.keys...); err != nil {
		return s.failed("load", versionKey(version, PolicyFile), fmt.Errorf("%w: %w", errUnusable, err))
	}
	for left := x.find(x.Current); left > place; left-- {
		x.Versions[left].RolledBack = true
	}
	x.Current, x.Versions[place].RolledBack = version, false
	return nil
}
