// Package endpoint makes the HTTP client for a server that a user names, with its TLS and its credentials.
package endpoint

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/prometheus/common/config"

	"github.com/tideline/tideline/internal/cli/fault"
	"github.com/tideline/tideline/internal/source/secret"
)

// Config says how to reach a server. Its files are read again for each request, since they are rotated.
type Config struct {
	// URL may hold a user and a password, for basic authentication.
	URL string
	// TokenFile holds a bearer token, which goes before any password.
	TokenFile string
	// Username and PasswordFile keep the password out of the URL.
	Username, PasswordFile string
	// CAFile replaces the system's authorities. CertFile and KeyFile are the client's own certificate.
	CAFile, CertFile, KeyFile string
	// Headers go with each request. Each is like "Name: value".
	Headers []string
	// FollowRedirects sends no credentials to another host. Headers would go there, so with any it is ignored.
	FollowRedirects bool
}

// Endpoint is safe for several goroutines.
type Endpoint struct {
	Client *http.Client
	// URL lacks the user and the password. Only its scheme and host are fit to be shown.
	URL *url.URL

	config  Config
	secrets secret.List
}

// New checks the configuration and its files. It does not contact the server.
func New(c Config) (*Endpoint, error) {
	address, err := parse(c.URL)
	if err != nil {
		return nil, err
	}
	headers, inHeaders, err := parseHeaders(c.Headers)
	if err != nil {
		return nil, err
	}
	e := &Endpoint{URL: address, config: c, secrets: append(secret.InURL(address), inHeaders...)}
	settings := config.HTTPClientConfig{
		TLSConfig:       config.TLSConfig{CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile},
		ProxyConfig:     config.ProxyConfig{ProxyFromEnvironment: true},
		HTTPHeaders:     headers,
		FollowRedirects: c.FollowRedirects && len(c.Headers) == 0,
		EnableHTTP2:     true,
	}
	switch {
	case (c.CertFile == "") != (c.KeyFile == ""):
		return nil, fault.Input("a client certificate needs both its file and its key's")
	case (c.Username == "") != (c.PasswordFile == ""):
		return nil, fault.Input("basic authentication needs both a username and a password file")
	case c.PasswordFile != "" && c.TokenFile != "":
		return nil, fault.Input("give a token file or a password file, and not both")
	case c.PasswordFile != "":
		if _, err := readPassword(c.PasswordFile); err != nil {
			return nil, err
		}
		settings.BasicAuth = &config.BasicAuth{Username: c.Username, PasswordRef: c.PasswordFile}
	case c.TokenFile != "":
		if _, err := readToken(c.TokenFile); err != nil {
			return nil, err
		}
		settings.Authorization = &config.Authorization{Type: "Bearer", CredentialsRef: c.TokenFile}
	case address.User != nil:
		password, _ := address.User.Password()
		settings.BasicAuth = &config.BasicAuth{Username: address.User.Username(), Password: config.Secret(password)}
	}
	address.User = nil
	e.Client, err = config.NewClientFromConfig(settings, "tideline", config.WithSecretManager(secretFiles(c)))
	if err != nil {
		return nil, fault.Input("%w", err)
	}
	return e, nil
}

func parse(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	isWeb := err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != ""
	// A password with a bare / or # ends the host early, and would be shown as a part of it.
	if !isWeb || address.User == nil && strings.Contains(text, "@") {
		return nil, fault.Input("the URL must be like http://host:9090, with any password percent-encoded")
	}
	return address, nil
}

// Secrets returns what a server that quotes a request could give away.
func (e *Endpoint) Secrets() secret.List {
	// One that cannot be read was not sent.
	token, _ := readToken(e.config.TokenFile)
	secrets := append(secret.List{token}, e.secrets...)
	if password, err := readPassword(e.config.PasswordFile); err == nil {
		secrets = append(secrets, secret.InURL(&url.URL{User: url.UserPassword(e.config.Username, password)})...)
	}
	return secrets
}

// secretFiles stands in for the library's own reading of a file, whose errors show its name.
type secretFiles Config

func (s secretFiles) Fetch(_ context.Context, path string) (string, error) {
	if path == s.PasswordFile {
		return readPassword(path)
	}
	return readToken(path)
}

func readPassword(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fault.Input("cannot read the password file: %w", errors.Unwrap(err))
	}
	return strings.TrimRight(string(content), "\r\n"), nil
}

func readToken(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		// The name is left out, in case it is the token itself.
		return "", fault.Input("cannot read the token file: %w", errors.Unwrap(err))
	}
	words := strings.Fields(strings.TrimPrefix(string(content), "Bearer "))
	if len(words) != 1 {
		return "", fault.Input("the token file %s must hold the token and nothing else", path)
	}
	return words[0], nil
}
