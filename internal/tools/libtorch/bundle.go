package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	resolvedLibrary = regexp.MustCompile(`(?m)=> (/.*) \(0x`)
	missingLibrary  = regexp.MustCompile(`(?m)^\s*(\S+) => not found`)
	systemFolder    = regexp.MustCompile(`^(/usr)?/lib(64)?/([^/]+-linux-gnu/)?[^/]+$`)
)

// loadedAtRunTime lists what a library opens itself, which ldd cannot see:
// MKL picks its kernels by processor.
var loadedAtRunTime = map[string][]string{
	"libmkl_core":   {"libmkl_def.so*", "libmkl_mc3.so*", "libmkl_avx2.so*", "libmkl_avx512.so*", "libmkl_vml_*.so*"},
	"libtorch_cuda": {"libcaffe2_nvrtc.so", "libnvrtc*.so.*"},
}

// driver comes with the GPU, and is absent from a machine that only builds.
const driver = "libcuda.so.1"

// librariesOf returns the paths of the libraries that a program loads. One that is missing is an error,
// since the linker lets it pass and the program would then fail to start.
func librariesOf(program string) ([]string, error) {
	listing, err := exec.Command("ldd", program).Output()
	if err != nil {
		return nil, fmt.Errorf("ldd %s: %w", program, err)
	}
	libraries, missing := parseListing(string(listing))
	if len(missing) > 0 {
		return nil, fmt.Errorf("%s needs %s, which this libtorch lacks; "+
			"take it from conda-forge or PyPI, as docs/building.md says", program, strings.Join(missing, ", "))
	}
	return libraries, nil
}

func parseListing(listing string) (libraries, missing []string) {
	for _, match := range resolvedLibrary.FindAllStringSubmatch(listing, -1) {
		if filepath.Base(match[1]) != driver {
			libraries = append(libraries, filepath.Clean(match[1]))
		}
	}
	for _, match := range missingLibrary.FindAllStringSubmatch(listing, -1) {
		if match[1] != driver && !slices.Contains(missing, match[1]) {
			missing = append(missing, match[1])
		}
	}
	return libraries, missing
}

// bundle copies the libraries that program needs, less the system's own, into folder.
func bundle(program, folder string) error {
	libraries, err := librariesOf(program)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	for _, library := range libraries {
		if systemFolder.MatchString(library) {
			continue
		}
		for _, path := range withCompanions(library) {
			if err := replaceFile(path, filepath.Join(folder, filepath.Base(path))); err != nil {
				return err
			}
		}
	}
	return nil
}

func withCompanions(library string) []string {
	paths := []string{library}
	name, _, _ := strings.Cut(filepath.Base(library), ".")
	for _, pattern := range loadedAtRunTime[name] {
		matches, _ := filepath.Glob(filepath.Join(filepath.Dir(library), pattern))
		paths = append(paths, matches...)
	}
	return paths
}

// replaceFile renames into place: overwriting a library would crash a job that has it mapped.
func replaceFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := writeFrom(source, to+".new"); err != nil {
		return err
	}
	return os.Rename(to+".new", to)
}
