package store

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/testkit"
)

func TestPublishingInAFolder(t *testing.T) { testPublishing(t, filepath.Join(t.TempDir(), "new")) }

func testPublishing(t *testing.T, location string) {
	service := serviceAt(location)
	wantError(t, second(service.Current(ctx)), ErrEmpty)
	wantError(t, second(service.LastNight(ctx)), ErrEmpty)
	p := nights(service, 2)
	got := testkit.Must(service.Current(ctx))
	if got != p[2] || got.Generation != 2 || got.DataUntil.Day() != 2 ||
		!strings.HasPrefix(got.Version, "20260302T000000Z-") {
		t.Fatalf("the pointer is %+v", got)
	}
	if !bytes.Equal(testkit.Must(service.Policy(ctx, p[1].Version)), candidate(1, 1, p[0]).Files[PolicyFile]) {
		t.Error("the first policy changed")
	}
	wantError(t, second(service.File(ctx, p[1].Version, "absent")), fs.ErrNotExist)
	wantError(t, second(service.Publish(ctx, candidate(3, 3, p[1]))), ErrChanged)
	wantError(t, second(service.Publish(ctx, candidate(1, 9, p[2]))), ErrOutOfOrder)
	pinned := testkit.Must(service.Pin(ctx, "", Note{}))
	wantError(t, second(service.Publish(ctx, candidate(3, 3, pinned))), ErrPinned)
	if again := testkit.Must(service.Publish(ctx, candidate(2, 2, p[1]))); again != pinned {
		t.Errorf("publishing again gave %+v", again)
	}
	testkit.Must(service.Unpin(ctx, Note{}))
	back, _, err := service.Rollback(ctx, "", false, Note{})
	if err != nil || back.Version != p[1].Version {
		t.Fatalf("rolled back to %+v: %v", back, err)
	}
	wantError(t, second(service.Publish(ctx, candidate(2, 2, back))), ErrOutOfOrder)
	wantError(t, second(service.Publish(ctx, candidate(3, 3, p[1]))), ErrChanged)
	testkit.Must(service.Publish(ctx, candidate(3, 3, back)))
	if gone := testkit.Must(service.Prune(ctx, 1, false)); len(gone) != 1 || len(checkWhole(t, service)) != 2 {
		t.Errorf("pruned %v", gone)
	}
	if gone := testkit.Must(service.Prune(ctx, 1, false)); len(gone) != 0 {
		t.Errorf("pruned %v again", gone)
	}
	for _, night := range []string{"first", "second"} {
		testkit.Check(service.SaveNight(ctx, []byte(night)))
		if got := testkit.Must(service.LastNight(ctx)); string(got) != night {
			t.Errorf("last night is %q", got)
		}
	}
}

func TestABadCandidateLeavesNothing(t *testing.T) {
	root := t.TempDir()
	for name, spoil := range map[string]func(*Candidate){
		"no policy":    func(c *Candidate) { delete(c.Files, PolicyFile) },
		"a cut policy": func(c *Candidate) { c.Files[PolicyFile] = c.Files[PolicyFile][:1000] },
		"a policy that does not load": func(c *Candidate) {
			c.Files[PolicyFile] = testkit.Must(os.ReadFile("../../runtime/policy/testdata/unsigned.safetensors"))
		},
		"a path":  func(c *Candidate) { c.Files["../current.json"] = nil },
		"no time": func(c *Candidate) { c.DataUntil = time.Time{} },
	} {
		bad := candidate(1, 1, Pointer{})
		spoil(&bad)
		if _, err := serviceAt(root).Publish(ctx, bad); !fault.IsInput(err) || len(testkit.Snapshot(root)) != 1 {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestARerunAfterAnyStepLeavesTheSameStore(t *testing.T) {
	unbroken, killed := t.TempDir(), errors.New("killed")
	nights(serviceAt(unbroken), 2)
	for step := 0; ; step++ {
		root, left := t.TempDir(), step
		first := nights(serviceAt(root), 1)[1]
		_, err := watchedService(root, func(_ string, change func() error) error {
			err := change()
			left--
			if left < 0 {
				return killed
			}
			return err
		}).Publish(ctx, candidate(2, 2, first))
		if len(checkWhole(t, serviceAt(root))) == 1 {
			testkit.Check(os.WriteFile(filepath.Join(root, "orders", pendingFile), []byte("half"), 0o666))
		}
		testkit.Must(serviceAt(root).Publish(ctx, candidate(2, 2, first)))
		if !maps.Equal(testkit.Snapshot(root), testkit.Snapshot(unbroken)) {
			t.Fatalf("killed after step %d, the store is %v", step, testkit.Snapshot(root))
		}
		if err == nil {
			return
		}
	}
}

func TestTwoRunsWithOnePolicyCannotSpoilEachOthersFiles(t *testing.T) {
	root := t.TempDir()
	twin := candidate(1, 1, Pointer{})
	twin.Files["scorecard.json"] = []byte("another")
	testkit.Must(watchedService(root, func(key string, change func() error) error {
		if strings.HasSuffix(key, indexFile) {
			_, _ = watchedService(root, func(key string, change func() error) error {
				if strings.HasSuffix(key, indexFile) {
					return errors.New("killed")
				}
				return change()
			}).Publish(ctx, twin)
		}
		return change()
	}).Publish(ctx, candidate(1, 1, Pointer{})))
	checkWhole(t, serviceAt(root))
}

func TestPublishingAgainMendsADamagedPolicy(t *testing.T) {
	root := t.TempDir()
	service := serviceAt(root)
	version := nights(service, 1)[1].Version
	testkit.Check(os.Truncate(filepath.Join(root, "orders", versionKey(version, PolicyFile)), 10))
	wantError(t, second(service.Policy(ctx, version)), ErrDamaged)
	nights(service, 1)
	checkWhole(t, service)
}

type careless struct{ backend }

func (c careless) write(ctx context.Context, key string, data []byte, _ condition) error {
	return c.backend.write(ctx, key, data, always)
}

func TestAServerThatIgnoresConditionsIsRefused(t *testing.T) {
	service := serviceAt(t.TempDir())
	service.store.backend = careless{service.store.backend}
	_, err := service.Publish(ctx, candidate(1, 1, Pointer{}))
	if err == nil || !strings.Contains(err.Error(), "ignores conditional writes") {
		t.Errorf("got %v", err)
	}
	wantError(t, second(service.Current(ctx)), ErrEmpty)
}
