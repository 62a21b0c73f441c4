package habit

import (
	"slices"
	"time"

	"lagwatch/engine/series"
)

// Stored is the part of a habit that outlasts a restart. It is stored as JSON, so no tag in it may change.
type Stored struct {
	Interval time.Duration `json:"interval_ns,omitempty"`
	Left     time.Duration `json:"left_ns,omitempty"`
	Waits    int           `json:"waits,omitempty"`
	Settled  bool          `json:"settled,omitempty"`
	Floor    *floor        `json:"floor,omitempty"`
	Batch    *batch        `json:"batch,omitempty"`
	Schedule *schedule     `json:"schedule,omitempty"`
}

// IsUnsaved reports whether the habit has changed enough since Save to be worth storing again.
func (h *Habit) IsUnsaved() bool {
	if h.unsaved || !h.waits.learned() {
		return h.unsaved
	}
	return h.saved == 0 || (h.waits.usual-h.saved).Abs() > max(5*time.Second, min(h.saved/4, longWait))
}

// Save gives what is to be stored. That shares memory with the habit, so it must be encoded at once.
func (h *Habit) Save() Stored {
	stored := Stored{Settled: h.floor.isSettled(), Schedule: h.schedule}
	if h.waits.learned() {
		h.saved = max(h.waits.usual, time.Nanosecond) // 0 would mean that none is stored
		stored.Interval = h.saved
		stored.Left = h.waits.left
		stored.Waits = h.waits.count
	}
	if h.floor.Cycles > 0 {
		stored.Floor = &h.floor
	}
	if h.batch.Records > 0 || h.batch.OneShort {
		stored.Batch = &h.batch
	}
	h.unsaved = false
	return stored
}

// Restore takes back a stored habit. Its interval counts as two waits that have just ended,
// so it lasts for an hour or two periods unless the group shows it again.
func (h *Habit) Restore(stored Stored, now series.Timestamp) {
	if stored.Interval > 0 {
		h.waits.adopt(wait{to: now, age: stored.Interval, left: stored.Left})
		h.waits.count = max(h.waits.count, stored.Waits)
		h.saved = h.waits.usual
	}
	if stored.Floor != nil {
		h.floor = *stored.Floor
	}
	if stored.Settled {
		h.floor.settledAt = now
	}
	if stored.Batch != nil {
		h.batch = *stored.Batch
		h.batch.trial = trial{records: h.batch.Records, flush: h.batch.Flush}
	}
	if stored.Schedule != nil && len(stored.Schedule.Runs) > 0 {
		s := *stored.Schedule
		s.Runs = slices.Clone(s.Runs)
		s.Breaks = slices.Clone(s.Breaks)
		s.plan = planOf(s.Runs)
		// The schedule's times are by our clock, and the offsets topic's are by the broker's.
		s.restoredUpTo = min(now, max(s.StartedAt, s.LeftAt).Add(5*time.Second))
		h.schedule = &s
	}
}
