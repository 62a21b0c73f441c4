package silence

import (
	"fmt"
	"slices"
	"time"
)

// A List is never changed in place, because every loop shares it. Its methods return new lists.
type List []Silence

// With returns the list with one more silence.
func (l List) With(s Silence) List {
	return append(slices.Clone(l), s)
}

// Without returns the list without the silence that has this id.
func (l List) Without(id string) List {
	return slices.DeleteFunc(slices.Clone(l), func(s Silence) bool { return s.ID == id })
}

// Unexpired returns the silences that have not ended at a time, the soonest to end first. It is never nil.
func (l List) Unexpired(at time.Time) List {
	unexpired := List{}
	for _, s := range l {
		if s.EndsAt.After(at) {
			unexpired = append(unexpired, s)
		}
	}
	slices.SortStableFunc(unexpired, func(a, b Silence) int { return a.EndsAt.Compare(b.EndsAt) })
	return unexpired
}

// Muting returns the ids of the silences that mute an alert with these labels at a time. It is never nil.
func (l List) Muting(labels map[string]string, at time.Time) []string {
	ids := []string{}
	for _, s := range l {
		if s.Mutes(labels, at) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// MutedUntil gives the end of the first silence that mutes an alert with these labels at a time, or the zero time.
func (l List) MutedUntil(labels map[string]string, at time.Time) time.Time {
	for _, s := range l {
		if s.Mutes(labels, at) {
			return s.EndsAt
		}
	}
	return time.Time{}
}

// ChangeBetween reports whether any silence starts or ends after one time, and by another.
func (l List) ChangeBetween(from, to time.Time) bool {
	isBetween := func(at time.Time) bool { return at.After(from) && !at.After(to) }
	return slices.ContainsFunc(l, func(s Silence) bool { return isBetween(s.StartsAt) || isBetween(s.EndsAt) })
}

// A limit bounds the silences of one team, or those of the admins. The loops match their patterns against each firing alert.
type limit struct{ count, cost int }

var (
	adminLimit = limit{count: 1000, cost: 100_000}
	teamLimit  = limit{count: 200, cost: 20_000}
)

// CheckRoomFor refuses a silence that its team has no room for. No team can use up another's, or the admins'.
func (l List) CheckRoomFor(added Silence) error {
	used := limit{count: 1, cost: added.Cost()}
	for _, s := range l {
		if s.Team == added.Team {
			used.count++
			used.cost += s.Cost()
		}
	}

	allowed, whose := adminLimit, ""
	if added.Team != "" {
		allowed, whose = teamLimit, " of the team "+added.Team
	}
	switch {
	case used.count > allowed.count:
		return fmt.Errorf("there are %d silences%s already; expire some, or cover several groups with one pattern", allowed.count, whose)
	case used.cost > allowed.cost:
		return fmt.Errorf("the patterns of all silences%s would cost more than %d; expire some, or use simpler ones", whose, allowed.cost)
	default:
		return nil
	}
}
