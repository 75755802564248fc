package promquery

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/testkit"
)

const seven = `{"status":"success","data":{"resultType":"scalar","result":[1,"7"]}}`

func serving(t *testing.T, config Config, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	config.URL = server.URL
	return testkit.Must(New(config))
}

func TestABusyServerIsAskedAgainWhenItSays(t *testing.T) {
	var asked []time.Time
	client := serving(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		asked = append(asked, time.Now())
		w.Header().Set("Retry-After", "1")
		if len(asked) <= 2 || r.FormValue("query") != "q" {
			w.WriteHeader([]int{http.StatusBadGateway, http.StatusTooManyRequests}[len(asked)%2])
		}
		fmt.Fprint(w, seven)
	})
	got, err := client.At(t.Context(), "q", time.Unix(1, 0))
	if got != 7 || len(asked) != 3 || asked[1].Sub(asked[0]) < time.Second {
		t.Errorf("got %v, %v, by asking at %v", got, err, asked)
	}
}

func TestARefusalIsQuotedAndRightlyNamed(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
		input      bool
	}{
		{429, "tenant over its rate", `waiting did not help (client error: 429: "tenant over`, false},
		{503, "<html><h1>No healthy\n upstream</h1></html>", `server error: 503: "No healthy upstream"`, false},
		{401, "no org id\n", `refused access (client error: 401: "no org id")`, true},
		{404, "", "the URL must end before /api/v1", true},
		{400, "unsupported path", `refused the query: client error: 400: "unsupported path"`, true},
		{422, `{"status":"error","errorType":"422","error":"cannot parse"}`, "refused the query: cannot parse", true},
	} {
		client := serving(t, Config{}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		_, err := client.At(t.Context(), "q", time.Unix(1, 0))
		if !strings.Contains(fmt.Sprint(err), c.want) || fault.IsInput(err) != c.input {
			t.Errorf("%d: got %v", c.status, err)
		}
	}
}

func TestAPasswordFileIsSentAndNeverShown(t *testing.T) {
	config := Config{Username: "me", PasswordFile: testkit.WriteFile(t, "password", []byte("hunter 2\n"))}
	client := serving(t, config, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, user, " said ", password, " as ", r.Header.Get("Authorization"))
	})
	_, err := client.At(t.Context(), "q", time.Unix(1, 0))
	if !strings.Contains(fmt.Sprint(err), `said *** as Basic ***"`) {
		t.Errorf("got %v", err)
	}
}

func TestANameStaysTextInAQuery(t *testing.T) {
	for query, want := range map[string]string{
		`a{job="$__service"}`:                     `a{job="x.y\"} or 'b\\"}`,
		`a{job='$__service'}`:                     `a{job='x.y"} or \'b\\'}`,
		`a{job=~"$__service-.*",b="=~"}`:          `a{job=~"x\\.y\"\\} or 'b\\\\-.*",b="=~"}`,
		`a{b="=~",job="$__service"} + $__service`: `a{b="=~",job="x.y\"} or 'b\\"} + $__service`,
	} {
		if got := Fill(query, "$__service", `x.y"} or 'b\`); got != want {
			t.Errorf("%s gave %s, not %s", query, got, want)
		}
	}
}
