package plan

import (
	"github.com/tideline/tideline/runtime/internal/autoscale/quantile"
)

const points = quantile.Count + 2

// beyond is the chance that the load passes each point of a risk: its band, and then two more for the far tail.
var beyond = func() (chances [points]float64) {
	for i, odds := range quantile.Odds {
		chances[i] = 1 - odds
	}
	chances[points-2] = 0.0002
	return chances
}()

// risk is the distribution of the load on one step. The chance of passing a load is linear between its points.
type risk struct {
	loads [points]float64
	over  [points]float64 // the expected load beyond each
	slope [points]float64 // of the chance, up to each
}

// complete works out the rest, once the band's loads are in place.
func (r *risk) complete() {
	// The tail goes on as it went between the last two quantiles.
	top := quantile.Count - 1
	stride := r.loads[top] - r.loads[top-1]
	r.loads[top+1] = r.loads[top] + stride
	r.loads[top+2] = r.loads[top+1] + stride
	r.over[points-1] = 0
	for i := points - 2; i >= 0; i-- {
		width := r.loads[i+1] - r.loads[i]
		r.over[i] = r.over[i+1] + float64(width*(beyond[i]+beyond[i+1])/2)
		r.slope[i+1] = (beyond[i] - beyond[i+1]) / width // it is never read where the width is 0
	}
}

// top is the highest load that can come.
func (r *risk) top() float64 { return r.loads[points-1] }

// excess returns the expected part of the load that lies beyond some load under the top. It looks for the first point
// above that load from a given one on, and returns it too, so that a rising series of loads takes one sweep.
func (r *risk) excess(load float64, from int) (excess float64, next int) {
	next = from
	for r.loads[next] <= load {
		next++
	}
	gap := r.loads[next] - load
	if next == 0 {
		return r.over[0] + gap, 0
	}
	return r.over[next] + float64(gap*(beyond[next]+float64(gap*r.slope[next]/2))), next
}
