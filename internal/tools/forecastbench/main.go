// Command forecastbench prints a policy's forecasts for bench/forecast.py: forecastbench POLICY TABLE.
// It gives, as JSON, the band of the lead at every row of the table, and the mean time of a whole forecast.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"
	"time"

	"github.com/tideline/tideline/dataset"
	"github.com/tideline/tideline/runtime/policy"
	"github.com/tideline/tideline/runtime/trainer"
)

type result struct {
	Lead    int                        `json:"lead"`
	Odds    [trainer.Quantiles]float64 `json:"odds"`
	Loads   []float64                  `json:"loads"`
	Bands   []trainer.Band             `json:"bands"`
	Seconds float64                    `json:"seconds"`
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(arguments []string) error {
	if len(arguments) != 2 {
		return errors.New("usage: forecastbench POLICY TABLE")
	}
	file, err := policy.Load(arguments[0])
	if err != nil {
		return err
	}
	loaded, err := trainer.OpenPolicy(file)
	if err != nil {
		return err
	}
	spec := loaded.Spec()
	if spec.Planner == nil {
		return errors.New("the policy has no forecaster")
	}
	table, _, err := dataset.Source{Path: arguments[1]}.Resample(spec.Step, dataset.Load)
	if err != nil {
		return err
	}
	r := result{Lead: spec.Lead(), Odds: trainer.Odds(), Loads: table.Columns[dataset.Load]}
	scaler, began := loaded.NewScaler(), time.Now()
	for row, at := range table.Times {
		if err := scaler.Observe(trainer.Observation{Time: at, Load: r.Loads[row]}); err != nil {
			return err
		}
		r.Bands = append(r.Bands, scaler.Bands()[spec.Planner.StretchAt(r.Lead)])
	}
	r.Seconds = time.Since(began).Seconds() / float64(len(r.Bands))
	return json.NewEncoder(os.Stdout).Encode(r)
}
