package torch

import "github.com/sugarme/gotch/libtch"

// Softmax sets t to e^x over its sum along a dimension. Both must be contiguous.
func (t Tensor) Softmax(x Tensor, dimension int) {
	libtch.Atg_SoftmaxOut(t.arena.result, t.handle, x.handle, int64(dimension), 0)
	t.arena.drop()
}

// Clamp moves each element of t into a range.
func (t Tensor) Clamp(low, high float64) {
	least, most := libtch.AtsFloat(low), libtch.AtsFloat(high)
	defer libtch.AtsFree(least)
	defer libtch.AtsFree(most)
	libtch.AtgClamp_(t.arena.result, t.handle, least, most)
	t.arena.drop()
}
