package capacity

import "lagwatch/engine/series"

// A Strength is how many members a group had when it was last well. Kafka shows only those that are alive, and members
// that have crashed are still pods that must not be taken away. Its zero value is unknown.
//
// Members crash a while before their group falls behind, so it is the most that the group had in its last holdTime.
type Strength struct {
	at              series.Timestamp // when the group last had as many members
	isKnown         bool
	isTroubled      bool
	members, stored int32 // stored is one more than the members that were last found worth storing; 0 if none were
}

// NoteMembers takes the members that the group has at some time, which may be in the past.
func (s *Strength) NoteMembers(members int, at series.Timestamp) {
	if !s.isTroubled && (members >= s.Members() || at.Sub(s.at) > holdTime) {
		s.members = int32(members)
		s.at = at
	}
}

// NoteWell is for a group that is known to keep up, or that is new.
func (s *Strength) NoteWell(members int, now series.Timestamp) {
	s.isKnown = true
	s.isTroubled = false
	s.NoteMembers(members, now)
}

// NoteTrouble keeps the count as it is, until the group is well again.
func (s *Strength) NoteTrouble() { s.isTroubled = true }

// IsKnown is false of a group that has not been seen well.
func (s *Strength) IsKnown() bool { return s.isKnown }

// Members is of use only if it is known.
func (s *Strength) Members() int { return int(s.members) }

// MarkForStoring reports whether the count is to be stored anew. That is worth it only for a group that something
// scales, or that has been in trouble.
func (s *Strength) MarkForStoring(isScaled bool) (changed bool) {
	changed = s.isKnown && (isScaled || s.isTroubled || s.IsWorthStoring()) && s.stored != s.members+1
	if changed {
		s.stored = s.members + 1
	}
	return changed
}

// IsWorthStoring is true once it has been marked or restored.
func (s *Strength) IsWorthStoring() bool { return s.stored > 0 }

// Restore takes back a count that an earlier run stored.
func (s *Strength) Restore(members int, now series.Timestamp) {
	*s = Strength{members: int32(members), at: now, isKnown: true, stored: int32(members) + 1}
}
