package cluster

import (
	"testing"
	"time"

	"github.com/tideline/tideline/internal/testkit"
)

func TestResizesOfVersion1GiveBackTheirTiming(t *testing.T) {
	// In the file a node joins in 60 s and leaves in 30 s, besides its share of 1,200 s of streaming.
	resizes := testkit.Must(ReadResizes("testdata/recordings.parquet"))
	want := Timing{
		Boot: time.Minute, Drain: 30 * time.Second, Streaming: 20 * time.Minute, Drag: 0.07,
		Settle: 50 * time.Second, SettleDrag: 0.16,
	}
	if got, whole := resizes.Fit(); got != want || !whole {
		t.Errorf("got %+v", got)
	}
	resizes.Serial = false
	if got, _ := resizes.Fit(); got.Streaming != 0 || got.Boot != 556*time.Second {
		t.Errorf("in parallel: %+v", got)
	}
	resizes.Measured = resizes.Measured[:2]
	if got, whole := resizes.Fit(); whole {
		t.Errorf("without a shrink: %+v", got)
	}
}
