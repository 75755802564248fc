package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"
)

const (
	version = "2.10.0"
	// pipVersion is the first whose package on PyPI is built for CUDA 13.
	pipVersion = "2.11.0"
)

// completeMark is written last, so a folder without it is a broken fetch.
const completeMark = ".tideline-complete"

// request says which libtorch a build wants.
type request struct {
	cache      string
	given      string // an installation of the user's own
	archiveURL string // a mirror of PyTorch's archive
	cuda       bool
}

// locate returns a folder with libtorch's include and lib, fetching it once if need be.
func (r request) locate() (string, error) {
	if r.given != "" {
		root, err := filepath.Abs(r.given)
		if err != nil {
			return "", err
		}
		return r.within(root)
	}
	folder := filepath.Join(r.cache, "libtorch-"+version+"-"+r.pick("cpu", "cuda"))
	unlock, err := lock(folder + ".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(folder, completeMark) {
		if root, err := r.within(folder); err == nil {
			return root, nil
		}
	}
	if err := os.RemoveAll(folder); err != nil {
		return "", err
	}
	if err := r.fetch(folder); err != nil {
		return "", errors.Join(err, os.RemoveAll(folder))
	}
	root, err := r.within(folder)
	if err != nil {
		return "", err
	}
	return root, os.WriteFile(filepath.Join(folder, completeMark), nil, 0o644)
}

// within finds libtorch in an unpacked archive, a conda or Python environment, or a torch package.
func (r request) within(folder string) (string, error) {
	library := r.pick("libtorch_cpu.so", "libtorch_cuda.so")
	roots := []string{folder, filepath.Join(folder, "libtorch"), filepath.Join(folder, "torch")}
	packages, _ := filepath.Glob(filepath.Join(folder, "lib", "python3*", "site-packages", "torch"))
	for _, root := range append(roots, packages...) {
		if !exists(root, "lib", library) {
			continue
		}
		// conda's torch package only links to the real library, beside which the headers lie.
		target, err := filepath.EvalSymlinks(filepath.Join(root, "lib", library))
		if err != nil {
			return "", err
		}
		for _, candidate := range []string{root, filepath.Dir(filepath.Dir(target))} {
			if exists(candidate, "include/torch/csrc/api/include/torch/torch.h") {
				return candidate, nil
			}
		}
	}
	return "", fmt.Errorf("%s holds no libtorch: it needs lib/%s and include/torch", folder, library)
}

func (r request) fetch(folder string) error {
	if r.archiveURL != "" {
		return fetchArchive(r.archiveURL, folder)
	}
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if program, err := exec.LookPath(name); err == nil {
			return r.fetchFromConda(program, folder)
		}
	}
	if r.cuda {
		return fetchWithPip(folder)
	}
	const archive = "https://download.pytorch.org/libtorch/cpu/libtorch-shared-with-deps-%s%%2Bcpu.zip"
	return fetchArchive(fmt.Sprintf(archive, version), folder)
}

// fetchWithPip brings NVIDIA's libraries too. PyTorch's own archive for CUDA lacks cuSPARSE, cuFFT and cuRAND.
func fetchWithPip(folder string) error {
	fmt.Fprintf(os.Stderr, "fetching torch %s with pip into %s\n", pipVersion, folder)
	command := exec.Command("python3", "-m", "pip", "install", "--quiet", "--target", folder, "torch=="+pipVersion)
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("a build for CUDA needs micromamba, conda, or python3 with pip: %w", err)
	}
	return nil
}

func (r request) fetchFromConda(program, folder string) error {
	spec := "libtorch=" + version + "=" + r.pick("cpu_mkl*", "cuda130_mkl*")
	fmt.Fprintf(os.Stderr, "fetching %s from conda-forge into %s\n", spec, folder)
	command := exec.Command(program, "create", "--yes", "--quiet", "--prefix", folder,
		"--override-channels", "--channel", "conda-forge", spec)
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	if r.cuda {
		// The machine that builds need not have a GPU.
		command.Env = append(os.Environ(), "CONDA_OVERRIDE_CUDA=13.0")
	}
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s could not install %s: %w", filepath.Base(program), spec, err)
	}
	return nil
}

func (r request) pick(cpu, cuda string) string {
	if r.cuda {
		return cuda
	}
	return cpu
}

// lock keeps two builds from filling one folder at once.
func lock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o644))
	return func() { _ = file.Unlock() }, file.Lock()
}

func exists(parts ...string) bool {
	_, err := os.Stat(filepath.Join(parts...))
	return err == nil
}
