package scalejob

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/simulate"
	"github.com/tideline/tideline/internal/survey"
	"github.com/tideline/tideline/runtime/scaling"
)

// zoneYears is how far past its training a policy knows its time zone's offsets.
const zoneYears = 5

func (p *problem) demandSource() dataset.Source {
	return dataset.Source{Path: p.Document.Resolve(p.job.Demand.Path), Rename: p.job.Demand.Columns}
}

// readDemand fills the world's rows from the demand table.
func (p *problem) readDemand() error {
	source := p.demandSource()
	column, scale, err := p.chooseLoad(source)
	if err != nil {
		return err
	}
	metrics := slices.Concat(p.job.Demand.Features, slices.Collect(maps.Keys(p.job.Cluster.CapacityEffects)))
	if has, _ := source.Has(dataset.ReadShare); has && len(p.job.Cluster.Recordings) > 0 {
		metrics = append(metrics, dataset.ReadShare)
	}
	slices.Sort(metrics)
	metrics = slices.Compact(metrics)
	table, impossible, err := source.Resample(p.world.Spec.Step, append([]string{column}, metrics...)...)
	if err != nil {
		return err
	}
	if impossible > 0 {
		p.Log.Warn("%d negative or infinite values in the demand were read as missing", impossible)
	}
	for _, name := range metrics {
		if fillForward(table.Columns[name]) || len(table.Times) == 0 {
			continue
		}
		if name != dataset.ReadShare || slices.Contains(p.job.Demand.Features, name) || len(p.job.Cluster.Recordings) == 0 {
			return fault.Input("%s: the column %q has no values", source.Path, name)
		}
		delete(table.Columns, name)
	}
	loads := table.Columns[column]
	delete(table.Columns, column)
	if err := p.bridge(table, loads, scale*p.job.Demand.Scale); err != nil {
		return err
	}
	if len(p.world.Rows) == 0 {
		return fault.Input("%s: the trace is empty: no row has a time and a %s%s", source.Path, column, p.withinLimits())
	}
	return nil
}

func (p *problem) withinLimits() string {
	if p.job.Demand.From.IsZero() && p.job.Demand.Until.IsZero() {
		return ""
	}
	return " within demand.from and demand.until"
}

// chooseLoad returns the column that gives the load, and what turns it into a rate.
func (p *problem) chooseLoad(source dataset.Source) (column string, scale float64, err error) {
	column = dataset.Load // if there is none, reading it names the columns that there are
	for _, candidate := range []string{dataset.Load, dataset.Requests, dataset.Throughput} {
		has, err := source.Has(candidate)
		if err != nil {
			return "", 0, err
		}
		if has || source.Rename[candidate] != "" {
			column = candidate
			break
		}
	}
	switch column {
	case dataset.Throughput:
		p.Log.Warn("the demand has throughput but no offered load, so it understates the rows on which the cluster was saturated")
	case dataset.Requests:
		timing, err := survey.Times(source)
		if err != nil || timing == nil || timing.Step == 0 {
			return column, 1, err
		}
		return column, 1 / timing.Step.Seconds(), nil
	}
	return column, 1, nil
}

// fillForward replaces each NaN by the value before it, or else by the first. It reports whether there is any value.
func fillForward(values []float64) bool {
	first := slices.IndexFunc(values, func(v float64) bool { return !math.IsNaN(v) })
	for i := range values {
		if first >= 0 && math.IsNaN(values[i]) {
			values[i] = values[max(i-1, first)]
		}
	}
	return first >= 0
}

// bridge makes rows of a resampled table. A short gap repeats the last row; a long one splits the trace.
func (p *problem) bridge(metrics *dataset.Metrics, loads []float64, scale float64) error {
	demand, step := &p.job.Demand, p.world.Spec.Step
	var rows []simulate.Row
	var bridged, splits int
	for i, at := range metrics.Times {
		if math.IsNaN(loads[i]) || at.Before(demand.From) || !demand.Until.IsZero() && !at.Before(demand.Until) {
			continue
		}
		row := simulate.Row{Time: at, Load: scale * loads[i]}
		if row.Load > 1e30 {
			return p.Document.Errorf("the load at %s is %g, above the limit of 1e30", stamp(at), row.Load)
		}
		if len(metrics.Columns) > 0 {
			row.Metrics = make(map[string]float64, len(metrics.Columns))
		}
		for name, values := range metrics.Columns {
			row.Metrics[name] = values[i]
		}
		if len(rows) > 0 {
			last := rows[len(rows)-1]
			missing := int(at.Sub(last.Time)/step) - 1
			if row.Fresh = missing > p.world.Spec.MaxGapSteps; row.Fresh {
				splits, missing = splits+1, 0
			}
			for last.Fresh = false; missing > 0; missing, bridged = missing-1, bridged+1 {
				last.Time = last.Time.Add(step)
				rows = append(rows, last)
			}
		}
		if rows = append(rows, row); len(rows) > dataset.MaxSteps {
			return p.Document.Errorf("the trace spans more than %d steps; choose a longer demand.step", dataset.MaxSteps)
		}
	}
	p.world.Rows, p.bridged = rows, bridged
	if splits > 0 {
		p.Log.Warn("gaps of more than %v (demand.max_gap) split the trace into %d parts; in each, every policy starts afresh",
			demand.Step*job.Duration(p.world.Spec.MaxGapSteps), splits+1)
	}
	if 10*bridged > len(rows) {
		p.Log.Warn("%.0f%% of the rows only repeat the row before a gap; is demand.step shorter than the table's own?", 100*float64(bridged)/float64(len(rows)))
	}
	return nil
}

// zone lists the offsets of the job's time zone, so that the runtime needs no zone files.
func (p *problem) zone() (offsets []scaling.Offset) {
	location, _ := time.LoadLocation(p.job.Demand.Timezone) // the job has been checked
	until := p.job.Demand.TestFrom.AddDate(zoneYears, 0, 0)
	for at := p.world.Rows[0].Time.In(location); at.Before(until); {
		_, seconds := at.Zone()
		offsets = append(offsets, scaling.Offset{From: at.Unix(), Seconds: seconds})
		_, end := at.ZoneBounds()
		if !end.After(at) {
			break
		}
		at = end
	}
	return offsets
}
