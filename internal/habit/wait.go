package habit

import (
	"time"

	"lagwatch/internal/series"
)

// A wait is a time for which records stood uncommitted. It runs from the first record's arrival
// until the group had caught up.
type wait struct {
	from, to series.Timestamp
	age      time.Duration // of the oldest record, at the first commit
	left     time.Duration // the age of the oldest record that this commit left uncommitted
}

func (w wait) isMissing() bool { return w.to == 0 }

// isSameAs reports whether two waits are really one wait, seen on two partitions.
func (w wait) isSameAs(other wait) bool { return w.holdsMiddleOf(other) || other.holdsMiddleOf(w) }

func (w wait) holdsMiddleOf(other wait) bool {
	middle := other.from.Add(other.to.Sub(other.from) / 2)
	return w.from <= middle && middle <= w.to
}

// repeats reports whether two waits look like two runs of a scheduled job. Two outages of the same length do not,
// because between outages a group is healthy for longer than it waits.
func (w wait) repeats(previous wait) bool {
	withinAFifth := 5*min(w.age, previous.age) >= 4*max(w.age, previous.age)
	return withinAFifth && w.from.Sub(previous.to) <= w.age
}

// longestTwo holds the two longest of some waits, which are never the same wait.
type longestTwo struct{ first, second wait }

func (l *longestTwo) add(w wait) {
	if w.isMissing() || (!l.second.isMissing() && w.age <= l.second.age) {
		return
	}
	switch {
	case !l.first.isMissing() && w.isSameAs(l.first):
		if w.age > l.first.age {
			l.first = w
		}
	case l.first.isMissing() || w.age > l.first.age:
		l.second = l.first
		l.first = w
	default:
		l.second = w
	}
}
