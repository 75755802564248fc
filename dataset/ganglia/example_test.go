package ganglia_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/tideline/tideline/dataset/ganglia"
)

func ExampleReduce() {
	snapshot, err := ganglia.Reduce(strings.NewReader(`<?xml version="1.0" encoding="ISO-8859-1"?>
	<GANGLIA_XML><CLUSTER NAME="orders" LOCALTIME="1772323200">
		<HOST NAME="a" TN="2" TMAX="20"><METRIC NAME="cpu_idle" VAL="80"/></HOST>
		<HOST NAME="b" TN="9" TMAX="20"><METRIC NAME="cpu_idle" VAL="60"/></HOST>
		<HOST NAME="dead" TN="900" TMAX="20"><METRIC NAME="cpu_idle" VAL="0"/></HOST>
	</CLUSTER></GANGLIA_XML>`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(snapshot.Time, snapshot.Metrics)
	// Output: 2026-03-01 00:00:00 +0000 UTC map[cpu_idle:70 nodes:2]
}
