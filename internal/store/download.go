package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"gocloud.dev/blob"
	"golang.org/x/sync/errgroup"

	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/internal/output"
)

const globCharacters = `*?[\`

// Download copies a trace from S3 to a subfolder of its own within folder, and returns the local path that stands for
// it. The address names one object, a prefix or a glob. Keys keep their folders, which may be Hive partitions. A later
// call fetches only what has changed, and deletes what has gone.
func Download(ctx context.Context, location, folder string) (string, error) {
	address, err := parseAddress(location)
	if err != nil {
		return "", err
	}
	shown, pattern := withoutSecrets(address), strings.Trim(address.Path, "/")
	if address.Scheme != "s3" {
		return "", fault.Input("%s: a trace is a local path or an s3:// address", shown)
	}
	source, err := openBucket(ctx, address, "")
	if err != nil {
		return "", fault.Input("%s: %w", shown, err)
	}
	defer source.Close()
	objects, err := source.matching(ctx, pattern)
	if err != nil {
		return "", fmt.Errorf("%s: %w", shown, err)
	}
	sum := sha256.Sum256([]byte(shown))
	mirror := filepath.Join(folder, fmt.Sprintf("s3-%x", sum[:8]))
	if err := source.mirror(ctx, objects, mirror); err != nil {
		return "", fmt.Errorf("%s: %w", shown, err)
	}
	local := filepath.Join(mirror, pattern)
	if _, err := os.Stat(local); err != nil {
		// It is a glob, to which the folder's own name must not add.
		escape := strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `\`, `\\`)
		local = filepath.Join(escape.Replace(mirror), pattern)
	}
	return local, nil
}

// matching returns the objects whose key, or one of whose folders, is pattern or matches it.
func (b bucket) matching(ctx context.Context, pattern string) (matches []*blob.ListObject, err error) {
	prefix := pattern
	if wild := strings.IndexAny(pattern, globCharacters); wild >= 0 {
		prefix = pattern[:wild]
	}
	objects, err := b.objects(ctx, &blob.ListOptions{Prefix: prefix})
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		matched := pattern == ""
		for key := object.Key; !matched && key != "." && key != "/"; key = path.Dir(key) {
			matched, _ = path.Match(pattern, key)
			matched = matched || key == pattern
		}
		// Consoles and Hadoop mark folders with empty objects.
		if !matched || object.Size == 0 && (strings.HasSuffix(object.Key, "/") || strings.HasSuffix(object.Key, "_$folder$")) {
			continue
		}
		if !filepath.IsLocal(object.Key) {
			return nil, fault.Input("the key %q cannot be a file's name", object.Key)
		}
		matches = append(matches, object)
	}
	if len(matches) == 0 {
		return nil, fault.Input("no such object, and no object matches it")
	}
	return matches, nil
}

// mirror makes folder hold these objects and nothing else.
func (b bucket) mirror(ctx context.Context, objects []*blob.ListObject, folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	// Services that share a table take turns, so that it is fetched once.
	unlock, err := lock(ctx, folder+lockFile, time.Hour)
	if err != nil {
		return err
	}
	defer unlock()
	wanted := map[string]*blob.ListObject{}
	for _, object := range objects {
		wanted[filepath.Join(folder, object.Key)] = object
	}
	err = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || wanted[path] != nil {
			return err
		}
		return os.Remove(path)
	})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for path, object := range wanted {
		group.Go(func() error { return b.fetch(ctx, object, path) })
	}
	return group.Wait()
}

func (b bucket) fetch(ctx context.Context, object *blob.ListObject, path string) error {
	// S3's times are in whole seconds, so the content's hash, where there is one, fills the copy's nanoseconds.
	stamp := object.ModTime.Truncate(time.Second)
	for i, b := range object.MD5[:min(len(object.MD5), 3)] {
		stamp = stamp.Add(time.Duration(b) << (8 * i))
	}
	if info, err := os.Stat(path); err == nil && info.Size() == object.Size && info.ModTime().Equal(stamp) {
		return nil
	}
	// A stalled transfer must end, and a slow one must not: allow for 100 kB a second.
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(object.Size/100_000)*time.Second)
	defer cancel()
	reader, err := b.NewReader(ctx, object.Key, quietly)
	if err != nil {
		return fmt.Errorf("%s: %w", object.Key, explain(err))
	}
	defer reader.Close()
	err = output.WriteFile(path, func(w io.Writer) error {
		_, err := io.Copy(w, reader)
		return err
	})
	if err != nil {
		return err
	}
	return os.Chtimes(path, stamp, stamp)
}
