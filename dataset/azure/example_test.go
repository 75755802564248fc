package azure_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/tideline/tideline/dataset/azure"
)

func ExampleImport() {
	report, err := azure.Import(context.Background(), io.Discard, []string{"testdata/vmtable.csv"}, azure.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Notes[len(report.Notes)-1])
	// Output: wrote 2 VMs arriving from 2017-01-01T00:00:00Z to 2017-01-01T00:05:00Z: 1 still running
}
