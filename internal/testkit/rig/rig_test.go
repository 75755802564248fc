package rig

import (
	"errors"
	"testing"
)

func TestADemoEndsWithTheFirstCauseOfItsFailure(t *testing.T) {
	own, node := errors.New("the demo's own"), errors.New("a node ended")
	for name, c := range map[string]struct {
		demo func(*Rig) error
		want error
	}{
		"success":       {func(*Rig) error { return nil }, nil},
		"its own error": {func(*Rig) error { return own }, own},
		"its own error, after it closed the rig": {func(r *Rig) error {
			r.Close()
			return own
		}, own},
		"the rig's failure, which led to its own": {func(r *Rig) error {
			r.Fail(node)
			return own
		}, node},
	} {
		if got := Demo(t.TempDir(), c.demo); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
