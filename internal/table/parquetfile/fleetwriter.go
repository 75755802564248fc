package parquetfile

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/parquet-go/parquet-go"
)

const serviceColumn = "service"

// FleetWriter writes a fleet's table: the columns service and time, then one of doubles for each name.
// It holds one service at a time, and gives each its own row group.
type FleetWriter struct {
	// Origins is what an importer knows of each service. Close keeps it in the file's metadata.
	Origins map[string]Origin

	writer *parquet.GenericWriter[any]
	names  []string
}

// NewFleetWriter starts a table, which Close completes.
func NewFleetWriter(w io.Writer, names []string) *FleetWriter {
	group := parquet.Group{
		serviceColumn: parquet.Encoded(parquet.String(), &parquet.RLEDictionary),
		timeColumn:    parquet.Encoded(parquet.Timestamp(parquet.Microsecond), &parquet.DeltaBinaryPacked),
	}
	for _, name := range names {
		group[name] = parquet.Optional(parquet.Leaf(parquet.DoubleType))
	}
	schema := parquet.NewSchema("metrics", inOrder{group, append([]string{serviceColumn, timeColumn}, names...)})
	writer := parquet.NewGenericWriter[any](w, schema, parquet.Compression(&parquet.Zstd),
		parquet.MaxRowsPerRowGroup(GroupRows))
	return &FleetWriter{map[string]Origin{}, writer, names}
}

// Write adds a service's rows. NaN is written as null, as is all of a column that the service lacks.
func (f *FleetWriter) Write(service string, times []time.Time, columns map[string][]float64) error {
	ordered := make([][]float64, len(f.names))
	for i, name := range f.names {
		ordered[i] = columns[name]
		if ordered[i] != nil && len(ordered[i]) != len(times) {
			return fmt.Errorf("column %q of %s does not fit a table of %d times", name, service, len(times))
		}
	}
	const firstNumber = 2 // after service and time
	name := parquet.ByteArrayValue([]byte(service)).Level(0, 0, 0)
	var cells parquet.Row
	for row, at := range times {
		cells = append(cells[:0], name, parquet.Int64Value(at.UnixMicro()).Level(0, 0, 1))
		for i, values := range ordered {
			if values == nil || math.IsNaN(values[row]) {
				cells = append(cells, parquet.NullValue().Level(0, 0, firstNumber+i))
			} else {
				cells = append(cells, parquet.DoubleValue(values[row]).Level(0, 1, firstNumber+i))
			}
		}
		if _, err := f.writer.WriteRows([]parquet.Row{cells}); err != nil {
			return err
		}
	}
	return f.writer.Flush()
}

// Close writes the table's footer. It leaves the underlying writer open.
func (f *FleetWriter) Close() error {
	if len(f.Origins) > 0 {
		text, _ := json.Marshal(f.Origins) // text cannot fail
		f.writer.SetKeyValueMetadata(originsKey, string(text))
	}
	return f.writer.Close()
}

const originsKey = "tideline.origins"

// Origin says where a service's rows came from.
type Origin struct {
	Queries map[string]string `json:"queries"` // the PromQL of each column
}

// Origins returns what a FleetWriter kept in a file. Any other table has none.
func Origins(path string) (origins map[string]Origin) {
	f, err := Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	text, _ := f.reader.Lookup(originsKey)
	_ = json.Unmarshal([]byte(text), &origins)
	return origins
}
