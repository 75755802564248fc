package controller

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tideline/tideline/internal/controller/core"
)

func (s *sources) readPause() core.Switch {
	position, err := pauseSwitch(s.config.PauseFiles())
	s.problems.report("pause_file", err)
	return position
}

// pauseSwitch is on while one of some files exists. Without its folder, which may be a volume that is gone,
// nobody can tell.
func pauseSwitch(paths []string) (core.Switch, error) {
	for _, path := range paths {
		_, err := os.Lstat(path)
		if err == nil {
			return core.On, nil
		}
		if errors.Is(err, fs.ErrNotExist) {
			_, err = os.Stat(filepath.Dir(path))
		}
		if err != nil {
			return core.Unreadable, err
		}
	}
	return core.Off, nil
}

func (s *sources) readHold() core.HeldSize {
	text, err := os.ReadFile(s.config.HoldFile())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return core.HeldSize{}
	case err != nil:
		return core.HeldSize{Unreadable: "the hold cannot be read: " + err.Error()}
	}
	return core.ParseHeldSize(string(text))
}
