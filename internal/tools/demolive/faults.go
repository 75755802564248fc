package main

import (
	"fmt"
	"syscall"
	"time"
)

// breakThings kills each part at a bad moment, and requires the controller to go on afterwards.
func (d *demo) breakThings(r *results) error {
	peak := d.peakAfter(r.to)
	if err := d.SleepUntil(peak.Add(-outage / 2)); err != nil {
		return err
	}
	d.say("killing Prometheus")
	d.prometheus.Kill()
	r.blindFrom = time.Now()
	if err := d.SleepUntil(peak.Add(outage / 2)); err != nil {
		return err
	}
	r.blindTo = time.Now()
	if err := d.startPrometheus(); err != nil {
		return err
	}
	if err := d.awaitOrder("a resize after Prometheus is back", nil); err != nil {
		return err
	}

	d.say("killing the store")
	d.store.Kill()
	if err := d.Await("the controller to miss the store", d.missesStore); err != nil {
		return err
	}
	if err := d.awaitOrder("a resize without the store", d.controller.Kill); err != nil {
		return err
	}
	d.say("killed the controller between an order and its answer; restarting it without the store")
	var err error
	r.killed = time.Now()
	r.rowsAtKill, err = recordedRows()
	if err != nil {
		return err
	}
	if err := d.startController(); err != nil {
		return err
	}
	if err := d.awaitOrder("a resize by the new controller", nil); err != nil {
		return err
	}

	d.say("restarting the store")
	if err := d.startStore(); err != nil {
		return err
	}
	if err := d.Await("the controller to find the store again", func() bool { return !d.missesStore() }); err != nil {
		return err
	}
	if err := d.awaitOrder("a resize with everything back", nil); err != nil {
		return err
	}
	if err := d.controller.End(syscall.SIGTERM); err != nil {
		return fmt.Errorf("stopping the controller: %w", err)
	}
	r.orders, r.seconds = d.orders.books()
	r.rowsAtEnd, err = recordedRows()
	if err != nil {
		return err
	}
	r.decided, err = decidedRows()
	return err
}

// awaitOrder waits for the controller's next order. Unless nil, meanwhile runs before that is answered.
func (d *demo) awaitOrder(what string, meanwhile func()) error {
	came := make(chan struct{}, 1)
	d.orders.mutex.Lock()
	d.orders.onOrder = func() {
		if meanwhile != nil {
			meanwhile()
		}
		came <- struct{}{}
	}
	d.orders.mutex.Unlock()
	return d.Await(what, func() bool { return len(came) > 0 })
}
