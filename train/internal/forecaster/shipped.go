package forecaster

import (
	_ "embed"
	"encoding/json"
	"sync"

	"github.com/tideline/tideline/export"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/trainer"
)

// FileName is that of the weights, as `tideline pretrain` writes them. README.md beside it gives their credit.
const FileName = "forecaster.safetensors"

//go:embed forecaster.safetensors
var shipped []byte

// Shipped returns the pretrained forecaster that is built into the trainer.
var Shipped = sync.OnceValue(func() *trainer.Network {
	file, err := policy.Parse(shipped)
	if err != nil {
		panic(err) // a test loads it
	}
	return file.Forecaster
})

// Encode returns a forecaster alone, in the layout of a policy file.
func Encode(network *trainer.Network, provenance policy.Provenance) ([]byte, error) {
	return export.Encode(&policy.File{
		Version: trainer.NewestPolicyVersion, Task: "forecast", Forecaster: network,
		Spec: json.RawMessage("{}"), Samples: json.RawMessage("[]"), Provenance: provenance,
	})
}
