package controller

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/source/promquery"
	"github.com/tideline/tideline/internal/store"
)

// clients lets the services that use one server share its connections.
type clients struct {
	mutex      sync.Mutex
	prometheus map[string]*promquery.Client
	stores     map[string]*store.Store
}

// shared returns the client under a key, and makes it if there is none.
func shared[T any](c *clients, all *map[string]*T, key string, create func() (*T, error)) (*T, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if client := (*all)[key]; client != nil {
		return client, nil
	}
	client, err := create()
	if err != nil {
		return nil, err
	}
	if *all == nil {
		*all = map[string]*T{}
	}
	(*all)[key] = client
	return client, nil
}

func (c *clients) store(ctx context.Context, location string) (*store.Store, error) {
	return shared(c, &c.stores, location, func() (*store.Store, error) { return store.Open(ctx, location) })
}

func (c *clients) queries(conf *config.Prometheus, log *slog.Logger) (*promquery.Client, error) {
	settings := promquery.Config{
		URL: conf.URL, TokenFile: conf.TokenFile, Username: conf.Username, PasswordFile: conf.PasswordFile,
		CAFile: conf.CAFile, CertFile: conf.CertFile, KeyFile: conf.KeyFile,
	}
	for _, name := range slices.Sorted(maps.Keys(conf.Headers)) {
		settings.Headers = append(settings.Headers, name+": "+conf.Headers[name])
	}
	return shared(c, &c.prometheus, fmt.Sprintf("%#v", settings), func() (*promquery.Client, error) {
		settings.Warn = func(warning string) { log.Warn(warning, "event", "prometheus_warning") }
		return promquery.New(settings)
	})
}
