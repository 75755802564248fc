package store

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/testkit"
)

func rollback(service *Service, version string) (Pointer, error) {
	pointer, _, err := service.Rollback(ctx, version, false, Note{})
	return pointer, err
}

func TestRollbackPassesOverWhatIsBrokenOrWasRolledBack(t *testing.T) {
	root := t.TempDir()
	service := serviceAt(root)
	p := nights(service, 5)
	testkit.Must(service.Publish(ctx, candidate(6, 6, testkit.Must(rollback(service, "")))))
	if got := testkit.Must(rollback(service, "")); got.Version != p[4].Version {
		t.Fatalf("landed on %s", got.Version)
	}
	testkit.Check(os.Remove(filepath.Join(root, "orders", versionKey(p[3].Version, PolicyFile))))
	another := candidate(2, 7, p[0]).Files[PolicyFile]
	testkit.Check(os.WriteFile(filepath.Join(root, "orders", versionKey(p[2].Version, PolicyFile)), another, 0o666))
	wantError(t, second(rollback(service, p[3].Version)), ErrDamaged)
	wantError(t, second(service.Pin(ctx, p[2].Version, Note{})), ErrDamaged)
	got, damaged, err := service.Rollback(ctx, "", false, Note{})
	if got.Version != p[1].Version || got.Pinned || len(damaged) != 2 {
		t.Fatalf("landed on %+v past %v: %v", got, damaged, err)
	}
	if _, err := rollback(service, ""); !fault.IsInput(err) {
		t.Errorf("from the first version: %v", err)
	}
	got = testkit.Must(service.Pin(ctx, p[5].Version, Note{}))
	if got.Version != p[5].Version || !got.Pinned || got != testkit.Must(service.Pin(ctx, "", Note{})) {
		t.Errorf("pinned %+v", got)
	}
}

// beforeTheSwap returns a service that lets meanwhile run just before its first change to the index.
func beforeTheSwap(root string, meanwhile func()) *Service {
	return watchedService(root, func(key string, change func() error) error {
		if run := meanwhile; run != nil && strings.HasSuffix(key, indexFile) {
			meanwhile = nil
			run()
		}
		return change()
	})
}

func TestARollbackThatIsOvertakenChangesNothing(t *testing.T) {
	root := t.TempDir()
	other := serviceAt(root)
	p := nights(other, 3)
	overtaken := beforeTheSwap(root, func() { testkit.Must(other.Publish(ctx, candidate(4, 4, p[3]))) })
	wantError(t, second(rollback(overtaken, "")), ErrChanged)
	pruned := beforeTheSwap(root, func() { testkit.Must(other.Prune(ctx, 1, false)) })
	if _, err := rollback(pruned, p[2].Version); !fault.IsInput(err) {
		t.Errorf("a rollback to a pruned version gave %v", err)
	}
	checkInService(other)
}

func TestALostAnswerDoesNotRollBackTwice(t *testing.T) {
	root := t.TempDir()
	p := nights(serviceAt(root), 3)
	resent := watchedService(root, func(_ string, change func() error) error { return errors.Join(change(), change()) })
	if got := testkit.Must(rollback(resent, "")); got.Version != p[2].Version {
		t.Errorf("landed on %s", got.Version)
	}
}

func TestPruneKeepsWhatIsInServiceAndTakesWhatKillsLeft(t *testing.T) {
	root := t.TempDir()
	service := serviceAt(root)
	p := nights(service, 4)
	testkit.Must(rollback(service, p[2].Version))
	const left, underWay, foreign = "20260303T000000Z-000000000000", "20260304T000000Z-000000000000", "1 note"
	for _, name := range []string{left, underWay, foreign} {
		testkit.Check(folder(root).write(ctx, "orders/"+versionKey(name, PolicyFile), nil, always))
	}
	before, want := testkit.Snapshot(root), []string{left, p[3].Version}
	got := testkit.Must(service.Prune(ctx, 1, true))
	if !slices.Equal(got, want) || !maps.Equal(before, testkit.Snapshot(root)) {
		t.Errorf("a dry run gave %v", got)
	}
	if got := testkit.Must(service.Prune(ctx, 1, false)); !slices.Equal(got, want) || len(checkWhole(t, service)) != 3 {
		t.Errorf("pruned %v", got)
	}
	if got := testkit.Must(os.ReadDir(filepath.Join(root, "orders", versionsFolder))); len(got) != 5 {
		t.Errorf("left %v", got)
	}
}

func TestPruneLeavesAWholeVersionToRollBackTo(t *testing.T) {
	root := t.TempDir()
	service := serviceAt(root)
	p := nights(service, 5)
	for _, damaged := range p[3:] {
		testkit.Check(os.Truncate(filepath.Join(root, "orders", versionKey(damaged.Version, PolicyFile)), 10))
	}
	testkit.Must(service.Prune(ctx, 2, false))
	if got := testkit.Must(rollback(service, "")); got.Version != p[2].Version {
		t.Errorf("landed on %s", got.Version)
	}
}

func TestPruneLeavesTheOnlyWholeVersionThoughItWasRolledBack(t *testing.T) {
	root := t.TempDir()
	service := serviceAt(root)
	p := nights(service, 3)
	testkit.Must(rollback(service, p[1].Version))
	for _, damaged := range []Pointer{p[1], p[3]} {
		testkit.Check(os.Remove(filepath.Join(root, "orders", versionKey(damaged.Version, PolicyFile))))
	}
	testkit.Must(service.Prune(ctx, 1, false))
	if _, err := rollback(service, p[2].Version); err != nil {
		t.Error(err)
	}
}

func TestRollbackPassesOverAnotherServicesPolicy(t *testing.T) {
	service := serviceAt(t.TempDir())
	first := nights(service, 1)[1]
	foreign := candidate(2, 2, first)
	foreign.Files[PolicyFile] = testkit.Must(os.ReadFile(testkit.Repository("runtime/scaling/testdata/v1.safetensors")))
	testkit.Must(service.Publish(ctx, candidate(3, 3, testkit.Must(service.Publish(ctx, foreign)))))
	if got := testkit.Must(rollback(service, "")); got.Version != first.Version {
		t.Errorf("landed on %s", got.Version)
	}
}

// Before any step of one command, others may run whole, or it may be killed.
func TestNoInterleavingBreaksAListedVersion(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		service := &Service{store: &Store{}, name: "orders", folder: "orders/"}
		var act func()
		depth := 0
		service.store.backend = watched{memory{}, func(_ string, change func() error) error {
			chance := rapid.IntRange(0, 15).Draw(r, "chance")
			switch {
			case chance == 15:
				return errors.New("killed")
			case chance > 9 && depth < 3:
				act()
			}
			defer checkWhole(r, service)
			return change()
		}}
		act = func() {
			depth++
			defer func() { depth-- }()
			after, _ := service.Current(ctx)
			switch rapid.IntRange(0, 3).Draw(r, "command") {
			case 0, 1:
				day, seed := rapid.IntRange(1, 4).Draw(r, "day"), rapid.IntRange(0, 1).Draw(r, "seed")
				_, _ = service.Publish(ctx, candidate(day, seed, after))
			case 2:
				_, _ = service.Prune(ctx, 1, false)
			case 3:
				_, _ = rollback(service, "")
			}
		}
		for range 5 {
			act()
		}
	})
}
