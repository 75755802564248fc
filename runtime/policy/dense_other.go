//go:build !amd64 || purego

package policy

func dense(out, in, weights, bias []float32, relu bool) {
	densePortable(out, in, weights, bias, relu)
}
