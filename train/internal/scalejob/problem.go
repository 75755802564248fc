package scalejob

import (
	"time"

	"github.com/tideline/tideline/internal/cli/progress"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/scaling/cluster"
	"github.com/tideline/tideline/internal/scaling/monitoring"
	"github.com/tideline/tideline/internal/scaling/simulate"
	"github.com/tideline/tideline/runtime/trainer"
	"github.com/tideline/tideline/train/internal/task"
	"github.com/tideline/tideline/train/internal/torch"
)

// problem is a job with its demand read and its cluster modelled.
type problem struct {
	run     task.Run
	job     *job.Scaling // with test_from filled in
	world   simulate.World
	windows windows
	fit     *cluster.Fit      // nil without recordings
	bridged int               // rows that repeat the one before a gap
	hashes  map[string]string // of the data that may shape a policy

	history   *monitoring.History // nil unless the demand says what size ran
	monitored *monitoring.Model   // nil where the job has recordings or states the capacity
	inferred  map[string]any      // the keys that the job left to its data
}

func load(run task.Run) (*problem, error) {
	settings, err := run.Document.Scaling()
	if err != nil {
		return nil, err
	}
	table, err := readDemand(run.Document, settings)
	if err != nil {
		return nil, err
	}
	return newProblem(run, settings, table)
}

func newProblem(run task.Run, settings *job.Scaling, table *demand) (*problem, error) {
	p := &problem{run: run, job: settings, inferred: map[string]any{}}
	if err := p.layOut(table); err != nil {
		return nil, err
	}
	var err error
	if settings.Cluster.FromMonitoring() {
		err = p.modelMonitoring(table.column)
	} else {
		err = p.modelCluster(table.source)
	}
	if err != nil {
		return nil, err
	}
	if err := p.readCalendar(); err != nil {
		return nil, err
	}
	p.warnOfConstantFeatures()
	p.settleObjective()
	// From here on a spec made from this one is taken to be valid. The rule is tuned later.
	p.world.Spec.Rule.Target = 1
	if err := p.world.Spec.Validate(0); err != nil {
		return nil, run.Document.Errorf("%w", err)
	}
	p.aim()
	run.Log.Say("demand: %d rows of %v from %s, %d of them bridging gaps",
		len(p.world.Rows), settings.Demand.Step, stamp(p.world.Rows[0].Time), p.bridged)
	if p.monitored == nil {
		warnOfUnits(run.Log, &p.world, p.windows.earlier)
	}
	return p, nil
}

// layOut gives the world its rows and limits, and divides the rows into windows.
func (p *problem) layOut(table *demand) (err error) {
	p.world = simulate.World{Scale: 1, Spec: specOf(p.job)}
	p.world.Rows, p.bridged, err = makeRows(p.run, table, &p.job.Demand, &p.world.Spec)
	if err != nil {
		return err
	}
	p.windows, err = splitRows(&p.world, p.job)
	if err != nil {
		return p.run.Document.Errorf("%w", err)
	}
	rows := p.world.Rows
	if table.monitored != nil {
		p.history = historyOf(rows, table.monitored, &p.job.Demand)
	}
	if p.job.Cluster.FromMonitoring() {
		if err := p.inferCluster(table.column); err != nil {
			return err
		}
		p.world.Spec = specOf(p.job)
	}
	if err := checkCells(&p.world, p.windows.test); err != nil {
		return p.run.Document.Errorf("%w", err)
	}
	p.job.Demand.TestFrom = rows[p.windows.test.From].Time
	p.world.Spec.Zone = zoneOffsets(rows[0].Time.In(table.source.Timezone), p.job.Demand.TestFrom)
	p.hashes = map[string]string{"demand": task.Hash(rows[:p.windows.earlier.To])}
	return nil
}

// specOf returns what a job alone says of its policy.
func specOf(settings *job.Scaling) trainer.Spec {
	spec := settings.Cluster.Spec(settings.Demand.Step)
	spec.Served = settings.Demand.Served()
	if settings.Demand.Scale != 1 {
		spec.LoadScale = settings.Demand.Scale
	}
	spec.MaxGapSteps = settings.Demand.MaxGap.Steps(settings.Demand.Step)
	spec.Prices = settings.Reward.ForSpec(settings.Objective.LatencyMS)
	return spec
}

// warnOfUnits catches a load and a capacity in different units.
func warnOfUnits(log *progress.Log, w *simulate.World, earlier simulate.Window) {
	var above, below int
	for row := range earlier.To {
		load := w.Rows[row].Load
		if load > w.Capacity(row, w.Spec.MaxNodes) {
			above++
		} else if load < w.Capacity(row, w.Spec.MinNodes)/2 {
			below++
		}
	}
	switch {
	case 2*above > earlier.To:
		log.Warn("the load is above the capacity of max_nodes in %.0f%% of the rows; are they in the same unit?",
			100*float64(above)/float64(earlier.To))
	case below == earlier.To:
		log.Warn("the load never needs more than min_nodes; are load and capacity in the same unit?")
	}
}

func (p *problem) onGPU() bool { return p.run.Device != torch.CPU }

func stamp(t time.Time) string { return t.Format(time.RFC3339) }
