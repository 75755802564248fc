// A controller that knows only the runtime. It reads a policy's path as its argument and
// observations from standard input, and prints a decision for each one that has a size.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/tideline/tideline/runtime/scaling"
)

func main() {
	policy, err := scaling.Load(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var observations []scaling.Observation
	if err := json.NewDecoder(os.Stdin).Decode(&observations); err != nil {
		log.Fatal(err)
	}
	scaler := policy.NewScaler()
	for _, o := range observations {
		if o.Nodes > 0 {
			decision := scaler.Decide(o.Time, o)
			fmt.Println(decision.Nodes, decision.Reason)
		} else if err := scaler.Observe(o); err != nil {
			log.Fatal(err)
		}
	}
}
