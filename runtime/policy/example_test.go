package policy_test

import (
	"fmt"
	"log"

	"github.com/tideline/tideline/runtime/policy"
)

func ExampleNetwork_Forward() {
	// One layer that adds its first input to twice its second.
	network, err := policy.NewNetwork([]float32{0, 0}, []float32{1, 1}, []policy.Layer{{Weights: []float32{1, 2}, Bias: []float32{0}}})
	if err != nil {
		log.Fatal(err)
	}
	scores := make([]float32, 2)
	if err := network.Forward(network.NewWorkspace(), []float32{1, 1, 3, 4}, scores); err != nil {
		log.Fatal(err)
	}
	fmt.Println(scores)
	// Output: [3 11]
}
