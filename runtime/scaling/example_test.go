package scaling_test

import (
	"fmt"
	"log"
	"math"
	"time"

	"github.com/tideline/tideline/runtime/scaling"
)

func Example() {
	policy, err := scaling.Load("testdata/v1.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	scaler := policy.NewScaler()

	now := time.Date(2026, time.March, 2, 18, 0, 0, 0, time.UTC)
	for _, load := range []float64{12000, math.NaN()} {
		decision := scaler.Decide(now, scaling.Observation{Time: now, Load: load, Nodes: 8})
		fmt.Println(decision.Nodes, decision.Reason, decision.Message)
		now = now.Add(policy.Spec().Step)
	}
	// Output:
	// 12 learned Growing: the policy expects the load that more nodes serve to be worth their price.
	// 8 missing_metric Holding: the load is missing.
}
