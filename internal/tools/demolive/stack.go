package main

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tideline/tideline/internal/source/promquery"
	"github.com/tideline/tideline/internal/testkit/rig"
)

//go:embed configs/*.yaml
var configs embed.FS

// stack is the programs around the services. Their addresses outlast a kill.
type stack struct {
	prometheusAddress, storeAddress, controllerAddress string
	prometheus, store, controller                      *rig.Process
	queries                                            *promquery.Client
}

func rateOf(counter string, s *service, span string) string {
	return fmt.Sprintf("sum(rate(%s{service=%q}[%s]))", counter, s.name, span)
}

func (d *demo) writeConfigs() (err error) {
	d.prometheusAddress, d.storeAddress, d.controllerAddress = rig.FreeAddress(), rig.FreeAddress(), rig.FreeAddress()
	d.queries, err = promquery.New(promquery.Config{URL: "http://" + d.prometheusAddress, Timeout: step})
	if err != nil {
		return err
	}
	values := map[string]any{
		"Prometheus": d.prometheusAddress, "Store": d.storeAddress, "Controller": d.controllerAddress,
		"Orders": d.orders.Listener.Addr(), "Twin": d.twin.Listener.Addr(),
		"Load":       rateOf("demo_requests_total", d.orders, "$__interval"),
		"Throughput": rateOf("demo_served_total", d.orders, "$__interval"),
		"Min":        minWorkers, "Initial": initialWorkers, "Max": maxWorkers, "UnservedPrice": unservedPrice,
		"Step": step, "Boot": boot, "Drain": drain, "HoldOut": holdOut, "Flush": flush,
	}
	return d.Render("", configs, "configs/*.yaml", values)
}

func (d *demo) startPrometheus() (err error) {
	d.prometheus, err = d.StartPrometheus("", d.prometheusAddress)
	return err
}

const certificateFile = "store.pem"

func (d *demo) startStore() (err error) {
	d.store, err = d.Start("store.log", nil, self, storeRole, d.storeAddress, "store", certificateFile)
	if err != nil {
		return err
	}
	return d.Await("the store", func() bool {
		written, err := os.Stat(filepath.Join(folder, certificateFile))
		return err == nil && written.Size() > 0
	})
}

func (d *demo) startController() (err error) {
	trustStore := func(c *exec.Cmd) { c.Env = append(c.Environ(), "SSL_CERT_FILE="+certificateFile) }
	d.controller, err = d.StartController("", d.controllerAddress, trustStore)
	return err
}

// missesStore reports whether the controller says that it cannot follow the store.
func (d *demo) missesStore() bool {
	response, err := rig.Client.Get("http://" + d.controllerAddress + "/status")
	var status struct{ Failing struct{ Policy string } }
	if err == nil {
		err = errors.Join(json.NewDecoder(response.Body).Decode(&status), response.Body.Close())
	}
	if err != nil {
		d.Fail(fmt.Errorf("the controller's status: %w", err))
	}
	return status.Failing.Policy != ""
}

func (d *demo) importTable(s *service, from, to time.Time, name string) error {
	return d.Tideline("import", "prometheus", "--url", "http://"+d.prometheusAddress, "--out", name,
		"--from", rig.Stamp(from), "--to", rig.Stamp(to), "--step", step.String(),
		"--query", "load="+rateOf("demo_requests_total", s, "$__interval"),
		"--query", "throughput="+rateOf("demo_served_total", s, "$__interval"),
		"--query", fmt.Sprintf("nodes=sum(avg_over_time(demo_workers_ready{service=%q}[$__interval]))", s.name))
}
