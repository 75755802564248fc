// Package split cuts one metrics table into a table for each value of a column, in a single pass,
// so that a fleet's reading time grows with its rows and not with rows times services.
package split

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/job"
	"github.com/tideline/tideline/internal/output"
	"github.com/tideline/tideline/internal/parquetfile"
)

// maxBuffered is how many values are held in memory before they are written out.
const maxBuffered = 8 << 20

// Table is a metrics table in which a column names each row's service.
type Table struct {
	Path, By string
	Time     string // the name of its time column, if not time
}

// Services returns the column's values in order, and the number of rows that have none.
func (t Table) Services() (names []string, nameless int, err error) {
	seen := map[string]bool{}
	err = parquetfile.ScanTable(t.Path, []parquetfile.Want{{Name: t.By, Kind: parquetfile.Text}}, func(batch []parquetfile.Values) error {
		for _, name := range batch[0].Texts {
			if name = strings.TrimSpace(name); name == "" {
				nameless++
			} else if seen[name] = true; len(seen) > job.MaxServices {
				return fmt.Errorf("the column %q names more than %d services", t.By, job.MaxServices)
			}
		}
		return nil
	})
	return slices.Sorted(maps.Keys(seen)), nameless, err
}

// Write puts the time and the numeric columns of some services' rows under folder, and returns each one's table.
func (t Table) Write(services []string, folder string) (paths map[string]string, err error) {
	parts := map[string]*part{}
	paths = map[string]string{}
	for i, name := range services {
		paths[name] = filepath.Join(folder, strconv.Itoa(i))
		parts[name] = &part{folder: paths[name]}
	}
	var columns []string
	var unwritable error // the disk's fault, which the scan would lay on the table
	buffered := 0
	flush := func() error {
		for _, p := range parts {
			unwritable = cmp.Or(unwritable, p.flush(columns))
		}
		buffered = 0
		return unwritable
	}
	err = parquetfile.EachFile(t.Path, func(file *parquetfile.File) error {
		wants := []parquetfile.Want{{Name: t.By, Kind: parquetfile.Text}, {Name: cmp.Or(t.Time, dataset.Time), Kind: parquetfile.Time}}
		numeric := slices.DeleteFunc(file.Names(), func(name string) bool {
			return file.Kind(name) != parquetfile.Number || slices.ContainsFunc([]string{t.By, t.Time, dataset.Time}, func(key string) bool { return strings.EqualFold(strings.TrimSpace(name), key) })
		})
		if !slices.Equal(numeric, columns) {
			if err := flush(); err != nil {
				return err
			}
			columns = numeric
		}
		for _, name := range columns {
			wants = append(wants, parquetfile.Want{Name: name, Kind: parquetfile.Number})
		}
		return file.Scan(wants, func(batch []parquetfile.Values) error {
			for row, name := range batch[0].Texts {
				if p := parts[strings.TrimSpace(name)]; p != nil && batch[1].Times[row] != parquetfile.NoTime {
					p.add(batch[1].Times[row], batch[2:], row)
					buffered += len(batch)
				}
			}
			if buffered < maxBuffered {
				return nil
			}
			return flush()
		})
	})
	if err == nil {
		err = flush()
	}
	return paths, cmp.Or(unwritable, err)
}

// part is one service's rows that are not yet written.
type part struct {
	folder string
	files  int
	times  []time.Time
	values [][]float64
}

func (p *part) add(at int64, columns []parquetfile.Values, row int) {
	if p.values == nil {
		p.values = make([][]float64, len(columns))
	}
	p.times = append(p.times, time.Unix(0, at))
	for i := range columns {
		p.values[i] = append(p.values[i], columns[i].Numbers[row])
	}
}

func (p *part) flush(columns []string) error {
	if len(p.times) == 0 {
		return os.MkdirAll(p.folder, 0o777)
	}
	table := &dataset.Metrics{Times: p.times, Columns: map[string][]float64{}}
	for i, name := range columns {
		// A column that only other services fill must not hide this one's own, as load would hide throughput.
		if slices.ContainsFunc(p.values[i], func(value float64) bool { return !math.IsNaN(value) }) {
			table.Columns[name] = p.values[i]
		}
	}
	p.files, p.times, p.values = p.files+1, nil, nil
	return output.WriteFile(filepath.Join(p.folder, fmt.Sprintf("%09d.parquet", p.files)), func(w io.Writer) error { return dataset.WriteMetrics(w, table) })
}
