package normal

import (
	"slices"
	"time"

	"lagwatch/engine/series"
)

// Stored is a habit as it is stored.
type Stored struct {
	Learned *Learned `json:"learned,omitempty"`
	Spell   *spell   `json:"spell,omitempty"`
	Format1
}

// IsUnsaved reports whether the habit has changed enough since Save to be worth storing again.
func (h *Habit) IsUnsaved() bool {
	if h.unsaved || !h.stills().isLearned() {
		return h.unsaved
	}
	return h.saved == 0 || (h.size()-h.saved).duration().Abs() > max(5*time.Second, h.saved.duration()/10)
}

// size changes whenever an allowance does, and is never 0.
func (h *Habit) size() seconds { return secondsOf(h.stills().usual() + h.ages().usual() + 1) }

// Save gives what is to be stored. That shares memory with the habit, so it must be encoded at once.
func (h *Habit) Save(hasAcceptances bool) Stored {
	if h.stills().isLearned() {
		h.saved = h.size()
	}
	h.unsaved = false
	stored := Stored{Learned: &h.Learned}
	if hasAcceptances && h.isInSpell() {
		stored.Spell = h.spell
	}
	return stored
}

// Restore takes back a stored habit.
func (h *Habit) Restore(stored Stored, now series.Timestamp) {
	if stored.Learned == nil {
		h.Learned = stored.migrate(now)
	} else {
		h.Learned = *stored.Learned
	}
	if stored.Spell != nil {
		h.spell = new(*stored.Spell)
	}
	h.Stills.Surprises = slices.Clone(h.Stills.Surprises)
	if h.Ages != nil {
		h.Ages = new(*h.Ages)
		h.Ages.Surprises = slices.Clone(h.Ages.Surprises)
	}

	b := &h.Batch
	b.trial = trial{records: b.Records}
	if b.Stills != nil {
		b.Stills = new(*b.Stills)
	} else if b.Records > 0 || b.OneShort || b.Proven {
		b.Stills = &estimate{}
	}
	if h.Absences != nil {
		s := *h.Absences
		s.Past = slices.Clone(s.Past)
		// Its times are by our clock, and the offsets topic's are by the broker's.
		s.restoredUpTo = min(now, max(s.StartedAt, s.LeftAt).Add(5*time.Second))
		h.Absences = &s
	}
	if h.stills().isLearned() {
		h.saved = h.size()
	}
}
