package promquery

import (
	"context"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	retries = 5
	// firstWait doubles with each retry, unless the server says how long to wait.
	firstWait, longestWait = 250 * time.Millisecond, 5 * time.Minute
)

// retrying repeats a request that a server was too busy for. The client's time limit holds for each attempt.
func retrying(client *http.Client) *http.Client {
	r := &retryablehttp.Client{
		HTTPClient: client, RetryMax: retries, RetryWaitMin: firstWait, RetryWaitMax: longestWait,
		CheckRetry: worthRepeating, Backoff: retryablehttp.DefaultBackoff,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	repeating := r.StandardClient()
	// Which redirects are followed is the inner client's business.
	repeating.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return repeating
}

// worthRepeating gives up while there is still time to show the server's answer.
func worthRepeating(ctx context.Context, response *http.Response, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	code := response.StatusCode
	busy := code == http.StatusTooManyRequests || code >= 500 && code != http.StatusNotImplemented
	wait := retryablehttp.DefaultBackoff(firstWait, longestWait, 0, response)
	deadline, limited := ctx.Deadline()
	return busy && wait <= longestWait && (!limited || time.Until(deadline) > wait+time.Second), nil
}
