package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// leadInRows warm the ring and the controller up, before the rows that count.
const leadInRows = 3

// runLive has a controller resize a fresh ring. It starts paused, and so takes over just where the simulator did.
func (d *demo) runLive(a *arm) error {
	d.say("starting a fresh ring for the %s", a.name)
	s, err := d.openSite(a.name, (leadInRows+1)*step+step/2)
	if err != nil {
		return err
	}
	source := "{store: ../store}"
	if a != &d.result.Policy {
		source = "{file: ../" + a.file + "}"
	}
	pause := s.Path(s.in("pause"))
	err = errors.Join(s.startPrometheus(), os.WriteFile(pause, nil, 0o644),
		s.configure("controller.yaml", map[string]any{"Policy": source}))
	if err != nil {
		return err
	}
	var group errgroup.Group
	served := make([]float64, leadInRows+dayRows)
	for i := range served {
		group.Go(func() (err error) {
			served[i], err = s.sendRow(i + 1 - leadInRows)
			return err
		})
	}
	controller, err := s.StartController(s.name, s.controllerAddress, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(s.SleepUntil(s.rowZero), os.Remove(pause)); err != nil {
		return err
	}
	d.say("the controller runs the %s for %v; see %s", a.name, dayRows*step, s.in("controller.log"))
	if err := errors.Join(s.SleepUntil(s.endOf(dayRows)), os.WriteFile(pause, nil, 0o644), group.Wait()); err != nil {
		return err
	}
	// A last resize is seen through, since it too could lose writes.
	err = s.Await("the last resize", func() bool {
		_, err := os.Stat(s.Path(s.in("state/ring.json")))
		return err != nil
	})
	if err := errors.Join(err, controller.End(syscall.SIGTERM)); err != nil {
		return err
	}
	if err := s.settleBill(a, served[leadInRows:]); err != nil {
		return err
	}
	d.say("the %s cost %.0f", a.name, a.LiveCost)
	return s.close()
}

var ycsbTotal = regexp.MustCompile(`(?m)^TOTAL +- Takes\(s\): [\d.]+, Count: (\d+)`)

// sendRow runs YCSB for one row, since its rate is fixed, and returns what it says was served each second.
// It gets a second more than the row, which covers its own start. What it has not got through by then is unserved.
func (s *site) sendRow(row int) (float64, error) {
	if err := s.SleepUntil(s.endOf(row - 1)); err != nil {
		return 0, err
	}
	rate := s.demand.at(row)
	words := s.ring.YCSB("run", "--target", fmt.Sprint(rate), "-p", fmt.Sprint("operationcount=", rate*step.Seconds()))
	log := s.in(fmt.Sprintf("ring/ycsb-%d.log", row))
	ycsb, err := s.Start(log, nil, words[0], words[1:]...)
	if err != nil {
		return 0, err
	}
	if err := s.SleepUntil(s.endOf(row).Add(time.Second)); err != nil {
		return 0, err
	}
	_ = ycsb.End(os.Interrupt) // one that could not connect has served nothing
	printed, err := os.ReadFile(s.Path(log))
	served := 0.0
	for _, total := range ycsbTotal.FindAllSubmatch(printed, -1) {
		served, _ = strconv.ParseFloat(string(total[1]), 64) // it is digits
	}
	return served / step.Seconds(), err
}

// settleBill costs the run by the machines' lifetimes, YCSB's counts and the controller's orders.
func (s *site) settleBill(a *arm, served []float64) error {
	log, err := os.ReadFile(s.Path(s.in("controller.log")))
	a.Live.Resizes = bytes.Count(log, []byte(`"outcome":"applied"`))
	var offered, unserved float64
	for i, throughput := range served {
		load, nodeSeconds := s.demand.at(i+1), s.ring.NodeSeconds(s.endOf(i), s.endOf(i+1))
		offered += load * step.Seconds()
		unserved += (load - throughput) * step.Seconds()
		a.Live.NodeSeconds += nodeSeconds
		a.live.nodes = append(a.live.nodes, nodeSeconds/step.Seconds())
	}
	a.live.throughput = served
	a.Live.UnservedShare = unserved / offered
	a.LiveCost = a.Live.NodeSeconds + unservedPrice*unserved + resizePrice*float64(a.Live.Resizes)
	return err
}
