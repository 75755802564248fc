package job

import (
	"cmp"
	"errors"
	"time"

	"github.com/tideline/tideline/runtime/trainer"
)

// Prices are the reward's terms as a bill states them. With them a scorecard's cost is money.
type Prices struct {
	NodeHour        float64 `json:"node_hour"`
	MillionUnserved float64 `json:"million_unserved"`
	LatencyMSHour   float64 `json:"latency_ms_hour,omitempty"` // of each millisecond of latency, for an hour
	SlowHour        float64 `json:"slow_hour,omitempty"`       // of an hour past a limit of the objective
	Resize          float64 `json:"resize,omitempty"`
}

// perRow returns the prices of one row. A unit of load is a request a second, for the whole step.
func (p Prices) perRow(step Duration) Reward {
	length := time.Duration(step)
	return Reward{
		Throughput: p.MillionUnserved * length.Seconds() / 1e6, Nodes: p.NodeHour * length.Hours(),
		Latency: p.LatencyMSHour * length.Hours(), SlowRow: p.SlowHour * length.Hours(), Resize: p.Resize,
	}
}

// ForSpec returns a row's prices as a policy states them. A row is slow above slowMS, unless that is 0.
func (r Reward) ForSpec(slowMS float64) trainer.Prices {
	return trainer.Prices{
		Unserved: r.Throughput, Node: r.Nodes, Latency: r.Latency, SlowRow: r.SlowRow, SlowMS: slowMS, Resize: r.Resize,
	}
}

// RewardOf is the reverse of ForSpec.
func RewardOf(p trainer.Prices) Reward {
	return Reward{p.Unserved, p.Node, p.Latency, p.SlowRow, p.Resize}
}

// AsPrices returns a row's prices as a bill states them.
func (r Reward) AsPrices(step Duration) Prices {
	one := Prices{1, 1, 1, 1, 1}.perRow(step)
	return Prices{
		NodeHour: r.Nodes / one.Nodes, MillionUnserved: r.Throughput / one.Throughput,
		LatencyMSHour: r.Latency / one.Latency, SlowHour: r.SlowRow / one.SlowRow, Resize: r.Resize,
	}
}

// settlePrices is settleReward for a job that may leave the price of bad service to its objective.
// Without a node's price either, cost is counted in node-hours.
func (d *Document) settlePrices(j *Scaling) error {
	ofNodes := Prices{NodeHour: j.Prices.NodeHour, Resize: j.Prices.Resize}
	pricesNodesAlone := j.Prices == ofNodes && !d.Has("prices.million_unserved")
	j.Unpriced = pricesNodesAlone && j.Reward == Reward{} && !d.Has("reward.nodes")
	if !j.Unpriced {
		return d.settleReward(&j.Reward, j.Prices, j.Demand.Step)
	}
	if d.Has("prices.node_hour") && j.Prices.NodeHour <= 0 {
		return errors.New("prices.node_hour must be above 0")
	}
	ofNodes.NodeHour = cmp.Or(ofNodes.NodeHour, 1)
	j.Reward = ofNodes.perRow(j.Demand.Step)
	return nil
}

func (j *Scaling) checkPrices() error {
	r := j.Reward
	switch {
	case r.Resize < 0:
		return errors.New("the price of a resize cannot be negative")
	case r.Resize > 0 && j.Cluster.Resize == "overlap":
		return errors.New("the price of a resize is for one at a time; give cluster.resize: serial or parallel")
	case j.Unpriced:
		return nil
	case r.Throughput <= 0 || r.Nodes <= 0:
		return errors.New("reward.throughput and reward.nodes must be above 0")
	case min(r.Latency, r.SlowRow) < 0:
		return errors.New("reward.latency and reward.slow_row cannot be negative")
	case j.Prices.SlowHour > 0 && !j.Objective.LimitsRows():
		return errors.New("prices.slow_hour needs " + rowLimits)
	case r.SlowRow > 0 && !j.Objective.LimitsRows():
		return errors.New("reward.slow_row needs " + rowLimits)
	}
	return nil
}

// settleReward fills in reward from prices, where the job gives those.
func (d *Document) settleReward(reward *Reward, prices Prices, step Duration) error {
	hasPrices := prices != Prices{} || d.Has("prices.node_hour") || d.Has("prices.million_unserved")
	hasReward := *reward != Reward{} || d.Has("reward.nodes")
	switch {
	case hasPrices && hasReward:
		return errors.New("give prices or reward, not both")
	case hasReward:
		return d.require("reward.throughput", "reward.nodes")
	case !hasPrices:
		return errors.New("prices is missing; write prices: {node_hour: 0.5, million_unserved: 20} " +
			"with your own figures, or give reward")
	}
	if err := d.require("prices.node_hour", "prices.million_unserved"); err != nil {
		return err
	}
	switch {
	case prices.NodeHour <= 0 || prices.MillionUnserved <= 0:
		return errors.New("prices.node_hour and prices.million_unserved must be above 0")
	case min(prices.LatencyMSHour, prices.SlowHour) < 0:
		return errors.New("prices.latency_ms_hour and prices.slow_hour cannot be negative")
	}
	*reward = prices.perRow(step)
	return nil
}

func (d *Document) require(keys ...string) error {
	for _, key := range keys {
		if !d.Has(key) {
			return errors.New(key + " is missing")
		}
	}
	return nil
}
