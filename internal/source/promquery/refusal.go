package promquery

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"

	"github.com/tideline/tideline/internal/cli/fault"
)

var (
	// overLimit has the words of Prometheus, VictoriaMetrics, Mimir and Thanos for a query that spans too much.
	overLimit = regexp.MustCompile(`(?i)too many (samples|points)|maximum resolution|time range exceeds|` +
		`maxSamplesPer|maxPointsPer|not enough memory|exceeded (\w+ )*(samples|chunks)`)
	markup = regexp.MustCompile(`(?s)<(?:script|style).*?</(?:script|style)>|</?[A-Za-z!][^>]*>`)
)

// asksTooMuch reports whether the same query might succeed over a shorter range.
func asksTooMuch(err error) bool {
	refusal, refused := errors.AsType[*v1.Error](err)
	return refused && overLimit.MatchString(refusal.Msg+" "+refusal.Detail)
}

// explain names the server and the cause. What the user can mend is an input error.
func (c *Client) explain(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.Input("%s: the reply is over %d MiB; the query must give one series, as sum(…) does",
			c.server, maxReplyBytes>>20)
	}
	refusal, ok := errors.AsType[*v1.Error](err)
	if !ok {
		return fmt.Errorf("%s: %w", c.server, c.hide(err))
	}
	said := c.quote(refusal)
	hasStatus := func(code int) bool { return strings.HasSuffix(refusal.Msg, fmt.Sprint("error: ", code)) }
	switch {
	case refusal.Type == v1.ErrBadResponse:
		return fmt.Errorf("%s does not answer as Prometheus does; is it a login page?", c.server)
	case hasStatus(http.StatusUnauthorized), hasStatus(http.StatusForbidden):
		return fault.Input("%s refused access (%s); check the token, the password or the headers", c.server, said)
	case hasStatus(http.StatusNotFound), hasStatus(http.StatusMethodNotAllowed):
		return fault.Input("%s: %s; the URL must end before /api/v1", c.server, said)
	case hasStatus(http.StatusTooManyRequests):
		return fmt.Errorf("%s is limiting requests, and waiting did not help (%s)", c.server, said)
	case refusal.Type == v1.ErrServer || refusal.Type == v1.ErrTimeout || refusal.Type == v1.ErrCanceled:
		return fmt.Errorf("%s: %s", c.server, said)
	}
	return fault.Input("%s refused the query: %s", c.server, said)
}

// quote returns the server's own words on one line. A proxy's are often a page of HTML.
func (c *Client) quote(refusal *v1.Error) string {
	message := c.withoutSecrets(refusal.Msg)
	words := strings.Fields(markup.ReplaceAllString(c.withoutSecrets(refusal.Detail), " "))
	if len(words) == 0 {
		return message
	}
	return fmt.Sprintf("%s: %.400q", message, strings.Join(words, " "))
}
