package dataset

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/internal/grid"
	"github.com/tideline/tideline/internal/parquetfile"
)

// MaxSteps is the most rows that a resampled table may have.
const MaxSteps = grid.MaxSteps

// Source is a metrics table on disk.
type Source struct {
	// Path is a Parquet file, a glob, or a folder of them, partitioned or not.
	Path string
	// Rename maps Tideline's names for columns to the table's own, where they differ.
	Rename map[string]string
}

func (s Source) storedName(column string) string { return cmp.Or(s.Rename[column], column) }

// Has reports whether any of the table's files has a column.
func (s Source) Has(column string) (has bool, err error) {
	err = parquetfile.EachFile(s.Path, func(file *parquetfile.File) error {
		has = has || file.Has(s.storedName(column))
		return nil
	})
	return has, err
}

// scan streams the rows that have a time. A column that some files lack is null in those.
func (s Source) scan(columns []string, each func(nanoseconds int64, values []float64) error) error {
	wants := []parquetfile.Want{{Name: s.storedName(Time), Kind: parquetfile.Time}}
	for _, column := range columns {
		has, err := s.Has(column)
		if err != nil {
			return err
		}
		wants = append(wants, parquetfile.Want{Name: s.storedName(column), Kind: parquetfile.Number, Optional: has})
	}
	values := make([]float64, len(columns))
	return parquetfile.ScanTable(s.Path, wants, func(batch []parquetfile.Values) error {
		for row, at := range batch[0].Times {
			if at == parquetfile.NoTime {
				continue
			}
			for i := range values {
				values[i] = batch[1+i].Numbers[row]
			}
			if err := each(at, values); err != nil {
				return err
			}
		}
		return nil
	})
}

// Resample streams the table onto a grid counted from the Unix epoch: row T is the mean
// over (T − step, T]. A step without any row is left out, never read as zero.
// Values that cannot be true (infinite, or a negative load) are passed over and counted.
func (s Source) Resample(step time.Duration, columns ...string) (table *Metrics, impossible int, err error) {
	if step <= 0 {
		return nil, 0, fault.Input("the step must be positive")
	}
	steps := grid.New(step)
	indexes, signed := make([]int, len(columns)), make([]bool, len(columns))
	for i, column := range columns {
		indexes[i] = steps.Column(column, grid.Mean)
		signed[i] = !slices.Contains([]string{Load, Requests, Throughput, Nodes, LatencyMS, ReadShare}, column)
	}
	err = s.scan(columns, func(at int64, values []float64) error {
		if err := steps.Row(at); err != nil {
			return err
		}
		for i, value := range values {
			if math.IsInf(value, 0) || value < 0 && !signed[i] {
				impossible++
			} else {
				steps.Add(indexes[i], value)
			}
		}
		return nil
	})
	if err != nil {
		return nil, 0, err
	}
	table = &Metrics{}
	table.Times, table.Columns = steps.Table()
	return table, impossible, nil
}

// Sample returns the table's own rows from before a time (all of them, if it is zero).
// Beyond limit rows it keeps an even share, chosen by time and not by the files' order.
func (s Source) Sample(limit int, before time.Time, columns ...string) (*Metrics, error) {
	type row struct {
		at     int64
		values []float64
	}
	var rows []row
	threshold := uint64(math.MaxUint64)
	dropped := func(r row) bool { return scramble(r.at) > threshold }
	err := s.scan(columns, func(at int64, values []float64) error {
		if !dropped(row{at: at}) && (before.IsZero() || at < before.UnixNano()) {
			rows = append(rows, row{at, slices.Clone(values)})
		}
		for len(rows) > limit && threshold > 0 {
			threshold /= 2
			rows = slices.DeleteFunc(rows, dropped)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.at, b.at), slices.Compare(a.values, b.values)) })
	table := &Metrics{Columns: map[string][]float64{}}
	for _, r := range rows {
		table.Times = append(table.Times, time.Unix(0, r.at).UTC())
		for i, column := range columns {
			table.Columns[column] = append(table.Columns[column], r.values[i])
		}
	}
	return table, nil
}

// scramble spreads evenly spaced times over all 64-bit numbers.
func scramble(at int64) uint64 { return rand.NewPCG(uint64(at), 0).Uint64() }
