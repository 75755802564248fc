package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tideline/tideline/internal/table"
	"github.com/tideline/tideline/internal/table/survey"
)

// recordedRows returns the Unix times of the rows with a load that the controller has on the disk.
func recordedRows() (map[int64]bool, error) {
	recordings := table.Source{Path: filepath.Join(folder, "recordings")}
	metrics, err := survey.Sample(recordings, math.MaxInt32, time.Time{}, table.Load)
	if err != nil {
		return nil, fmt.Errorf("the controller's recordings: %w", err)
	}
	rows := map[int64]bool{}
	for i, at := range metrics.Times {
		if !math.IsNaN(metrics.Columns[table.Load][i]) {
			rows[at.Unix()] = true
		}
	}
	return rows, nil
}

// decision is a line of the controller's log.
type decision struct {
	Time, Row time.Time
	Event     string
	Load      *float64 // nil if it had none
	Key       string   // of its order, if any
}

func decidedRows() (decisions []decision, err error) {
	log, err := os.ReadFile(filepath.Join(folder, "controller.log"))
	for line := range bytes.Lines(log) {
		var d decision
		if err := json.Unmarshal(line, &d); err != nil {
			return nil, fmt.Errorf("the controller logged %q: %w", line, err)
		}
		if d.Event == "decision" {
			decisions = append(decisions, d)
		}
	}
	return decisions, err
}

// residentBytes returns a process's resident memory, now and at its highest.
func residentBytes(pid int) (now, peak int, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for name, into := range map[string]*int{"VmRSS:": &now, "VmHWM:": &peak} {
		_, value, _ := strings.Cut(string(status), name)
		if err == nil {
			_, err = fmt.Sscanf(value, "%d kB", into)
		}
	}
	return 1024 * now, 1024 * peak, err
}
