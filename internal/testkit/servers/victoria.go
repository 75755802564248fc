package servers

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tideline/tideline/internal/testkit"
)

// Victoria is a real single-node VictoriaMetrics.
type Victoria struct {
	URL string
	tb  testing.TB
}

// StartVictoria waits until the server is ready.
func StartVictoria(tb testing.TB, flags ...string) *Victoria {
	tb.Helper()
	address := fmt.Sprint("127.0.0.1:", FreePort())
	Start(tb, "victoria-metrics", append(flags, "-httpListenAddr="+address, "-storageDataPath="+tb.TempDir())...)
	v := &Victoria{"http://" + address, tb}
	WaitFor(tb, "VictoriaMetrics", func() bool { return answers(v.URL + "/health") })
	return v
}

// Import adds lines of `name{labels} value milliseconds`, which can be queried a few seconds later.
func (v *Victoria) Import(user, password, samples string) {
	v.tb.Helper()
	request := testkit.Must(
		http.NewRequest(http.MethodPost, v.URL+"/api/v1/import/prometheus", strings.NewReader(samples)))
	request.SetBasicAuth(user, password)
	response, err := http.DefaultClient.Do(request)
	testkit.Check(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusNoContent {
		v.tb.Fatalf("VictoriaMetrics answered %s", response.Status)
	}
}
