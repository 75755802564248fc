package store

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/testkit"
)

func TestTheFirstFormatOpensInAFolderAndOverHTTPS(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" || r.URL.Query().Get("token") != "secret" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		http.FileServer(http.Dir("testdata")).ServeHTTP(w, r)
	}))
	defer server.Close()
	served := testkit.Must(Open(ctx, strings.Replace(server.URL, "://", "://me:secret@", 1)+"/v1/?token=secret"))
	served.backend.(site).client.Transport = server.Client().Transport
	for _, store := range []*Store{testkit.Must(Open(ctx, "testdata/v1")), served} {
		service := testkit.Must(store.Service("eu/orders"))
		pointer, versions := testkit.Must(service.Current(ctx)), checkWhole(t, service)
		want := Pointer{versions[0].Name, 4, true, time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
		if pointer != want || !versions[1].RolledBack || string(testkit.Must(service.LastNight(ctx))) != "{}\n" {
			t.Errorf("%s: got %+v of %+v", store, pointer, versions)
		}
		wantError(t, second(testkit.Must(store.Service("other")).Current(ctx)), ErrEmpty)
	}
	service := testkit.Must(served.Service("eu/orders"))
	wantError(t, second(service.Unpin(ctx, Note{})), errReadOnly)
	server.Close()
	if _, err := service.Current(ctx); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("with the server down: %v", err)
	}
}

func TestBadLocationsAreRefusedWithoutTheirSecrets(t *testing.T) {
	for _, location := range []string{
		"", "s3://", "gs://bucket?key=secret", "s3://key:secret@bucket/x", "s3://key:sec/secret@bucket",
		"https://me:12/secret@host.invalid",
		"s3://bucket?endpoint=http://key:secret@127.0.0.1:1", "s3://bucket?access_key=secret",
		"http://me:secret@host.invalid/x", "https://%secret",
	} {
		if _, err := Open(ctx, location); !fault.IsInput(err) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v", location, err)
		}
	}
}

func TestADamagedIndexIsNeverOverwritten(t *testing.T) {
	sound := string(testkit.Must(os.ReadFile("testdata/v1/eu~2forders/" + indexFile)))
	for content, want := range map[string]string{
		"": "damaged", "{}": "not the index", sound[:200]: "damaged",
		strings.Replace(sound, `"format_version": 1`, `"format_version": 2`, 1): "format version 2",
		strings.Replace(sound, `"current": "2`, `"current": "1`, 1):             "not among",
		strings.ReplaceAll(sound, `20260302T`, `../`):                           "not valid",
		strings.ReplaceAll(sound, `scorecard.json`, `../x`):                     "not valid",
	} {
		root := t.TempDir()
		testkit.Check(folder(root).write(ctx, "orders/"+indexFile, []byte(content), always))
		_, err := serviceAt(root).Publish(ctx, candidate(9, 9, Pointer{}))
		kept := testkit.Must(os.ReadFile(filepath.Join(root, "orders", indexFile)))
		if !strings.Contains(fmt.Sprint(err), want) || string(kept) != content {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEveryNameIsOneSafeSegmentOfItsOwn(t *testing.T) {
	safe := regexp.MustCompile(`^[A-Za-z0-9~][A-Za-z0-9~._-]{0,119}$`)
	names := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a2ef~./%]{0,4}`), rapid.StringMatching(`a{130}[ab]`))
	rapid.Check(t, func(t *rapid.T) {
		a, b := names.Draw(t, "a"), names.Draw(t, "b")
		if !safe.MatchString(Segment(a)) || (a == b) != (Segment(a) == Segment(b)) {
			t.Fatalf("%q and %q", Segment(a), Segment(b))
		}
	})
}

func TestServicesInAFolder(t *testing.T) { testServices(t, t.TempDir()) }

func testServices(t *testing.T, location string) {
	store := testkit.Must(Open(ctx, location))
	names := []string{"..", "../../x", "<script>\x00\n", "Orders", "a..b", "orders", "orders~2f",
		strings.Repeat("é", 300), "\xff"}
	for _, name := range names {
		nights(testkit.Must(store.Service(name)), 1)
	}
	testkit.Check(testkit.Must(store.Service("held")).SaveNight(ctx, []byte("{}")))
	if got := testkit.Must(store.Services(ctx)); !slices.Equal(got, names) {
		t.Errorf("got %q", got)
	}
}
