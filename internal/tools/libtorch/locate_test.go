package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tideline/tideline/internal/testkit"
)

const header = "include/torch/csrc/api/include/torch/torch.h"

// archive is laid out as PyTorch's is.
func archive() []byte {
	var data bytes.Buffer
	writer := zip.NewWriter(&data)
	for _, name := range []string{"libtorch/" + header, "libtorch/lib/libtorch_cpu.so"} {
		entry := testkit.Must(writer.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store}))
		testkit.Must(entry.Write([]byte("the content")))
	}
	testkit.Check(writer.Close())
	return data.Bytes()
}

func TestOnlyAWholeArchiveIsKeptAndItIsFetchedOnce(t *testing.T) {
	whole := archive()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch r.URL.Path {
		case "/whole":
			_, _ = w.Write(whole)
		case "/dropped":
			w.Header().Set("Content-Length", strconv.Itoa(len(whole)))
			_, _ = w.Write(whole[:len(whole)/2])
		case "/short":
			_, _ = w.Write(whole[:len(whole)/2])
		case "/corrupt":
			_, _ = w.Write(bytes.Replace(whole, []byte("content"), []byte("CONTENT"), 1))
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	cache := t.TempDir()
	locate := func(path string) (string, error) {
		return request{cache: cache, archiveURL: server.URL + path}.locate()
	}

	causes := map[string]string{
		"/dropped": "unexpected EOF", "/short": "not a whole archive", "/corrupt": "checksum", "/absent": "404",
	}
	for path, cause := range causes {
		if _, err := locate(path); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", path, err, cause)
		}
	}
	requests.Store(0)
	root := testkit.Must(locate("/whole"))
	if again := testkit.Must(locate("/whole")); again != root || requests.Load() != 1 || !exists(root, header) {
		t.Errorf("%d requests for %s and %s", requests.Load(), root, again)
	}
	// As if the unpacking had been killed.
	testkit.Check(os.Remove(filepath.Join(root, "..", completeMark)))
	testkit.Must(locate("/whole"))
	if requests.Load() != 2 {
		t.Error("an unfinished folder was taken for a whole one")
	}
}

func TestLibtorchMayBeAPythonEnvironment(t *testing.T) {
	environment := t.TempDir()
	torch := filepath.Join(environment, "lib/python3.12/site-packages/torch")
	for _, name := range []string{header, "lib/libtorch_cpu.so"} {
		testkit.Check(os.MkdirAll(filepath.Dir(filepath.Join(torch, name)), 0o755))
		testkit.Check(os.WriteFile(filepath.Join(torch, name), nil, 0o644))
	}
	for _, given := range []string{environment, torch} {
		if root := testkit.Must(request{given: given}.locate()); root != torch {
			t.Errorf("%s gives %s", given, root)
		}
	}
	_, err := (request{given: torch, cuda: true}).locate()
	if err == nil || !strings.Contains(err.Error(), "libtorch_cuda.so") {
		t.Errorf("a CPU libtorch for a CUDA build: %v", err)
	}
}

func TestOnlyTheDriverMayBeMissing(t *testing.T) {
	libraries, missing := parseListing(`	linux-vdso.so.1 (0x00007ffc)
	libtorch_cuda.so => /opt/torch/lib/../lib/libtorch_cuda.so (0x00007f01)
	libcuda.so.1 => not found
	libcusparse.so.12 => not found
	libcufft.so.12 => not found
	libcusparse.so.12 => not found
`)
	if fmt.Sprint(libraries, missing) != "[/opt/torch/lib/libtorch_cuda.so] [libcusparse.so.12 libcufft.so.12]" {
		t.Errorf("it finds %v, and misses %v", libraries, missing)
	}
}
