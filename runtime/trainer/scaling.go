// Package trainer is the way in to the runtime's engines for Tideline's own programs, which are in another module.
// They train, simulate and control with the very code that decides in production.
//
// Nothing here is promised to anyone else: use package scaling or placement.
package trainer

import (
	"slices"

	"github.com/tideline/tideline/runtime/internal/autoscale"
	"github.com/tideline/tideline/runtime/internal/autoscale/choice"
	"github.com/tideline/tideline/runtime/internal/autoscale/forecast"
	"github.com/tideline/tideline/runtime/internal/autoscale/quantile"
	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
	"github.com/tideline/tideline/runtime/internal/network"
	"github.com/tideline/tideline/runtime/policy"
)

// Network and its parts.
type (
	Network   = network.Network
	Layer     = network.Layer
	Workspace = network.Workspace
)

// Policy and the other types of the scaling engine. Each is described where it is defined.
type (
	Policy      = autoscale.Policy
	Scaler      = autoscale.Scaler
	Observation = autoscale.Observation
	Decision    = autoscale.Decision
	State       = autoscale.State
	Example     = forecast.Example

	Band     = quantile.Band
	Bands    = quantile.Bands
	Examiner = quantile.Examiner
	Series   = quantile.Series
	Stretch  = quantile.Stretch

	Spec     = spec.Spec
	Capacity = spec.Capacity
	Cluster  = spec.Cluster
	Curve    = spec.Curve
	Event    = spec.Event
	Planner  = spec.Planner
	Forecast = spec.Forecast
	Logs     = spec.Logs
	Metric   = spec.Metric
	Offset   = spec.Offset
	Outcome  = spec.Outcome
	Prices   = spec.Prices
	Range    = spec.Range
	Region   = spec.Region
	Resize   = spec.Resize
	Response = spec.Response
	Rule     = spec.Rule
	Size     = spec.Size
)

// The scaling engine's constants.
const (
	ScalingTask    = autoscale.Task
	MostNodes      = spec.MostNodes
	Horizons       = spec.Horizons
	ForecastModels = spec.Depths * spec.Horizons
	ForecastTerms  = spec.Terms

	ForecasterInputs = quantile.Inputs
	Quantiles        = quantile.Count
	// Places in a Band.
	Lowest  = quantile.Lowest
	Median  = quantile.Median
	Ninety  = quantile.Ninety
	Ninety9 = quantile.Ninety9
)

// Odds returns the chance that the load stays under each place of a Band.
func Odds() [Quantiles]float64 { return quantile.Odds }

// Shifts returns a planning policy's choices where any size can be ordered, besides holding.
func Shifts() []float64 { return slices.Clone(spec.Shifts[:]) }

// NewSeries returns an empty past for the forecaster, under a spec with a planner.
func NewSeries(s *Spec) *Series { return quantile.NewSeries(s) }

// Stretches returns those of a spec's planner.
func Stretches(s *Spec) []Stretch { return quantile.Stretches(s) }

// Spread is how far a forecast's 95% quantile lies above its median, as a share.
func Spread(s *Spec, bands *Bands) float64 { return choice.Spread(s, bands) }

// ValidateCalendar names the first event that makes no sense.
func ValidateCalendar(events []Event) error { return spec.ValidateCalendar(events) }

// NewForecaster checks and copies a forecaster's layers.
func NewForecaster(layers []Layer) (*Network, error) { return network.Unscaled(layers) }

// NewPlanningPolicy assembles a scaling policy whose spec has a planner. It need not have a network.
func NewPlanningPolicy(s Spec, forecaster *Network, features []string, net *Network) (*Policy, error) {
	return autoscale.New(s, features, net, forecaster)
}

// NewNetwork checks and copies a network's values.
func NewNetwork(offset, scale []float32, layers []Layer) (*Network, error) {
	return network.New(offset, scale, layers)
}

// NewPolicy assembles a scaling policy. Without a network the spec's rule decides.
func NewPolicy(s Spec, features []string, net *Network) (*Policy, error) {
	return autoscale.New(s, features, net, nil)
}

// OpenPolicy checks a scaling policy's file, and replays its samples.
func OpenPolicy(file *policy.File) (*Policy, error) { return autoscale.FromFile(file) }

// Steady returns the size of some nodes at rest.
func Steady(nodes int) Size { return spec.Steady(nodes) }

// Between returns the size of a cluster on its way from one number of nodes to another, by one resize.
func Between(from, to int) Size { return spec.Between(from, to) }

// CapacityFactor returns what capacity is multiplied by, given a value for each of metrics.
func CapacityFactor(metrics []Metric, values []float64) float64 {
	return spec.CapacityFactor(metrics, values)
}
