package normal

import (
	"time"

	"lagwatch/engine/series"
)

// A spell is a time for which a topic is behind by its habit alone, whatever has been accepted. Its exported fields are
// stored as JSON while its group has acceptances, so that a restart gives no wait a fresh start.
type spell struct {
	Since   series.Timestamp `json:"since"`
	Waits   Waits            `json:"waits"`
	Stood   seconds          `json:"stood,omitempty"`   // the longest that a partition has stood still, for any reason
	Harmful bool             `json:"harmful,omitempty"` // more than a wait has been wrong
	Rooms   int              `json:"rooms,omitempty"`   // how often it has been given room to end
	Until   series.Timestamp `json:"until,omitempty"`   // while it is accepted, the latest that this can last; else 0

	acceptedBy    string
	with, without time.Duration // the parts of the group's present standstill for which it had members, and had none
	savedAt       series.Timestamp

	// A spell that is over is kept until its group's alerts have resolved, for their incident's sake.
	isOver bool
	shown  Waits // what this spell and the earlier ones of its incident have shown while they were not accepted
}

// A Sight is what a judgement has found of the partitions of a topic that are behind.
type Sight struct {
	Now           series.Timestamp
	Behind        time.Duration
	Age           time.Duration // of the oldest record
	Stood         time.Duration // the longest that any of them has stood still
	GroupStood    time.Duration // since the group last moved forward on any partition
	IsBehind      bool          // by enough to keep an alert from clearing
	IsLate        bool
	IsHarmful     bool // records are lost, about to be, skipped or failing
	IsPaged       bool // the group has a firing alert of a built-in rule
	MemberLostAt  series.Timestamp
	IsDoubtful    bool // it may be behind without seeming so
	IsUnaccounted bool // the topic is not judged at all
}

// HasSpell reports whether [Habit.Follow] must be called even though the topic is not behind.
func (h *Habit) HasSpell() bool { return h.spell != nil }

// IsAccepted reports whether the topic is behind by its habit, but within what someone has said is normal.
func (h *Habit) IsAccepted() bool { return h.spell != nil && h.spell.Until != 0 }

// AcceptedBy names whoever said so.
func (h *Habit) AcceptedBy() string {
	if !h.IsAccepted() {
		return ""
	}
	return h.spell.acceptedBy
}

// Shown gives the waits of the topic's present or last trouble. They are zero if it has had none.
func (h *Habit) Shown() Waits {
	if h.spell == nil {
		return Waits{}
	}
	return h.spell.shown
}

func (h *Habit) isInSpell() bool { return h.spell != nil && !h.spell.isOver }

// Follow takes a sight of a topic that is behind or has a spell. It decides whether its group's acceptances cover that,
// and settles those that have given it room.
func (h *Habit) Follow(r Reader, topic string, accepted Acceptances, s Sight) {
	if h.spell != nil && !s.IsPaged {
		h.spell.shown = Waits{}
	}
	if mayGoOn := s.IsDoubtful && h.isInSpell(); s.IsUnaccounted || (!s.IsBehind && !mayGoOn) {
		h.endSpell(topic, accepted, s)
		return
	}
	if !h.isInSpell() {
		h.spell = &spell{Since: s.Now.Add(-s.Behind), shown: h.Shown()}
	}
	sp := h.spell
	h.measureSpell(r, s)

	wasAccepted := h.IsAccepted()
	sp.acceptedBy, sp.Until = accepted.cover(topic, sp, h.tolerated(r, s.Now), s.Now)
	if !h.IsAccepted() && (s.IsLate || sp.Waits.hasStop() || sp.Waits.Age > 0) {
		sp.shown = sp.shown.join(sp.Waits)
	}
	if len(accepted) > 0 && (wasAccepted != h.IsAccepted() || s.Now.Sub(sp.savedAt) >= time.Minute) {
		sp.savedAt = s.Now
		h.unsaved = true
	}
}

func (h *Habit) endSpell(topic string, accepted Acceptances, s Sight) {
	if h.isInSpell() && len(accepted) > 0 {
		accepted.settle(topic, h.spell, s)
		h.unsaved = true
	}
	if s.IsPaged && h.spell != nil {
		*h.spell = spell{isOver: true, shown: h.spell.shown}
	} else {
		h.spell = nil
	}
}

// usualWaits gives the waits that the habit allows, with something added.
func (h *Habit) usualWaits(r Reader, now series.Timestamp, added time.Duration) Waits {
	still, age := secondsOf(h.Period(r)+added), secondsOf(h.Allowances(r, now).age+added)
	return Waits{Still: still, Stuck: still, Away: still, Age: age}
}

// tolerated gives the waits from which the topic is late, if nobody has accepted their kind.
func (h *Habit) tolerated(r Reader, now series.Timestamp) Waits {
	return h.usualWaits(r, now, h.tolerance())
}

func (h *Habit) measureSpell(r Reader, s Sight) {
	sp, age := h.spell, s.Age-h.Declared().Delay
	// A restart forgets how old the records are, but they have waited for as long as the spell has lasted.
	stood := max(0, min(s.Stood, age-h.hold()), min(s.GroupStood, s.Now.Sub(sp.Since)))
	sp.Stood = max(sp.Stood, secondsOf(stood))
	sp.Harmful = sp.Harmful || s.IsHarmful

	// Nothing tells when a group that assigns its own partitions is there, so it always is.
	isThere := h.present || !r.HadMembers
	sp.splitStandstill(min(stood, s.GroupStood), s.Now.Sub(h.backSince()), isThere)

	// At half of the tolerance, a standstill or the age beside it has been counted by the time that the topic is late.
	usual := h.usualWaits(r, s.Now, h.tolerance()/2)
	beyond := func(wait time.Duration, usual seconds) seconds {
		if wait <= usual.duration() {
			return 0
		}
		return wholeSeconds(wait)
	}
	now := Waits{
		Still:  beyond(sp.with, usual.Still),
		Away:   beyond(sp.without, usual.Away),
		Age:    beyond(age-max(0, sp.Stood.duration()-h.Period(r)), usual.Age),
		Lasted: wholeSeconds(s.Now.Sub(sp.Since)),
	}
	stuck := min(stood, s.Now.Sub(h.arrivedAt))
	if awaitsItsTurn := sp.Waits.Away > 0 && stuck <= LongestTurn; isThere && s.GroupStood < stuck && !awaitsItsTurn {
		now.Stuck = beyond(stuck, usual.Stuck)
	}
	sp.Waits = sp.Waits.join(now)
}

// backSince gives when the members came back from an absence that was seen, or 0. Their arrival alone shows none,
// since after a restart it may be only when lagwatch first heard of them.
func (h *Habit) backSince() series.Timestamp {
	switch {
	case h.spell.Waits.Away > 0:
		return h.arrivedAt
	case h.Absences != nil:
		return h.Absences.StartedAt
	default:
		return 0
	}
}

// splitStandstill adds up both parts over all comings and goings, so that members which keep crashing reset neither.
func (sp *spell) splitStandstill(length, backFor time.Duration, isThere bool) {
	known := sp.with + sp.without
	switch {
	case known == 0 || length < known-CaughtUpWithin || length < known/2: // an age can fall a little as it is measured again
		sp.with = 0
		if isThere {
			sp.with = min(length, backFor)
		}
		sp.without = length - sp.with
	case isThere:
		sp.with += max(0, length-known)
	default:
		sp.without += max(0, length-known)
	}
}
