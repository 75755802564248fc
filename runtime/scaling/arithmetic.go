package scaling

import "math"

// The standard library's logarithm and exponential differ between processors in their last
// bits, and some compilers fuse x*y + z. So that a mixed fleet decides alike, this package
// has its own, and converts every product explicitly before adding it, which forbids fusing.

// log returns ln x for a finite x ≥ 1, within 1e-7.
func log(x float64) float64 {
	const fractionBits, half = 1<<52 - 1, 1022
	bits := math.Float64bits(x * math.Sqrt2)
	fraction, exponent := math.Float64frombits(bits&fractionBits|half<<52), int(bits>>52)-half
	mantissa := float64(fraction * math.Sqrt2)
	z := (mantissa - 1) / (mantissa + 1)
	square := z * z
	series := 1 + float64(square*(1.0/3+float64(square*(1.0/5+square/7))))
	return float64(float64(exponent-1)*math.Ln2) + float64(2*z*series)
}

// exp returns e^x for x from 0 to 700, within a relative 1e-6.
func exp(x float64) float64 {
	twos := int64(float64(x*math.Log2E) + 0.5)
	rest := x - float64(float64(twos)*math.Ln2)
	series := 1.0/6 + float64(rest*(1.0/24+float64(rest*(1.0/120+float64(rest*(1.0/720))))))
	series = 1 + float64(rest*(1+float64(rest*(1.0/2+float64(rest*series)))))
	return series * math.Float64frombits(uint64(twos+1023)<<52)
}

// soften keeps small numbers as they are, and takes the root of large ones.
func soften(x float64) float64 {
	return x / math.Sqrt(1+math.Abs(x))
}
