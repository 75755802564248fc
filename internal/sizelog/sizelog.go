// Package sizelog reads a cluster's size history from a metrics table.
package sizelog

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/internal/parquetfile"
)

// maxNodes keeps a wild value from overflowing. No job allows such a size.
const maxNodes = 1e6

// Point is the size at one of the table's own times.
type Point struct {
	Nanoseconds int64 // since the Unix epoch
	Nodes       int
}

// Time returns the point's time in UTC.
func (p Point) Time() time.Time { return time.Unix(0, p.Nanoseconds).UTC() }

// Read returns the rows that have a size of at least one node in a column, in order of time.
// They are not resampled, since the mean of two sizes is a size that the cluster never had.
func Read(source dataset.Source, column string) (points []Point, err error) {
	has, err := source.Has(column)
	if err != nil {
		return nil, err
	}
	wants := []parquetfile.Want{
		{Name: cmp.Or(source.Rename[dataset.Time], dataset.Time), Kind: parquetfile.Time},
		{Name: cmp.Or(source.Rename[column], column), Kind: parquetfile.Number, Optional: has},
	}
	err = parquetfile.ScanTable(source.Path, wants, func(batch []parquetfile.Values) error {
		for row, at := range batch[0].Times {
			if nodes := math.Round(batch[1].Numbers[row]); at != parquetfile.NoTime && nodes >= 1 && nodes <= maxNodes {
				points = append(points, Point{at, int(nodes)})
			}
		}
		return nil
	})
	slices.SortFunc(points, func(a, b Point) int {
		return cmp.Or(cmp.Compare(a.Nanoseconds, b.Nanoseconds), cmp.Compare(b.Nodes, a.Nodes))
	})
	return slices.CompactFunc(points, func(a, b Point) bool { return a.Nanoseconds == b.Nanoseconds }), err
}
