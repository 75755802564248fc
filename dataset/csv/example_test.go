package csv_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/tideline/tideline/dataset/csv"
)

func ExampleImport() {
	report, err := csv.Import(context.Background(), io.Discard, []string{"testdata/load.csv"}, csv.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Notes[len(report.Notes)-1])
	// Output: wrote 2 rows from 2026-03-01T10:00:00Z to 2026-03-01T10:05:00Z: load
}
