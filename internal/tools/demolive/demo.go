package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/scaling/rival"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/internal/testkit/rig"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/trainer"
)

const (
	folder = "out/demo-live"
	self   = "/proc/self/exe"

	workerRate                             = 10 // requests a second
	minWorkers, initialWorkers, maxWorkers = 2, 5, 10
	step, boot, drain                      = time.Second, 2 * time.Second, time.Second
	// unservedPrice is that of a request, in worker-seconds: lacking a worker costs ten times as much as running one.
	unservedPrice = 10.0 / workerRate

	wave = 40 * time.Second
	// The gate holds out at least 50 rows, and training needs 50 more.
	recordFor, holdOut = 3 * wave, 52 * time.Second
	compareAtLeast     = time.Minute
	// outage is how long Prometheus is dead. It spans a peak of the load, where a shrink would hurt most.
	outage = 6 * time.Second
	flush  = 5 * time.Second
)

// demo has two services under one load. The controller resizes orders, and the HPA rule its twin.
type demo struct {
	*rig.Rig
	stack
	log          *progress.Log
	orders, twin *service
	began        time.Time
	unsent       atomic.Int64 // requests
}

func (d *demo) run() error {
	d.log = progress.New(os.Stderr)
	d.orders = newService("orders", d.Rig)
	d.twin = newService("twin", d.Rig)
	defer func() {
		d.Fail(nil)
		d.orders.Close()
		d.twin.Close()
	}()
	var r results
	for _, stage := range []func(*results) error{d.setUp, d.record, d.train, d.compare, d.breakThings, d.predict} {
		if err := stage(&r); err != nil {
			return err
		}
	}
	if unsent := d.unsent.Load(); unsent > 0 {
		d.log.Warn("the machine stalled, and %d requests were not sent; long stalls can spoil the comparison", unsent)
	}
	fmt.Print(r.costs())
	checks := r.checks()
	for _, c := range checks {
		fmt.Println(c)
	}
	fmt.Printf("\nThe reports are night/report.html and predicted/report.html, beside the logs in %s.\n", folder)
	if slices.ContainsFunc(checks, func(c check) bool { return !c.passed }) {
		return errors.New("a check failed")
	}
	return nil
}

func (d *demo) say(format string, args ...any) {
	d.log.Say("%3.0fs  %s", max(time.Since(d.began), 0).Seconds(), fmt.Sprintf(format, args...))
}

// nextRow returns the end of a row that is at least a step away.
func nextRow() time.Time { return time.Now().Truncate(step).Add(2 * step) }

func (d *demo) setUp(*results) error {
	if err := d.writeConfigs(); err != nil {
		return err
	}
	if err := d.startPrometheus(); err != nil {
		return err
	}
	if err := d.bringToInitialSize(); err != nil {
		return err
	}
	start := nextRow()
	d.Go(func() { d.generate(start) })
	d.began = start
	return d.Await("the first scrapes", func() bool { return d.loadOf(d.orders, time.Now()) > 0 })
}

func (d *demo) bringToInitialSize() error {
	for _, s := range []*service{d.orders, d.twin} {
		s.resize(initialWorkers)
	}
	return d.Await("the workers", func() bool { return !d.orders.size().resizing && !d.twin.size().resizing })
}

// record takes the twin through its sizes meanwhile, as a load test for the cluster model.
func (d *demo) record(r *results) error {
	r.recordedFrom = nextRow()
	d.say("recording for %v, with a load test on the twin", recordFor)
	sizes := []int{3, 6, 2, 5, 4, 8, 7, 3, 10, 9, 6, 4}
	for i, workers := range sizes {
		d.twin.resize(workers)
		elapsed := recordFor * time.Duration(i+1) / time.Duration(len(sizes))
		if err := d.SleepUntil(r.recordedFrom.Add(elapsed)); err != nil {
			return err
		}
	}
	return d.bringToInitialSize()
}

func (d *demo) train(r *results) error {
	d.say("importing from Prometheus, then training and publishing")
	from, to := r.recordedFrom, r.recordedFrom.Add(recordFor)
	if err := d.importTable(d.orders, from, to, "demand.parquet"); err != nil {
		return err
	}
	if err := d.importTable(d.twin, from, to, "load-test.parquet"); err != nil {
		return err
	}
	if err := d.Tideline("nightly", "job.yaml", "--store", "store", "--out", "night", "--threads", "1"); err != nil {
		return err
	}
	if err := d.ReadJSON("night/gate.json", &r.night); err != nil {
		return err
	}
	d.say("%s: %s", r.night.Outcome, r.night.Reason)
	return nil
}

// compare starts the controller paused, so that it, the HPA rule and the simulator all take over at one row and size.
func (d *demo) compare(r *results) error {
	file, err := policy.Load(filepath.Join(folder, "night/policy.safetensors"))
	if err != nil {
		return err
	}
	published, err := trainer.OpenPolicy(file)
	if err != nil {
		return err
	}
	pause := filepath.Join(folder, "pause")
	if err := errors.Join(os.WriteFile(pause, nil, 0o644), d.startStore()); err != nil {
		return err
	}
	if err := d.startController(); err != nil {
		return err
	}
	r.from = nextRow()
	r.to = d.peakAfter(r.from.Add(compareAtLeast + outage)).Add(-outage/2 - step)
	d.Go(func() { d.runHPA(published.Spec(), r.from) })
	if err := errors.Join(d.SleepUntil(r.from.Add(-step/4)), os.Remove(pause)); err != nil {
		return err
	}
	d.say("the controller resizes the service for %v, and the HPA rule its twin", r.to.Sub(r.from))
	if err := d.SleepUntil(r.to.Add(step / 2)); err != nil {
		return err
	}
	r.policy, r.hpa = d.orders.between(r.from, r.to), d.twin.between(r.from, r.to)
	r.memory, r.peakMemory, err = residentBytes(d.controller.Pid)
	return err
}

// runHPA resizes the twin by the scorecard's rule hpa, from what Prometheus has.
func (d *demo) runHPA(spec trainer.Spec, from time.Time) {
	rule := rival.HPA(&simulate.World{Spec: spec}, rival.HPAAt70(step)).Start()
	for row := from; d.SleepUntil(row.Add(step/4)) == nil; row = row.Add(step) {
		size := d.twin.size()
		resizing := size.resizing || size.settled.After(row.Add(-step/2))
		o := trainer.Observation{Time: row, Load: d.loadOf(d.twin, row), Nodes: size.wanted, Resizing: resizing}
		d.twin.resize(rule.Decide(time.Now(), o).Nodes)
	}
}

// predict has the simulator run the published policy over the load that Prometheus saw, on the model from before.
func (d *demo) predict(r *results) error {
	d.say("simulating the same load")
	if err := d.importTable(d.orders, r.recordedFrom, r.to, "live.parquet"); err != nil {
		return err
	}
	err := d.Tideline("evaluate", "job.yaml", "--policy", "night/policy.safetensors", "--out", "predicted",
		"--set", "demand.path=live.parquet", "--set", "demand.test_from="+rig.Stamp(r.from))
	if err != nil {
		return err
	}
	return d.ReadJSON("predicted/scorecard.json", &r.predicted)
}

// loadOf is NaN where Prometheus has no answer.
func (d *demo) loadOf(s *service, at time.Time) float64 {
	load, _ := d.queries.At(d.Ctx, rateOf("demo_requests_total", s, step.String()), at)
	return load
}
