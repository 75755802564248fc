package dataset_test

import (
	"fmt"
	"log"
	"time"

	"github.com/tideline/tideline/dataset"
)

func ExampleSource_Resample() {
	source := dataset.Source{Path: "testdata/writers/spark-folder"}
	table, _, err := source.Resample(2*time.Minute, dataset.Load)
	if err != nil {
		log.Fatal(err)
	}
	for i, at := range table.Times {
		fmt.Println(at.Format(time.TimeOnly), table.Columns[dataset.Load][i])
	}
	// Output:
	// 00:02:00 27.5
	// 00:04:00 7
	// 00:06:00 100
}
