package report

import "fmt"

// Band is a forecast of each scored row, as it was made a lead before. It is NaN where there was none.
type Band struct{ Low, Median, High []float64 }

// forecast is empty for a policy that does not plan.
func (s Scaling) forecast() []Section {
	coverage := s.Card.Forecast
	if coverage == nil {
		return nil
	}
	odds := func(share float64) string { return fmt.Sprintf("%g%% quantile", 100*share) }
	chart := Chart{Title: "Load and its forecast, per second", Time: true, X: s.times(), Series: []Series{
		{Name: "load", Colour: Grey, Style: Area, Values: s.broken(s.loads())},
		{Name: odds(coverage.LowOdds), Colour: Green, Values: s.broken(s.Band.Low)},
		{Name: "median", Colour: Blue, Values: s.broken(s.Band.Median)},
		{Name: odds(coverage.HighOdds), Colour: Orange, Values: s.broken(s.Band.High)},
	}}
	note := "The policy sizes for the upper part of this band, as far up as its prices ask."
	if s.World.Spec.Served {
		note += " It sees only throughput, so the load can leave the band while the cluster is saturated."
	}
	return []Section{
		{"How sure the forecast was", []Block{Text(coverage.Describe(s.Card.Test.Step)), chart, Note(note)}},
	}
}
