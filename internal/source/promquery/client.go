// Package promquery asks a Prometheus server for single series, and keeps credentials out of its errors.
package promquery

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/source/endpoint"
)

const (
	defaultTimeout = time.Minute
	// maxReplyBytes is some 300 times a full page of one series.
	maxReplyBytes = 64 << 20
)

// Config says how to reach a server.
type Config struct {
	// These are as in endpoint.Config.
	URL, TokenFile, CAFile, CertFile, KeyFile string
	Username, PasswordFile                    string
	Headers                                   []string
	// Timeout bounds each request. It defaults to a minute.
	Timeout time.Duration
	// Warn, if set, is given the server's remarks on a query. A partial reply is an error instead.
	Warn func(warning string)
}

// Client is safe for several goroutines.
type Client struct {
	config   Config
	server   string // the URL without what could be secret
	endpoint *endpoint.Endpoint
	api      v1.API
	// uncached asks VictoriaMetrics for the very time that is given, and not for one 30 s earlier.
	uncached v1.API
}

// New checks the configuration and its files. It does not contact the server.
func New(config Config) (*Client, error) {
	server, err := endpoint.New(endpoint.Config{
		URL: config.URL, TokenFile: config.TokenFile, Headers: config.Headers, FollowRedirects: true,
		CAFile: config.CAFile, CertFile: config.CertFile, KeyFile: config.KeyFile,
		Username: config.Username, PasswordFile: config.PasswordFile,
	})
	if err != nil {
		return nil, fmt.Errorf("reaching Prometheus: %w", err)
	}
	server.Client.Transport = bounded{server.Client.Transport}
	server.Client.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	c := &Client{config: config, endpoint: server, server: server.URL.Scheme + "://" + server.URL.Host}
	client := retrying(server.Client)
	withoutCache := *server.URL
	withoutCache.RawQuery = strings.TrimPrefix(withoutCache.RawQuery+"&nocache=1", "&")
	for into, address := range map[*v1.API]*url.URL{&c.api: server.URL, &c.uncached: &withoutCache} {
		plain, err := api.NewClient(api.Config{Address: address.String(), Client: client})
		if err != nil {
			return nil, fault.Input("%s: %w", c.server, c.hide(err))
		}
		*into = v1.NewAPI(wholeReplies{plain})
	}
	return c, nil
}

// String returns the server's scheme and host. The rest of its URL may be secret.
func (c *Client) String() string { return c.server }

func (c *Client) withoutSecrets(message string) string { return c.endpoint.Secrets().Hide(message) }

func (c *Client) hide(err error) error { return c.endpoint.Secrets().HideError(err) }

// wholeReplies turns a partial reply into an error, since the API's client would drop isPartial.
type wholeReplies struct{ api.Client }

func (w wholeReplies) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	response, body, err := w.Client.Do(ctx, request)
	if err == nil && response.StatusCode == http.StatusOK {
		err = checkWhole(body)
	}
	return response, body, err
}

type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	}
	return response, err
}
