package ganglia_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/tideline/tideline/dataset/ganglia"
)

func ExampleImport() {
	options := ganglia.Options{Totals: map[string]string{"throughput": "requests_per_s"}}
	report, err := ganglia.Import(context.Background(), io.Discard, []string{"testdata/dump.xml"}, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Notes[len(report.Notes)-1])
	// Output: wrote 1 row from 2026-03-01T10:00:00Z to 2026-03-01T10:00:00Z: cpu_idle, nodes, throughput
}
