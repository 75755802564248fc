package core

import (
	"encoding/json"
	"fmt"
	"time"
)

var memoryMark = Mark{"tideline-controller-state", 1}

// Memory is what must outlast the process, so that no resize is forgotten, doubled or taken for someone else's.
type Memory struct {
	Seen   bool      `json:"seen"`
	Nodes  int       `json:"nodes"` // wanted, when last seen
	Resize Resize    `json:"resize,omitzero"`
	Ended  time.Time `json:"ended,omitzero"` // when the last resize was seen to be done
	// BusyRow is the last row that gave an order, or had one kept back by a resize. The cooldown counts from it.
	BusyRow      time.Time `json:"busy_row,omitzero"`
	ByHand       time.Time `json:"by_hand,omitzero"`
	ShrunkByHand bool      `json:"shrunk_by_hand,omitempty"`
	// Withdrawn is when a shrink that the target refused was last taken back, and WithdrawnTo the size that stayed.
	Withdrawn   time.Time `json:"withdrawn,omitzero"`
	WithdrawnTo int       `json:"withdrawn_to,omitempty"`
	// Broken is when the promised service level was last found to be broken, and BrokenHow says in what.
	Broken    time.Time `json:"broken,omitzero"`
	BrokenHow string    `json:"broken_how,omitempty"`
}

// Resize is the one that is in hand.
type Resize struct {
	Stage stage     `json:"stage"`
	Key   string    `json:"key,omitempty"` // none if someone else began it
	From  int       `json:"from"`
	To    int       `json:"to"`
	Began time.Time `json:"began"`

	Attempts int       `json:"attempts,omitempty"`
	Tried    time.Time `json:"tried,omitzero"` // when the last attempt began or, if it failed, ended
	// Doubt is the time until which an attempt that got no answer may still take effect.
	Doubt time.Time `json:"doubt,omitzero"`

	// Lacking and Surplus are the unready and the surge nodes from before it began, for which it does not wait.
	Lacking int `json:"lacking,omitempty"`
	Surplus int `json:"surplus,omitempty"`
	// Awaited is the size of the oldest growth that this resize overlaps, and has taken over.
	Awaited int `json:"awaited,omitempty"`
	// Stirred says that the target was seen to be at work on it.
	Stirred bool `json:"stirred,omitempty"`
}

// heading returns the size or, during a resize, the one that it is going to.
func (m Memory) heading() int {
	if m.Resize.underWay() {
		return m.Resize.To
	}
	return m.Nodes
}

// Ordered returns the size that a scaler outside should set now, and whether that is a change.
// It is the wanted size unless an order from that very size is still within its time limit.
func (m Memory) Ordered(now time.Time, wanted int, timeLimit time.Duration) (nodes int, changing bool) {
	r := m.Resize
	if r.Stage == sending && r.From == wanted && now.Before(r.Tried.Add(timeLimit)) {
		return r.To, true
	}
	return wanted, false
}

// Memory returns what the caller must save.
func (c *Core) Memory() Memory { return c.memory }

// Remember replaces the memory with that of an earlier process, or of the replica that leads.
func (c *Core) Remember(m Memory) {
	c.sending = c.sending && m.Resize.Key == c.memory.Resize.Key
	c.memory, c.resizedFrom = m, m.Resize.From
}

type savedMemory struct {
	Mark
	Target string `json:"target"`
	Memory
}

// Encode returns the stored form of a memory that is about a target.
func (m Memory) Encode(target string) []byte {
	data, _ := json.Marshal(savedMemory{memoryMark, target, m}) // only a year past 9999 could fail
	return data
}

// DecodeMemory returns a blank memory if the stored one is about another target.
func DecodeMemory(data []byte, target string) (Memory, error) {
	var saved savedMemory
	if err := json.Unmarshal(data, &saved); err != nil {
		return Memory{}, fmt.Errorf("it is damaged: %w", err)
	}
	err := saved.Check(memoryMark)
	if err != nil || saved.Target != target {
		return Memory{}, err
	}
	if transitions[saved.Resize.Stage] == nil {
		return Memory{}, fmt.Errorf("it is damaged: a resize has no stage %q", saved.Resize.Stage)
	}
	return saved.Memory, nil
}
