package target

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strconv"

	"github.com/tideline/tideline/internal/controller/config"
	"github.com/tideline/tideline/internal/controller/core"
)

type command struct {
	*runner
	status, resize []string
}

func newCommand(c *config.Command) (Target, error) {
	r, err := newRunner(c.Folder)
	if err != nil {
		return nil, err
	}
	status, err := r.prepare("target.command", c.Status)
	if err != nil {
		return nil, err
	}
	resize, err := r.prepare("target.command", c.Resize)
	if err != nil {
		return nil, err
	}
	return &command{r, status, resize}, nil
}

func (c *command) String() string { return "command " + filepath.Base(c.status[0]) }

func (c *command) Read(ctx context.Context) (core.Reading, error) {
	printed, err := c.run(ctx, c.status, nil, nil)
	if err != nil {
		return core.Reading{}, err
	}
	return parseStatus(printed, c.secrets)
}

func (c *command) Resize(ctx context.Context, order core.Order) (core.Outcome, error) {
	from, to := strconv.Itoa(order.From), strconv.Itoa(order.To)
	words := fill(c.resize, "{from}", from, "{to}", to, "{key}", order.Key)
	input, _ := json.Marshal(order) // text and whole numbers cannot fail
	_, err := c.run(ctx, words, input, []string{
		"TIDELINE_SERVICE=" + order.Service, "TIDELINE_FROM=" + from, "TIDELINE_TO=" + to,
		"TIDELINE_KEY=" + order.Key, "TIDELINE_REASON=" + order.Reason,
	})
	switch {
	case err == nil:
		return core.Accepted, nil
	case ctx.Err() != nil:
		return core.Unanswered, err
	}
	return core.Failed, err
}
