package quantile

import "math"

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// higher is max without its care for NaN, which takes most of that function's time.
func higher(a, b float32) float32 {
	if b > a {
		return b
	}
	return a
}

func root(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// soften keeps small numbers as they are, and takes the root of large ones.
// The network's inputs and outputs are softened, so that a spike of 400 times the usual movement is only a 20.
func soften(x float32) float32 { return x / root(1+abs(x)) }

// harden undoes soften.
func harden(y float32) float32 { return float32(y*(abs(y)+root(float32(y*y)+4))) / 2 }

// ranking keeps the highest of some values that are not negative, descending.
type ranking [21]float32

func (r *ranking) add(value float32) {
	place := len(r) - 1
	if value <= r[place] {
		return
	}
	for ; place > 0 && r[place-1] < value; place-- {
		r[place] = r[place-1]
	}
	r[place] = value
}
