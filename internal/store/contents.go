package store

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tideline/tideline/internal/cli/fault"
)

// Contents is what a service had published at one moment, for an operator's command.
type Contents struct {
	Service  *Service
	Pointer  Pointer
	Versions []Version // oldest first
	Changes  []Change  // likewise
}

// Contents reads a service's index. A service that has published nothing is the user's mistake.
func (s *Store) Contents(ctx context.Context, name string) (Contents, error) {
	service, err := s.Service(name)
	if err != nil {
		return Contents{}, err
	}
	x, _, err := service.readIndex(ctx)
	if errors.Is(err, ErrEmpty) {
		err = fault.Input("%w", err)
	}
	if err != nil {
		return Contents{Service: service}, err
	}
	return Contents{Service: service, Pointer: x.pointer(), Versions: x.Versions, Changes: x.Changes}, nil
}

// Find returns the one version whose name starts so.
func (c Contents) Find(start string) (Version, error) {
	matches := slices.DeleteFunc(slices.Clone(c.Versions), func(v Version) bool {
		return start == "" || !strings.HasPrefix(v.Name, start)
	})
	switch len(matches) {
	case 0:
		return Version{}, fault.Input("%q has no version %q; tideline store list shows them", c.Service.name, start)
	case 1:
		return matches[0], nil
	}
	return Version{}, fault.Input("%d versions of %q start with %q; give more of the name",
		len(matches), c.Service.name, start)
}

// Current returns the record of the version in service.
func (c Contents) Current() Version { return c.Versions[c.currentPlace()] }

// Previous returns the nearest version before the current one that was not rolled back.
func (c Contents) Previous() (Version, error) {
	for _, version := range slices.Backward(c.Versions[:c.currentPlace()]) {
		if !version.RolledBack {
			return version, nil
		}
	}
	return Version{}, fault.Input("%q has no version before %s", c.Service.name, c.Pointer.Version)
}

func (c Contents) currentPlace() int { return (&index{Versions: c.Versions}).find(c.Pointer.Version) }
