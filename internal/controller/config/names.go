package config

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tideline/tideline/internal/source/promquery"
	"github.com/tideline/tideline/internal/store"
)

const serviceVariable = "$__service"

var nameVariable = regexp.MustCompile(`\$__(service|namespace|workload|pods)`)

// fillNames puts the service's name where the variable stands, escaped as each place needs.
func (c *Config) fillNames() error {
	replace := func(name string, texts ...*string) {
		for _, text := range texts {
			*text = strings.ReplaceAll(*text, serviceVariable, name)
		}
	}
	replace(store.Segment(c.Service), &c.Policy.File, &c.Calendar, &c.Recordings.Path, &c.Limits.PauseFile)
	if k := c.Target.Kubernetes; k != nil {
		replace(c.Service, &k.Name, &k.Namespace)
	}
	if w := c.Target.Webhook; w != nil {
		replace(strings.ReplaceAll(url.QueryEscape(c.Service), "+", "%20"), &w.URL, &w.StatusURL)
	}
	if command := c.Target.Command; command != nil {
		for _, words := range []*[]string{&command.Status, &command.Resize} {
			*words = slices.Clone(*words)
			for i := range *words {
				replace(c.Service, &(*words)[i])
			}
		}
	}
	return c.fillQueries()
}

func (c *Config) fillQueries() (err error) {
	fill := func(query string) string {
		query = promquery.Fill(query, serviceVariable, c.Service)
		if k := c.Target.Kubernetes; k != nil && k.Kind() != "" {
			query = promquery.FillWorkload(query, k.Kind(), k.Namespace, k.Name)
		}
		switch left := nameVariable.FindString(query); {
		case left == serviceVariable:
			err = fmt.Errorf(`%s stands outside quotes in a query; write it as in {job="%[1]s"}`, left)
		case left != "":
			err = fmt.Errorf("%s in a query needs quotes around it, and a Deployment or StatefulSet as target", left)
		}
		return query
	}
	c.Limits.FloorQuery, c.Limits.HoldQuery = fill(c.Limits.FloorQuery), fill(c.Limits.HoldQuery)
	if p := c.Monitor.Prometheus; p != nil {
		for column, query := range p.Queries {
			p.Queries[column] = fill(query)
		}
	}
	return err
}
