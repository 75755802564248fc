// Package ganglia reduces the XML of gmond and gmetad to the cluster metrics that the DERP paper uses.
package ganglia

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/html/charset"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/dataset/internal/ingest"
	"github.com/tideline/tideline/internal/fault"
)

const (
	maxDepth    = 64
	maxClusters = 10_000
)

var derpMetrics = []string{"bytes_in", "bytes_out", "cpu_idle", "disk_free", "mem_buffers", "mem_cached", "mem_free", "mem_shared", "mem_total"}

// Options choose what to take from a dump. The zero value takes DERP's metrics from every host of the only cluster.
type Options struct {
	// Cluster names one of several.
	Cluster string
	// Hosts is a pattern such as db-*, which keeps the load generators out of the means.
	Hosts string
	// Metrics are further metrics to take, by Ganglia's names.
	Metrics []string
	// Step puts Import's rows on a grid. Without it, each dump is a row.
	Step time.Duration
}

// Snapshot is a cluster at one time.
type Snapshot struct {
	Time time.Time
	// Metrics has nodes, the number of live hosts, and the mean of each metric over the live hosts
	// that report it, in Ganglia's names and units. A metric that none reports is absent.
	Metrics map[string]float64

	deadHosts, otherHosts int
	unreadable            string // a metric that some live host gives as no number
}

// Reduce reads one dump, with the default options.
func Reduce(r io.Reader) (Snapshot, error) { return Options{}.Reduce(r) }

// Reduce reads one dump.
func (o Options) Reduce(r io.Reader) (Snapshot, error) {
	snapshot, err := o.next(newDecoder(r))
	if errors.Is(err, io.EOF) {
		err = errNoDump
	}
	if err != nil {
		return Snapshot{}, fault.Input("%w", err)
	}
	return snapshot, nil
}

var errNoDump = errors.New("no GANGLIA_XML element: this is not a dump of gmond or gmetad")

// decoder bounds each tag, which encoding/xml would otherwise hold whole.
type decoder struct {
	*xml.Decoder
	input *ingest.Bounded
}

func newDecoder(r io.Reader) decoder {
	input := &ingest.Bounded{Reader: r}
	d := decoder{xml.NewDecoder(input), input}
	d.CharsetReader = func(label string, encoded io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return encoded, nil // it could not have been read this far unless it was decoded already
		}
		// Each appended dump declares the encoding again, and must not be decoded twice.
		d.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
		return charset.NewReaderLabel(label, encoded)
	}
	return d
}

func (d decoder) token() (xml.Token, error) {
	d.input.Renew()
	token, err := d.Token()
	if errors.Is(err, ingest.ErrTooLong) {
		line, _ := d.InputPos()
		err = fmt.Errorf("the tag or text at line %d: %w", line, err)
	}
	return token, err
}

// next returns io.EOF if no further dump begins.
func (o Options) next(d decoder) (Snapshot, error) {
	if _, err := path.Match(o.Hosts, ""); err != nil {
		return Snapshot{}, fmt.Errorf("the hosts' pattern %q: %w", o.Hosts, err)
	}
	r := reduction{Options: o, totals: map[string]total{}}
	var open []string
	for {
		token, err := d.token()
		if err != nil {
			return Snapshot{}, err
		}
		switch element := token.(type) {
		case xml.StartElement:
			if len(open) == 0 && element.Name.Local != "GANGLIA_XML" {
				return Snapshot{}, errNoDump
			}
			if len(open) == maxDepth || len(r.clusters) > maxClusters {
				return Snapshot{}, errors.New("the dump nests too deeply or has too many clusters")
			}
			if len(open) > 0 && element.Name.Local == "GANGLIA_XML" {
				return Snapshot{}, errors.New("a dump is cut off, and another begins within it")
			}
			if len(open) > 0 {
				r.take(open[len(open)-1], element)
			}
			open = append(open, element.Name.Local)
		case xml.EndElement:
			if open = open[:len(open)-1]; len(open) == 0 {
				return r.snapshot()
			}
		}
	}
}

type total struct{ sum, count float64 }

type reduction struct {
	Options
	clusters          []string
	chosen            int
	inChosen, inLive  bool
	clock             float64
	live, dead, other float64
	totals            map[string]total
	unreadable        string
}

func (r *reduction) take(parent string, element xml.StartElement) {
	switch tag := element.Name.Local; {
	case tag == "CLUSTER":
		name := text(element, "NAME")
		r.clusters = append(r.clusters, strconv.Quote(name))
		if r.inChosen = r.Cluster == "" || name == r.Cluster; r.inChosen {
			r.chosen++
			r.clock = number(element, "LOCALTIME")
		}
	case !r.inChosen:
	case tag == "HOST" && parent == "CLUSTER":
		r.inLive = false
		if matches, _ := path.Match(r.Hosts, text(element, "NAME")); r.Hosts != "" && !matches {
			r.other++
		} else if r.inLive = alive(element, r.clock); r.inLive {
			r.live++
		} else {
			r.dead++
		}
	case tag == "METRIC" && parent == "HOST" && r.inLive:
		r.add(text(element, "NAME"), number(element, "VAL"), 1)
	case tag == "HOSTS" && parent == "CLUSTER" && r.Hosts == "":
		// gmetad's summaries have left out the dead already.
		r.live, r.dead = number(element, "UP"), number(element, "DOWN")
	case tag == "METRICS" && parent == "CLUSTER" && r.Hosts == "":
		r.add(text(element, "NAME"), number(element, "SUM"), number(element, "NUM"))
	}
}

// alive is gmetad's own test: a host is down after four missed heartbeats, or after a minute if it names no period.
func alive(host xml.StartElement, clock float64) bool {
	if period := number(host, "TMAX"); period > 0 && number(host, "TN") >= 0 {
		return number(host, "TN") < 4*period
	}
	return math.Abs(clock-number(host, "REPORTED")) < 60
}

func (r *reduction) add(name string, sum, count float64) {
	switch {
	case !slices.Contains(derpMetrics, name) && !slices.Contains(r.Metrics, name):
	case math.IsNaN(sum) || !(count >= 1):
		r.unreadable = name
	default:
		r.totals[name] = total{r.totals[name].sum + sum, r.totals[name].count + count}
	}
}

func (r *reduction) snapshot() (Snapshot, error) {
	switch names := strings.Join(r.clusters, ", "); {
	case len(r.clusters) == 0:
		return Snapshot{}, errors.New("the dump holds no CLUSTER")
	case r.chosen == 0:
		return Snapshot{}, fmt.Errorf("no cluster is called %q; there are %.400s", r.Cluster, names)
	case r.chosen > 1:
		return Snapshot{}, fmt.Errorf("the dump holds the clusters %.400s; choose one with --cluster", names)
	case !(r.clock > 0 && r.clock < 9e9):
		return Snapshot{}, errors.New("the CLUSTER has no LOCALTIME in Unix seconds")
	case !(r.live >= 0):
		return Snapshot{}, errors.New("the summary does not say how many hosts are up")
	}
	metrics := map[string]float64{}
	for name, t := range r.totals {
		metrics[name] = t.sum / t.count
	}
	metrics[dataset.Nodes] = r.live
	return Snapshot{time.Unix(int64(r.clock), 0).UTC(), metrics, int(r.dead), int(r.other), r.unreadable}, nil
}

func text(element xml.StartElement, name string) string {
	for _, attribute := range element.Attr {
		if attribute.Name.Local == name {
			return attribute.Value
		}
	}
	return ""
}

// number returns NaN for an attribute that is absent or not a finite number.
func number(element xml.StartElement, name string) float64 {
	value, err := strconv.ParseFloat(strings.TrimSpace(text(element, name)), 64)
	if err != nil || math.IsInf(value, 0) {
		return math.NaN()
	}
	return value
}
