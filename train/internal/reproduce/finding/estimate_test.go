package finding

import "testing"

func TestMeanAndVerdicts(t *testing.T) {
	itself := func(value float64) float64 { return value }
	three, one := Mean([]float64{9, 10, 11}, itself), Mean([]float64{10}, itself)
	// Student's t for two degrees of freedom is 4.303, over the root of 3.
	if got := three.Text(2) + ", " + one.Text(0) + ", " + Mean(nil, itself).Text(0); got != "10.00 ± 2.48, 10, –" {
		t.Error(got)
	}
	got := [...]Verdict{three.Above(7), three.Above(9), three.Above(13), three.Below(7), three.Below(13), one.Above(0)}
	if want := [...]Verdict{Holds, NotShown, Fails, Fails, Holds, NotShown}; got != want {
		t.Errorf("verdicts %v, want %v", got, want)
	}
}
