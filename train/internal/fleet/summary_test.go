package fleet

import (
	"testing"

	"github.com/tideline/tideline/internal/report"
)

func TestAFleetWithoutSavingsPointsToItsReports(t *testing.T) {
	got := Summary([]report.Service{
		{Name: "cart", Report: "services/cart/report.html"},
		{Name: "search", Failure: "too few rows"},
	})
	const want = `service  result   report
cart     trained  services/cart/report.html
search   failed   -

search: too few rows

1 of 2 services got a policy.
`
	if got != want {
		t.Errorf("got:\n%s", got)
	}
}
