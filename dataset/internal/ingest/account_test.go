package ingest

import (
	"slices"
	"testing"
	"time"
)

func TestManyFilesHideNoOtherSentence(t *testing.T) {
	var account Account
	for file := range 1000 {
		account.Warn("file %d is short", file)
	}
	account.Warn("most operations failed")
	got := account.Report("1 row", time.Time{}, time.Time{}, "load").Warnings
	if want := []string{"most operations failed", "and 970 more such lines"}; !slices.Equal(got[maxAlike:], want) {
		t.Errorf("got %q", got)
	}
}
