package dataset

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"math"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/tideline/tideline/internal/fault"
	"github.com/tideline/tideline/internal/parquetfile"
)

const (
	// StillRunning is the End of a VM that has none.
	StillRunning = math.MaxInt64
	// maxVMs is the most rows that a tenants table may have, since all are held in memory.
	maxVMs = 10_000_000
)

// VM is one row of a tenants table.
type VM struct {
	Tenant     string
	Start, End int64 // nanoseconds since the Unix epoch
	Cores      float64
	MemoryGB   float64
	Bandwidth  float64 // Gbps; NaN where the table gives none
}

// The columns of a tenants table, in the order in which they are scanned.
const (
	vmColumn = iota
	tenantColumn
	startColumn
	endColumn
	coresColumn
	memoryColumn
	bandwidthColumn
)

var tenantsColumns = []parquetfile.Want{
	{Name: "vm", Kind: parquetfile.Text}, {Name: "tenant", Kind: parquetfile.Text},
	{Name: "start", Kind: parquetfile.Time}, {Name: "end", Kind: parquetfile.Time},
	{Name: "cores", Kind: parquetfile.Number},
	{Name: "memory_gb", Kind: parquetfile.Number, Optional: true}, {Name: "bandwidth", Kind: parquetfile.Number, Optional: true},
}

// Tenants reads the source as a tenants table, in the order of its rows.
func (s Source) Tenants() ([]VM, error) {
	wants := make([]parquetfile.Want, len(tenantsColumns))
	for i, column := range tenantsColumns {
		// A column that the job names must be there, or a slip of the pen would read as zeros.
		wants[i] = parquetfile.Want{Name: s.storedName(column.Name), Kind: column.Kind, Optional: column.Optional && s.Rename[column.Name] == ""}
	}
	rows := 0
	err := parquetfile.EachFile(s.Path, func(file *parquetfile.File) error {
		rows += file.Rows()
		if rows > maxVMs {
			return fault.Input("%s has more than %d rows; give a shorter stretch of the trace", s.Path, maxVMs)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	vms := make([]VM, 0, max(rows, 0))
	// Two hashes stand in for an id, which is needed only to find a repeat.
	seeds, seen := [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, map[[2]uint64]struct{}{}
	err = parquetfile.ScanTable(s.Path, wants, func(batch []parquetfile.Values) error {
		for row, id := range batch[vmColumn].Texts {
			if id == "" {
				return fmt.Errorf("row %d of the table has no vm", len(vms)+1)
			}
			key := [2]uint64{maphash.String(seeds[0], id), maphash.String(seeds[1], id)}
			if _, repeated := seen[key]; repeated {
				return fmt.Errorf("vm %q is repeated", id)
			}
			vm, err := vmAt(batch, row)
			if err != nil {
				return fmt.Errorf("vm %q: %w", id, err)
			}
			vms, seen[key] = append(vms, vm), struct{}{}
		}
		return nil
	})
	return vms, err
}

func vmAt(batch []parquetfile.Values, row int) (VM, error) {
	vm := VM{
		Tenant: batch[tenantColumn].Texts[row], Start: batch[startColumn].Times[row], End: batch[endColumn].Times[row],
		Cores: batch[coresColumn].Numbers[row], MemoryGB: batch[memoryColumn].Numbers[row], Bandwidth: batch[bandwidthColumn].Numbers[row],
	}
	if vm.End == parquetfile.NoTime {
		vm.End = StillRunning
	}
	if math.IsNaN(vm.MemoryGB) {
		vm.MemoryGB = 0
	}
	stamp := func(at int64) string { return time.Unix(0, at).UTC().Format(time.RFC3339) }
	switch {
	case vm.Tenant == "":
		return vm, errors.New("it has no tenant")
	case vm.Start == parquetfile.NoTime:
		return vm, errors.New("it has no start")
	case vm.End < vm.Start:
		return vm, fmt.Errorf("its end, %s, is before its start, %s", stamp(vm.End), stamp(vm.Start))
	case math.IsNaN(vm.Cores):
		return vm, errors.New("it has no cores")
	case vm.Cores <= 0 || math.IsInf(vm.Cores, 0):
		return vm, fmt.Errorf("cores is %v, want a finite number above 0", vm.Cores)
	case vm.MemoryGB < 0 || math.IsInf(vm.MemoryGB, 0):
		return vm, fmt.Errorf("memory_gb is %v, want a finite number, 0 or more", vm.MemoryGB)
	case vm.Bandwidth < 0 || math.IsInf(vm.Bandwidth, 0):
		return vm, fmt.Errorf("bandwidth is %v, want a finite number, 0 or more", vm.Bandwidth)
	}
	return vm, nil
}

// WriteTenants writes a tenants table as Parquet. It names the VMs v0, v1 and so on.
func WriteTenants(w io.Writer, vms []VM) error {
	type row struct {
		VM        string   `parquet:"vm,delta"`
		Tenant    string   `parquet:"tenant,delta"`
		Start     int64    `parquet:"start,timestamp(microsecond)"`
		End       *int64   `parquet:"end,timestamp(microsecond),optional"`
		Cores     float64  `parquet:"cores,dict"`
		MemoryGB  float64  `parquet:"memory_gb,dict"`
		Bandwidth *float64 `parquet:"bandwidth,dict,optional"`
	}
	writer := parquet.NewGenericWriter[row](w, parquet.Compression(&parquet.Zstd))
	for i, vm := range vms {
		r := row{VM: fmt.Sprint("v", i), Tenant: vm.Tenant, Start: vm.Start / 1e3, Cores: vm.Cores, MemoryGB: vm.MemoryGB}
		if end := vm.End / 1e3; vm.End != StillRunning {
			r.End = &end
		}
		if !math.IsNaN(vm.Bandwidth) {
			r.Bandwidth = &vm.Bandwidth
		}
		if _, err := writer.Write([]row{r}); err != nil {
			return err
		}
	}
	return writer.Close()
}
