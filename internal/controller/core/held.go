package core

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// HeldSize is an operator's wish for a size, whatever the policy says. The zero value asks for nothing.
type HeldSize struct {
	Nodes int       `json:"nodes"`
	Until time.Time `json:"until"`
	// Unreadable says what is wrong with the wish. Nothing is resized meanwhile.
	Unreadable string `json:"unreadable,omitempty"`
}

var heldText = regexp.MustCompile(`(?i)^\s*([1-9]\d{0,5})\s+until\s+(\S+)\s*$`)

// ParseHeldSize reads text such as "12 until 2026-03-02T09:00Z". A time without a zone would be a guess.
func ParseHeldSize(text string) HeldSize {
	if parts := heldText.FindStringSubmatch(text); parts != nil {
		nodes, _ := strconv.Atoi(parts[1]) // it is digits
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
			if until, err := time.Parse(layout, parts[2]); err == nil {
				return HeldSize{Nodes: nodes, Until: until}
			}
		}
	}
	const example = "12 until 2026-03-02T09:00Z"
	return HeldSize{Unreadable: fmt.Sprintf("the hold is %.60q, not a size and a time such as %q", text, example)}
}

// HeldAt returns the wish that is in force at a time. The target's goes before the file's.
func HeldAt(now time.Time, target *Reading, file HeldSize) HeldSize {
	wishes := []HeldSize{file}
	if target != nil {
		wishes = []HeldSize{target.Held, file}
	}
	for _, wish := range wishes {
		if wish.Unreadable != "" || now.Before(wish.Until) {
			return wish
		}
	}
	return HeldSize{}
}

func (s *situation) held() HeldSize { return HeldAt(s.in.Now, s.in.Target, s.in.Held) }
