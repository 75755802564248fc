package controller

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/tideline/tideline/internal/controller/core"
	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/internal/output"
)

// The files of the state folder.
const (
	lockFile    = "lock"
	memoryFile  = "state.json"
	historyFile = "history.json"
	policyFile  = "policy.json"
)

func (c *controller) statePath(name string) string { return filepath.Join(c.config.State, name) }

// openState locks the folder, so that two controllers on one machine do not both act, and takes up the last one's memory.
func (c *controller) openState() (unlock func(), err error) {
	if err := output.Check(c.config.State); err != nil {
		return nil, fault.Input("state: %w", err)
	}
	lock := flock.New(c.statePath(lockFile))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fault.Input("another controller is using the state folder %s", c.config.State)
	}
	unlock = func() { _ = lock.Unlock() }
	entries, _ := fs.Glob(os.DirFS(c.config.State), ".*.json[0-9]*") // the pattern is valid
	for _, halfWritten := range entries {
		_ = os.Remove(c.statePath(halfWritten)) // it only takes room
	}
	saved, err := os.ReadFile(c.statePath(memoryFile))
	if c.lease != nil || errors.Is(err, fs.ErrNotExist) {
		return unlock, nil
	}
	if err == nil {
		err = c.remember(string(saved))
	}
	if err != nil {
		unlock()
		return nil, fault.Input("%s: %w; delete it once no resize is under way", c.statePath(memoryFile), err)
	}
	return unlock, nil
}

func (c *controller) remember(saved string) error {
	memory, err := core.DecodeMemory([]byte(saved), c.targetName())
	if err == nil {
		c.core.Remember(memory)
	}
	c.saved = saved
	return err
}

// followLease finds out whether this replica leads. One that does not, or has only just begun to, takes the leader's memory.
func (c *controller) followLease() {
	if c.lease == nil {
		c.status.Leading = true
		return
	}
	view := c.lease.View()
	leading := view.Held()
	if leading && view.Term != c.term || !leading && view.State != c.saved {
		var err error
		if c.saved = ""; view.State != "" {
			err = c.remember(view.State)
		}
		if err != nil {
			c.log.Warn("The state in the lease is passed over: "+err.Error()+".", "event", "state_lost")
		}
	}
	if leading {
		c.term = view.Term
	}
	if leading && !c.status.Leading {
		c.log.Info("This replica holds the lease.", "event", "leading")
	} else if !leading && c.status.Leading {
		c.log.Warn("This replica has lost the lease.", "event", "standby")
	}
	c.status.Leading = leading
}

func (c *controller) saveMemory(ctx context.Context) (err error) {
	memory := c.core.Memory().Encode(c.targetName())
	switch {
	case !c.status.Leading || string(memory) == c.saved:
		return nil
	case c.lease != nil:
		err = c.lease.Save(ctx, c.term, string(memory))
	default:
		err = output.Write(c.config.State, output.Bytes(memoryFile, memory))
	}
	if c.problems.reportUnlessStopping(ctx, "state", err); err == nil {
		c.saved = string(memory)
	}
	return err
}

// loadHistory returns nil if none was saved.
func (c *controller) loadHistory() (*core.History, error) {
	data, err := os.ReadFile(c.statePath(historyFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	history := new(core.History)
	if err == nil {
		err = json.Unmarshal(data, history)
	}
	if err != nil {
		return nil, err
	}
	return history, nil
}

func (c *controller) saveHistory() error {
	history, err := c.core.History()
	if err != nil {
		return err
	}
	return output.WriteFile(c.statePath(historyFile), func(w io.Writer) error { return json.NewEncoder(w).Encode(history) })
}
