package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
)

// Prune deletes all but the newest keep versions and the one in service, along with what killed runs left behind,
// and returns the names of what went. With dryRun it only returns them.
//
// It needs no lock and no clock. A version leaves the index before its files go, and files go only if their data is older
// than the newest published, which Publish refuses from then on. So no run can be about to publish them.
func (s *Shelf) Prune(ctx context.Context, keep int, dryRun bool) ([]string, error) {
	x, _, err := s.readIndex(ctx)
	if err != nil {
		return nil, err
	}
	if dropped := x.drop(keep); !dryRun {
		if x, err = s.dropFromIndex(ctx, keep, dropped); err != nil {
			return nil, err
		}
	}
	folders, err := s.store.backend.list(ctx, s.folder+versionsFolder)
	if err != nil {
		return nil, s.failed("list", versionsFolder, err)
	}
	var gone []string
	for _, folder := range folders {
		name := strings.TrimSuffix(folder, "/")
		if !x.isSuperseded(name) || x.find(name) >= 0 {
			continue
		}
		if !dryRun {
			if err := s.removeVersion(ctx, name); err != nil {
				return gone, err
			}
		}
		gone = append(gone, name)
	}
	return gone, nil
}

func (s *Shelf) dropFromIndex(ctx context.Context, keep int, expected []Version) (*index, error) {
	change := func(x *index) error {
		x.drop(keep)
		return nil
	}
	x, err := s.update(ctx, change)
	if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return x, err
	}
	// A full disk is when pruning is wanted most. Reports make room for the index; policies must wait for it,
	// as a rollback could still choose one.
	for _, version := range expected {
		for name := range version.Files {
			if name != PolicyFile {
				_ = s.store.backend.remove(ctx, s.folder+versionKey(version.Name, name)) // the update tells if it helped
			}
		}
	}
	return s.update(ctx, change)
}

// drop takes old versions out of the index, and returns them.
func (x *index) drop(keep int) (dropped []Version) {
	for _, version := range x.Versions[:max(len(x.Versions)-max(keep, 1), 0)] {
		if version.Name != x.Current && x.isSuperseded(version.Name) {
			dropped = append(dropped, version)
		}
	}
	for _, version := range dropped {
		place := x.find(version.Name)
		x.Versions = slices.Delete(x.Versions, place, place+1)
	}
	return dropped
}

// isSuperseded reports whether name is that of a version which can never be published again.
func (x *index) isSuperseded(name string) bool {
	return versionName.MatchString(name) && name[:len(versionTime)] < x.newest().UTC().Format(versionTime)
}

func (s *Shelf) removeVersion(ctx context.Context, version string) error {
	folder := versionKey(version, "")
	names, err := s.store.backend.list(ctx, s.folder+folder)
	if err != nil {
		return s.failed("list", folder, err)
	}
	for _, name := range append(names, "") {
		// A late run may still be writing here. It will be refused, and the next prune takes its files.
		if err := s.store.backend.remove(ctx, s.folder+folder+name); err != nil && !errors.Is(err, syscall.ENOTEMPTY) {
			return s.failed("delete", folder+name, err)
		}
	}
	return nil
}
