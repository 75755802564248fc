package history

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tideline/tideline/runtime/internal/autoscale/spec"
)

func TestOverlappingNodesServeOnceTheyHaveBooted(t *testing.T) {
	h := New(&spec.Spec{Step: time.Minute, Resize: spec.Resize{BootSteps: 2, Overlap: true}})
	var serving []int16
	for row, nodes := range []int{4, 9, 7, 8, 8, 3} {
		o := Observation{Time: time.Unix(int64(60*row), 0), Nodes: nodes, Resizing: true}
		serving = append(serving, h.Add(&o, nil).Serving)
	}
	if want := []int16{4, 4, 4, 7, 7, 3}; !slices.Equal(serving, want) {
		t.Errorf("%v nodes served, want %v", serving, want)
	}
	// The cluster's own word goes before the model's.
	if step := h.Add(&Observation{Time: time.Unix(360, 0), Nodes: 3, Ready: 2}, nil); step.Serving != 2 {
		t.Errorf("%d nodes served", step.Serving)
	}
}

func TestOnlyObservedStepsAreSaved(t *testing.T) {
	h := New(&spec.Spec{Step: time.Minute, MaxGapSteps: 5})
	for _, second := range []int64{60, 119, 241, 240} {
		h.Add(&Observation{Time: time.Unix(second, 0), Load: float64(second)}, nil)
	}
	var loads []float64
	for _, o := range h.Observations() {
		loads = append(loads, o.Load)
	}
	if !slices.Equal(loads, []float64{60, 119, 240}) || h.Back(1).Load != 119 {
		t.Errorf("it keeps %v, and the gap has %v", loads, h.Back(1).Load)
	}
}

func TestSurplusReadyNodesDoNotMakeTheRestLookIdle(t *testing.T) {
	h := New(&spec.Spec{Step: time.Minute, Resize: spec.Resize{Overlap: true}})
	step := h.Add(&Observation{Time: time.Unix(60, 0), Nodes: 400, Ready: 500, Utilisation: 0.5}, nil)
	if step.Serving != 400 || step.Utilisation != 0.625 {
		t.Errorf("%d nodes served at %v", step.Serving, step.Utilisation)
	}
}

func TestBootingNodesAreSavedAsAResize(t *testing.T) {
	overlapping := New(&spec.Spec{Step: time.Minute, Resize: spec.Resize{Overlap: true}})
	overlapping.Add(&Observation{Time: time.Unix(60, 0), Nodes: 600, Ready: 450}, nil)
	saved := overlapping.Observations()[0]
	oneAtATime := New(&spec.Spec{Step: time.Minute})
	if saved.Ready != 450 || !oneAtATime.Add(&saved, nil).Unsettled {
		t.Errorf("it is saved as %+v", saved)
	}
}

func TestWindowsOverLevelsStopAtALongGap(t *testing.T) {
	h := New(&spec.Spec{Step: time.Minute, MaxGapSteps: 1, Forecast: &spec.Forecast{Lead: 1, Floor: 1}})
	// Minutes 2 and 3 are a long gap, and minute 6 repeats minute 5. The levels since the gap are 1, 4, 4 and 2.
	for _, o := range []struct{ minute, level int64 }{{1, 9}, {4, 1}, {5, 4}, {7, 2}} {
		h.Add(&Observation{Time: time.Unix(60*o.minute, 0), Load: math.Expm1(float64(o.level))}, nil)
	}
	for name, c := range map[string]struct{ got, want float64 }{
		"a step ago":        {h.LevelBefore(1), 4 - 2},
		"ten steps ago":     {h.LevelBefore(10), 1 - 2},
		"the mean of two":   {h.MeanLevel(2), 3 - 2},
		"the mean of eight": {h.MeanLevel(8), 2.75 - 2},
		"the movement":      {h.Movement(8), (3 + 0 + 2) / 3.0},
	} {
		if math.Abs(c.got-c.want) > 1e-4 {
			t.Errorf("%s is %v, want %v", name, c.got, c.want)
		}
	}
}

func TestARewindOverALongGapFindsTheLoadsBeforeIt(t *testing.T) {
	s := &spec.Spec{Step: time.Minute, Forecast: &spec.Forecast{Lead: 1, Floor: 1, Days: 7}}
	add := func(h *History, row int) {
		h.Add(&Observation{Time: time.Unix(int64(60*row), 0), Load: float64(row % 97), Nodes: 4}, nil)
	}
	rewound, plain := New(s), New(s)
	for row := range 3000 {
		add(&rewound, row)
		add(&plain, row)
	}
	add(&rewound, 3000+2*fewestWhole)
	rewound.Rewind(2999 + 2*fewestWhole)
	add(&rewound, 3000)
	add(&plain, 3000)
	got, want := rewound.Season(0, 5), plain.Season(0, 5)
	if rewound.MeanLevel(256) != plain.MeanLevel(256) || got.Seen != 2 || got.Change(3) != want.Change(3) {
		t.Errorf("the mean is %v, not %v, with %d days seen", rewound.MeanLevel(256), plain.MeanLevel(256), got.Seen)
	}
	if kept := plain.Observations(); len(kept) != 3001 || kept[5].Load != 5 || kept[2000].Nodes != 4 {
		t.Errorf("it keeps %d observations, such as %+v", len(kept), kept[5])
	}
}
