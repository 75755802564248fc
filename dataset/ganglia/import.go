package ganglia

import (
	"bufio"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/dataset/internal/ingest"
	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/internal/grid"
)

// Import writes a metrics table of the dumps in the files, of which each may hold many.
func Import(ctx context.Context, out io.Writer, paths []string, options Options) (dataset.Report, error) {
	if err := ingest.CheckStep(options.Step); err != nil {
		return dataset.Report{}, err
	}
	if len(options.Metrics) > grid.MaxColumns || slices.ContainsFunc(options.Metrics, func(name string) bool { return name == dataset.Time || name == dataset.Nodes }) {
		return dataset.Report{}, fault.Input("--metric takes up to %d names, other than time and nodes", grid.MaxColumns)
	}
	i := importer{Options: options, steps: grid.New(cmp.Or(options.Step, time.Second))}
	for _, path := range paths {
		if err := ingest.Read(ctx, path, func(r *bufio.Reader) error { return i.read(path, r) }); err != nil {
			return dataset.Report{}, err
		}
	}
	switch {
	case i.dumps == 0:
		return dataset.Report{}, i.Nothing("the files hold no whole dump")
	case i.live == 0 && i.dead == 0 && options.Hosts != "":
		return dataset.Report{}, fault.Input("no host's name matches --hosts %q", options.Hosts)
	}
	i.Note("read %s from %s; the mean number of live hosts is %.4g", ingest.Count(i.dumps, "dump"), ingest.Count(len(paths), "file"), i.live/float64(i.dumps))
	if i.dead > 0 {
		i.Note("dropped %s: the host was dead", ingest.Count(i.dead, "host report"))
	}
	if i.other > 0 {
		i.Note("dropped %s: the name does not match --hosts", ingest.Count(i.other, "host report"))
	}
	table := ingest.Table(i.steps)
	if absent := slices.DeleteFunc(slices.Concat(derpMetrics, options.Metrics), func(name string) bool { return table.Columns[name] != nil }); len(absent) > 0 {
		i.Warn("no live host gives a number for %s", strings.Join(absent, ", "))
	}
	return i.WriteMetrics(out, table)
}

type importer struct {
	Options
	ingest.Account
	steps              *grid.Grid
	dumps, dead, other int
	live               float64
}

func (i *importer) read(path string, r io.Reader) error {
	d := newDecoder(ingest.Text(r))
	for dumps := 0; ; dumps++ {
		snapshot, err := i.next(d)
		syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
		switch {
		case errors.Is(err, io.EOF) && dumps > 0:
			return nil
		case errors.Is(err, io.EOF) && d.InputOffset() > 0:
			return errNoDump
		case errors.Is(err, io.EOF) || isSyntax && syntax.Msg == "unexpected EOF":
			// As a collector leaves a file if gmond is down, or while it still writes.
			i.Drop(ingest.Reason{What: "dump", Why: "it is empty or cut off", Loss: true}, func() string { return "the end of " + path })
			return nil
		case err != nil:
			return err
		}
		if err := i.steps.Row(snapshot.Time.UnixNano()); err != nil {
			return err
		}
		for name, value := range snapshot.Metrics {
			i.steps.Add(ingest.GridColumn(i.steps, name), value)
		}
		if snapshot.unreadable != "" {
			i.Drop(ingest.Reason{What: "reading", Why: "not a number", Loss: true}, func() string {
				return fmt.Sprintf("%s, %s: %s", path, ingest.Stamp(snapshot.Time), snapshot.unreadable)
			})
		}
		i.dumps, i.live = i.dumps+1, i.live+snapshot.Metrics[dataset.Nodes]
		i.dead, i.other = i.dead+snapshot.deadHosts, i.other+snapshot.otherHosts
	}
}
