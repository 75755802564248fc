package store

import "context"

// Tables keeps local copies of the remote traces that jobs name, each fetched once.
type Tables struct {
	folder string
	copies map[string]string
}

// NewTables returns a set of copies under folder, which is the caller's to remove.
func NewTables(folder string) *Tables { return &Tables{folder, map[string]string{}} }

// Local returns the copy of a remote path, or "" for one that is local already.
func (t *Tables) Local(ctx context.Context, path string) (local string, err error) {
	if IsRemote(path) && t.copies[path] == "" {
		t.copies[path], err = Download(ctx, path, t.folder)
	}
	return t.copies[path], err
}
