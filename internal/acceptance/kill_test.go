//go:build integration

package acceptance

import (
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/tideline/tideline/internal/testkit"
	"github.com/tideline/tideline/internal/testkit/servers"
)

var kills = flag.Int("kills", 6, "how often to kill the nightly job")

// runWatched runs a command, and sends it SIGKILL a delay after its nth change to a folder, if it lasts so long.
func runWatched(command *exec.Cmd, folder string, n int, delay time.Duration) {
	watcher := testkit.Must(fsnotify.NewWatcher())
	defer watcher.Close()
	testkit.Check(watcher.Add(folder))
	testkit.Check(command.Start())
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case <-ended:
			return
		case <-watcher.Events:
			if n--; n == 0 {
				defer time.AfterFunc(delay, func() { _ = command.Process.Kill() }).Stop()
			}
		}
	}
}

// Publishing is a small part of a night, so half of the kills are aimed at it, by counting changes to the store.
// The others come after a random time. A night is killed up to four times before it may finish.
func TestIntegrationKillsLeaveTheStoreOfAnUnbrokenNight(t *testing.T) {
	n := newSecondNight(t, t.TempDir())
	shelf, untouched := filepath.Join(n.store, "orders"), testkit.Snapshot(n.earlier)
	// Each of the version's files, the index and the night's record is created, written and renamed.
	writes := 3 * (len(testkit.Must(os.ReadDir(filepath.Join(shelf, "versions", n.after.Version)))) + 2)

	landed, total, nights := map[string]int{}, 0, 0
	kill := func(folder string, change int, delay time.Duration) (done bool) {
		command, before := n.command(), testkit.Snapshot(n.store)
		runWatched(command, folder, change, delay)
		published, now := n.checkNothingLost(), testkit.Snapshot(n.store)
		checkpoints, _ := filepath.Glob(filepath.Join(n.out, "checkpoint", "*.ckpt"))
		switch status := exitStatus(command); {
		case status == 0:
			return true
		case status != killed:
			t.Fatalf("a rerun ended with %d:\n%s", status, said(command))
		case maps.Equal(now, n.want):
			landed["after the last write to the store"]++
		case published:
			landed["publishing, after the swap"]++
		case !maps.Equal(now, before) && !maps.Equal(now, untouched):
			landed["publishing, before the swap"]++
		case len(checkpoints) > 0:
			landed["training or the gate, with a checkpoint"]++
		default:
			landed["before the first checkpoint"]++
		}
		if _, torn := now["orders/.pending"]; torn && !maps.Equal(now, before) {
			landed["(of all these, inside a stored file's write)"]++
		}
		total++
		return published || total == *kills
	}
	for ; total < *kills; nights++ {
		n.reset()
		// A second kill of either kind comes sooner, as less is left to do.
		_ = kill(n.out, 1, rand.N(n.took)) || kill(n.out, 1, rand.N(n.took/2)) ||
			kill(shelf, 1+rand.N(writes), 0) || kill(shelf, 1+rand.N(writes/2), 0)
		n.finish()
	}
	t.Logf("%d kills in %d nights", total, nights)
	for place, count := range landed {
		t.Logf("%4d %s", count, place)
	}
}

func TestIntegrationAFullDiskLosesNothing(t *testing.T) {
	disk := servers.MountDisk(t, 16)
	n := newSecondNight(t, disk.Path)
	var size int64
	for _, file := range testkit.Must(filepath.Glob(filepath.Join(n.store, "orders/versions", n.after.Version, "*"))) {
		size += testkit.Must(os.Stat(file)).Size()
	}
	try := func(free int64, where string) {
		n.reset()
		disk.Fill(free)
		if command := run(t, n.command(), 1); !regexp.MustCompile(where + `.*: no space left on device\n$`).MatchString(said(command)) {
			t.Fatalf("with %d bytes free it said:\n%s", free, said(command))
		}
		n.checkNothingLost()
		disk.Free()
		n.finish()
	}
	// The disk fills at the start and at a checkpoint; then, with the output elsewhere, in the middle of publishing.
	try(0, "/out")
	try(16<<10, "/checkpoint/")
	n.out = filepath.Join(t.TempDir(), "out")
	try(size/2, "/versions/")
}
