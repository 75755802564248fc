package ycsb_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/tideline/tideline/dataset/ycsb"
)

func ExampleImport() {
	report, err := ycsb.Import(context.Background(), io.Discard, []string{"testdata/run.txt"}, ycsb.Options{Nodes: []int{4}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Notes[len(report.Notes)-1])
	// Output: wrote 1 row from 2026-03-01T10:00:10Z to 2026-03-01T10:00:10Z: failed, latency_ms, latency_p99_ms, load, nodes, read_share, throughput
}
