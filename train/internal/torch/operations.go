package torch

import "github.com/sugarme/gotch/libtch"

// Every operation here writes into its receiver and leaves no handle behind.

// Copy sets t to source.
func (t Tensor) Copy(source Tensor) {
	libtch.AtCopy_(t.handle, source.handle)
	check()
}

// Fill sets every element of t to value.
func (t Tensor) Fill(value float64) {
	scalar := libtch.AtsFloat(value)
	defer libtch.AtsFree(scalar)
	libtch.AtgFill_(t.arena.result, t.handle, scalar)
	t.arena.drop()
}

// Add sets t to x + y.
func (t Tensor) Add(x, y Tensor) {
	libtch.AtgAddOut(t.arena.result, t.handle, x.handle, y.handle)
	t.arena.drop()
}

// Sub sets t to x − y.
func (t Tensor) Sub(x, y Tensor) {
	libtch.AtgSubOut(t.arena.result, t.handle, x.handle, y.handle)
	t.arena.drop()
}

// Mul sets t to x × y, element by element.
func (t Tensor) Mul(x, y Tensor) {
	libtch.AtgMulOut(t.arena.result, t.handle, x.handle, y.handle)
	t.arena.drop()
}

// Remainder sets t to x mod y.
func (t Tensor) Remainder(x, y Tensor) {
	libtch.AtgRemainderTensorOut(t.arena.result, t.handle, x.handle, y.handle)
	t.arena.drop()
}

// InverseSqrt sets t to 1/√x.
func (t Tensor) InverseSqrt(x Tensor) {
	libtch.AtgRsqrtOut(t.arena.result, t.handle, x.handle)
	t.arena.drop()
}

// AddProduct sets t to base + x × y.
func (t Tensor) AddProduct(base, x, y Tensor) {
	libtch.AtgAddcmulOut(t.arena.result, t.handle, base.handle, x.handle, y.handle)
	t.arena.drop()
}

// Approach moves t a share of the way to goal.
func (t Tensor) Approach(goal Tensor, share float64) {
	scalar := libtch.AtsFloat(share)
	defer libtch.AtsFree(scalar)
	libtch.AtgLerp_(t.arena.result, t.handle, goal.handle, scalar)
	t.arena.drop()
}

// Rectify sets t's negative elements to 0.
func (t Tensor) Rectify() {
	libtch.AtgRelu_(t.arena.result, t.handle)
	t.arena.drop()
}

// KeepWherePositive sets t to 0 where x is not positive: a ReLU's backward pass.
func (t Tensor) KeepWherePositive(x Tensor) {
	zero := libtch.AtsFloat(0)
	defer libtch.AtsFree(zero)
	libtch.AtgThresholdBackwardGradInput(t.arena.result, t.handle, t.handle, x.handle, zero)
	t.arena.drop()
}

// MatMul sets t to the batched matrix product of x and y.
func (t Tensor) MatMul(x, y Tensor) {
	libtch.AtgBmmOut(t.arena.result, t.handle, x.handle, y.handle)
	t.arena.drop()
}

// Affine sets t to bias plus the batched matrix product of weights and x.
func (t Tensor) Affine(weights, x, bias Tensor) {
	libtch.AtgBaddbmmOut(t.arena.result, t.handle, bias.handle, weights.handle, x.handle)
	t.arena.drop()
}

// Sum sets t to the sums of x along a dimension, which t keeps with size 1.
func (t Tensor) Sum(x Tensor, dimension int) {
	libtch.AtgSumIntlistOut(t.arena.result, t.handle, x.handle, []int64{int64(dimension)}, 1, 1, float32Type)
	t.arena.drop()
}

// Max sets t to the greatest of x along a dimension, and where to its positions.
func (t Tensor) Max(where, x Tensor, dimension int) {
	// This call alone returns two handles.
	results := new([2]libtch.Ctensor)
	libtch.AtgMaxDimMax(&results[0], t.handle, where.handle, x.handle, int64(dimension), 1)
	check()
	libtch.AtFree(results[0])
	libtch.AtFree(results[1])
}

// SelectRows sets t to the given rows of table.
func (t Tensor) SelectRows(table, rows Tensor) {
	libtch.AtgIndexSelectOut(t.arena.result, t.handle, table.handle, 0, rows.handle)
	t.arena.drop()
}

// Gather sets t to the entries of x at index along a dimension.
func (t Tensor) Gather(x Tensor, dimension int, index Tensor) {
	libtch.AtgGatherOut(t.arena.result, t.handle, x.handle, int64(dimension), index.handle, 0)
	t.arena.drop()
}

// ScatterAdd adds values to the entries of t at index along a dimension.
func (t Tensor) ScatterAdd(dimension int, index, values Tensor) {
	libtch.AtgScatterAdd_(t.arena.result, t.handle, int64(dimension), index.handle, values.handle)
	t.arena.drop()
}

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

// Sign sets t to 1 where x is positive, to −1 where it is negative, and otherwise to 0.
func (t Tensor) Sign(x Tensor) {
	libtch.AtgSignOut(t.arena.result, t.handle, x.handle)
	t.arena.drop()
}
