// Package dataset reads, writes and generates Tideline's Parquet tables.
package dataset

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"
)

// The columns of a metrics table that Tideline knows by name.
const (
	Time       = "time"
	Load       = "load"       // offered, per second
	Requests   = "requests"   // offered, as a count since the row before
	Throughput = "throughput" // served, per second
	Nodes      = "nodes"
	LatencyMS  = "latency_ms"
	ReadShare  = "read_share"
)

// Metrics is a table of numbers over time, in order of time. A missing value is NaN.
type Metrics struct {
	Times   []time.Time
	Columns map[string][]float64
}

// WriteMetrics writes a table as Parquet, with times in UTC and NaN as null.
func WriteMetrics(w io.Writer, table *Metrics) error {
	fields := parquet.Group{Time: parquet.Timestamp(parquet.Microsecond)}
	for name, values := range table.Columns {
		if name == Time || len(values) != len(table.Times) {
			return fmt.Errorf("column %q does not fit a table of %d times", name, len(table.Times))
		}
		fields[name] = parquet.Optional(parquet.Leaf(parquet.DoubleType))
	}
	writer := parquet.NewWriter(w, parquet.NewSchema("metrics", timeFirst{fields}), parquet.Compression(&parquet.Zstd))
	names := slices.Sorted(maps.Keys(table.Columns))
	row := make(parquet.Row, 1+len(names))
	for i, at := range table.Times {
		row[0] = parquet.Int64Value(at.UnixMicro()).Level(0, 0, 0)
		for j, name := range names {
			row[1+j] = parquet.NullValue().Level(0, 0, 1+j)
			if value := table.Columns[name][i]; !math.IsNaN(value) {
				row[1+j] = parquet.DoubleValue(value).Level(0, 1, 1+j)
			}
		}
		if _, err := writer.WriteRows([]parquet.Row{row}); err != nil {
			return err
		}
	}
	return writer.Close()
}

// timeFirst moves the time ahead of a group's other fields, which parquet-go sorts by name.
type timeFirst struct{ parquet.Group }

func (g timeFirst) Fields() []parquet.Field {
	fields := g.Group.Fields()
	at := slices.IndexFunc(fields, func(f parquet.Field) bool { return f.Name() == Time })
	return slices.Concat(fields[at:at+1], fields[:at], fields[at+1:])
}
