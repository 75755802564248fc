package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"
)

// ResizesFile stands beside the recordings that it was measured with.
const ResizesFile = "resizes.json"

const resizesFormat, resizesVersion = "tideline-resizes", 1

// Resize is one that was measured. Its drags are shares of the capacity at rest, and negative where more was served.
type Resize struct {
	From    int     `json:"from"`
	To      int     `json:"to"`
	Seconds float64 `json:"seconds"` // from the order until the new nodes served, or the old ones were gone
	Drag    float64 `json:"drag"`
	// A growth then settles, until its cleanup is done and its throughput is that of a cluster at rest.
	SettleSeconds float64 `json:"settle_seconds,omitempty"`
	SettleDrag    float64 `json:"settle_drag,omitempty"`
}

// Resizes is the content of a ResizesFile.
type Resizes struct {
	Format        string   `json:"format"`
	FormatVersion int      `json:"format_version"`
	Serial        bool     `json:"serial"` // nodes moved one after another
	Measured      []Resize `json:"resizes"`
}

// NewResizes returns the file for some measurements.
func NewResizes(measured []Resize, serial bool) *Resizes {
	return &Resizes{resizesFormat, resizesVersion, serial, measured}
}

// ReadResizes returns those that were measured with a table of recordings, or nil if there are none.
func ReadResizes(recordings string) (*Resizes, error) {
	path := filepath.Join(filepath.Dir(recordings), ResizesFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	r := new(Resizes)
	if err == nil {
		err = json.Unmarshal(data, r)
	}
	if err == nil && (r.Format != resizesFormat || r.FormatVersion != resizesVersion) {
		err = fmt.Errorf("it is not %s of version %d", resizesFormat, resizesVersion)
	}
	for _, m := range r.Measured {
		if err == nil && (min(m.From, m.To) < 1 || m.From == m.To || min(m.Seconds, m.SettleSeconds) < 0) {
			err = errors.New("it has a resize that cannot be")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// Timing is a job's keys for its resizes.
type Timing struct {
	Boot, Drain, Streaming, Settle time.Duration
	Drag, SettleDrag               float64
}

// timed is one node's move: its seconds, and the share of the data that it held.
type timed struct{ seconds, share float64 }

// Fit returns the keys that come nearest to the measurements. It reports false without both a growth and a shrink.
func (r *Resizes) Fit() (Timing, bool) {
	var growths, shrinks []timed
	var moving, settling, lostMoving, lostSettling float64
	for _, m := range r.Measured {
		move := timed{seconds: m.Seconds}
		if r.Serial {
			move = timed{m.Seconds / math.Abs(float64(m.To-m.From)), 2 / float64(m.From+m.To+1)}
		}
		if m.To > m.From {
			growths = append(growths, move)
		} else {
			shrinks = append(shrinks, move)
		}
		moving += m.Seconds
		settling += m.SettleSeconds
		lostMoving += m.Drag * m.Seconds
		lostSettling += m.SettleDrag * m.SettleSeconds
	}
	if len(growths) == 0 || len(shrinks) == 0 {
		return Timing{}, false
	}
	streaming := fitStreaming(growths, shrinks)
	// A node that comes late costs far more than one that comes early, and the growth to the largest size, which
	// meets the peak, is often the slowest. So that sets the boot time.
	var boot float64
	for _, move := range growths {
		boot = max(boot, move.seconds-streaming*move.share)
	}
	shrink := meanOf(shrinks)
	t := Timing{
		Boot: wholeSeconds(boot), Drain: wholeSeconds(shrink.seconds - streaming*shrink.share),
		Streaming: wholeSeconds(streaming),
		Settle:    wholeSeconds(settling / float64(len(growths))), Drag: dragOf(lostMoving, moving),
	}
	if t.Settle > 0 {
		t.SettleDrag = dragOf(lostSettling, settling)
	}
	return t, true
}

// fitStreaming finds one slope for growths and shrinks, by least squares. It leaves neither a negative fixed part.
func fitStreaming(directions ...[]timed) float64 {
	var together, spread float64
	most := math.Inf(1)
	for _, moves := range directions {
		mean := meanOf(moves)
		most = min(most, mean.seconds/mean.share)
		for _, move := range moves {
			together += (move.share - mean.share) * (move.seconds - mean.seconds)
			spread += (move.share - mean.share) * (move.share - mean.share)
		}
	}
	if spread < 1e-12 {
		return 0
	}
	return min(max(together/spread, 0), most)
}

func meanOf(moves []timed) (mean timed) {
	for _, move := range moves {
		mean.seconds += move.seconds / float64(len(moves))
		mean.share += move.share / float64(len(moves))
	}
	return mean
}

func wholeSeconds(seconds float64) time.Duration {
	return time.Duration(math.Round(max(seconds, 0))) * time.Second
}

func dragOf(lost, seconds float64) float64 {
	const most = 0.99
	if seconds == 0 {
		return 0
	}
	return min(max(math.Round(100*lost/seconds)/100, 0), most)
}
