package habit

import (
	"time"

	"lagwatch/engine/series"
)

const (
	// The recent waits are kept in slots of a quarter of an hour, or of half a period if that is longer.
	// With five, they always cover an hour and two periods.
	slotWidth = 15 * time.Minute
	slotCount = 5

	// An interval rests on at least this many waits, because one short gap at the start is no rhythm.
	fewestWaits = 3
	// Among fewer than this many, the longest is as likely to be the rhythm as an outage: a start can bring a few quick commits.
	settlingWaits = 5
)

// A wait is a time for which records stood uncommitted. It runs from the first record's arrival to the commit.
type wait struct {
	to   series.Timestamp
	age  time.Duration // of the oldest record that the commit took
	left time.Duration // the age of the oldest record that it left uncommitted
}

func (w wait) isMissing() bool { return w.to == 0 }

func (w wait) from() series.Timestamp { return w.to.Add(-w.age) }

// isSameAs reports whether two waits are really one wait, seen on two partitions.
func (w wait) isSameAs(other wait) bool { return w.holdsMiddleOf(other) || other.holdsMiddleOf(w) }

func (w wait) holdsMiddleOf(other wait) bool {
	middle := other.to.Add(-other.age / 2)
	return w.from() <= middle && middle <= w.to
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

// waits remembers a topic's recent healthy waits. Time in which there are none does not age them.
type waits struct {
	usual   time.Duration // the second-longest, so that one outage teaches nothing
	longest time.Duration
	left    time.Duration // the most that those two left behind
	count   int           // of all that it was ever given
	last    wait

	slots        [slotCount]longestTwo // newest first
	slotOpenedAt series.Timestamp
}

func (ws *waits) learned() bool { return ws.count >= fewestWaits }

func (ws *waits) remember(w wait) {
	if ws.last.isMissing() || !w.isSameAs(ws.last) {
		ws.count++
		ws.last = w
	}
	if w.to.Sub(ws.slotOpenedAt) >= max(slotWidth, ws.usual/2) {
		copy(ws.slots[1:], ws.slots[:])
		ws.slots[0] = longestTwo{}
		ws.slotOpenedAt = w.to
	}

	before := ws.slots[0]
	ws.slots[0].add(w)
	if ws.slots[0] == before && ws.count > settlingWaits {
		return
	}
	var all longestTwo
	for _, slot := range ws.slots {
		all.add(slot.first)
		all.add(slot.second)
	}
	ws.longest = all.first.age
	if !all.second.isMissing() {
		ws.usual = all.second.age
		if ws.count < settlingWaits {
			ws.usual = all.first.age
		}
		ws.left = max(all.first.left, all.second.left)
	}
}

// adopt takes a wait that is known to be healthy, as if it had just been seen twice.
func (ws *waits) adopt(w wait) {
	w.age = min(w.age, Longest)
	earlier := w
	earlier.to = w.from().Add(-time.Second)
	ws.remember(earlier)
	ws.remember(w)
	ws.count = max(ws.count, fewestWaits)
}
