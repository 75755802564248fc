package servers

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tideline/tideline/internal/testkit"
)

// Disk is a small file system of a test's own, which can really be filled.
type Disk struct{ Path string }

// MountDisk mounts a tmpfs, or skips the test where that is not allowed.
func MountDisk(tb testing.TB, megabytes int) Disk {
	tb.Helper()
	path := tb.TempDir()
	if err := syscall.Mount("tmpfs", path, "tmpfs", 0, fmt.Sprintf("size=%dm", megabytes)); err != nil {
		tb.Skipf("a full disk takes a small tmpfs, and this user may not mount one: %v", err)
	}
	tb.Cleanup(func() { testkit.Check(syscall.Unmount(path, syscall.MNT_DETACH)) })
	return Disk{path}
}

// Fill leaves so many bytes free.
func (d Disk) Fill(free int64) {
	d.Free()
	ballast := testkit.Must(os.Create(filepath.Join(d.Path, "ballast")))
	defer ballast.Close()
	var err error
	for block := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		panic(err)
	}
	testkit.Check(ballast.Truncate(testkit.Must(ballast.Stat()).Size() - free))
}

// Free undoes Fill.
func (d Disk) Free() { testkit.Check(os.RemoveAll(filepath.Join(d.Path, "ballast"))) }
