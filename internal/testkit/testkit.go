// Package testkit holds what the tests of several packages need.
package testkit

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Repository returns the path of a file in the checkout.
func Repository(parts ...string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(self), "..", ".."}, parts...)...)
}

// Shared returns a path within the folder of real traces and benchmarks, or skips the test without it.
func Shared(tb testing.TB, path string) string {
	tb.Helper()
	folder := os.Getenv("TIDELINE_SHARED")
	if folder == "" {
		folder = "../shared"
	}
	if !filepath.IsAbs(folder) {
		folder = Repository(folder)
	}
	path = filepath.Join(folder, path)
	if _, err := os.Stat(path); err != nil {
		tb.Skipf("%s is absent; set TIDELINE_SHARED to the folder of real traces", path)
	}
	return path
}

// Must returns value, and panics on an error, which fails the test with a trace.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Check panics on an error.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// WriteFile writes content to a new temporary folder, and returns its path.
func WriteFile(tb testing.TB, name string, content []byte) string {
	path := filepath.Join(tb.TempDir(), name)
	Check(os.WriteFile(path, content, 0o644))
	return path
}
