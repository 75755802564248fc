package main

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tideline/tideline/internal/testkit/cassandra"
	"github.com/tideline/tideline/internal/testkit/rig"
)

const demandQuery = "max(avg_over_time(demo_demand[$__interval]))"

// site is a fresh ring with its data, its audit, and a Prometheus that has the demand's past.
type site struct {
	*demo
	name       string // and subfolder
	ring       *cassandra.Ring
	audit      *cassandra.Audit
	exporter   *httptest.Server
	prometheus *rig.Process

	prometheusAddress, controllerAddress string
	rowZero                              time.Time // when that ends
}

// openSite puts the end of row 0 so far after the moment at which the ring is ready.
func (d *demo) openSite(name string, ahead time.Duration) (s *site, err error) {
	s = &site{demo: d, name: name, prometheusAddress: rig.FreeAddress(), controllerAddress: rig.FreeAddress()}
	s.ring, err = cassandra.Start(d.Rig, name, nodeRate)
	if err != nil {
		return nil, err
	}
	if err := s.ring.Fill(megabytes); err != nil {
		return nil, err
	}
	s.audit, err = s.ring.StartAudit()
	if err != nil {
		return nil, err
	}
	s.rowZero = time.Now().Add(ahead).Truncate(step)
	s.exporter = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		row := math.Ceil(time.Since(s.rowZero).Seconds() / step.Seconds())
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintln(w, "demo_demand", d.demand.at(int(row)))
	}))
	return s, nil
}

func (s *site) endOf(row int) time.Time { return s.rowZero.Add(time.Duration(row) * step) }

func (s *site) in(name string) string { return filepath.Join(s.name, name) }

// configure writes one of the demo's files for this site.
func (s *site) configure(file string, more map[string]any) error {
	values := map[string]any{
		"Target": s.ring.Target(), "Discovery": s.ring.Discovery(), "Exporter": s.exporter.Listener.Addr(),
		"Prometheus": s.prometheusAddress, "Controller": s.controllerAddress, "DemandQuery": demandQuery,
		"Min": minNodes, "Max": maxNodes, "Step": step, "More": more,
	}
	return s.Render(s.name, configs, "configs/"+file, values)
}

// startPrometheus gives it the past first, as one that had been running for a day would have it.
func (s *site) startPrometheus() (err error) {
	var samples strings.Builder
	for row := -pastRows; s.endOf(row).Add(-step / 2).Before(time.Now()); row++ {
		fmt.Fprintln(&samples, "demo_demand", s.demand.at(row), s.endOf(row).Add(-step/2).Unix())
	}
	err = errors.Join(s.configure("prometheus.yaml", nil),
		os.WriteFile(s.Path(s.in("past.txt")), []byte(samples.String()+"# EOF\n"), 0o644))
	if err != nil {
		return err
	}
	err = s.Run(s.in("prometheus.log"), nil, "promtool", "tsdb", "create-blocks-from", "openmetrics",
		"--max-block-duration", "1000h", s.in("past.txt"), s.in("prometheus"))
	if err != nil {
		return err
	}
	s.prometheus, err = s.StartPrometheus(s.name, s.prometheusAddress)
	return err
}

// close reads the audit's writes back, and stops everything.
func (s *site) close() error {
	acknowledged, lost, err := s.audit.Finish()
	s.result.AcknowledgedWrites += acknowledged
	s.result.LostWrites += lost
	s.ring.Close()
	s.prometheus.Kill()
	s.exporter.Close()
	return err
}
