// Package habit learns what is normal for a consumer group from its commits.
//
// lagwatch sees commits, not processing. A job that commits every ten minutes always has records that have waited
// for up to ten minutes, and it is healthy. A group's habit is how long it leaves waiting records uncommitted when
// nothing is wrong, and only a wait beyond that counts as being behind.
package habit

import (
	"time"

	"lagwatch/internal/series"
)

const (
	// Longest is the longest commit interval that is learned. A longer one must be declared.
	Longest = 15 * time.Minute

	// These intervals are assumed until one has been learned. A group that never has members is usually a stream
	// job, which commits at its checkpoints, and those are rarer.
	assumedWithMembers    = 5 * time.Minute
	assumedWithoutMembers = 10 * time.Minute

	// The waits of the last hour are kept in slots of a quarter of an hour. With five, a whole hour is always held.
	slotWidth = 15 * time.Minute
	slotCount = 5
)

// A Group is what a habit needs to know of its group.
type Group struct {
	HadMembers bool // it has had members at some time
	Partitions int
}

// A Habit is what is normal for one group. Its zero value has learned nothing.
type Habit struct {
	Declared time.Duration // the commit interval that an override gives; 0 if it is to be learned
	Stops    Stops

	learned  bool
	interval time.Duration // the second-longest wait of the hour, so that one outage teaches nothing
	left     time.Duration // the age of the backlog that its commits usually leave
	saved    time.Duration // the interval that was last given out to be stored

	slots      [slotCount]longestTwo // a ring
	newestSlot int64

	lastLongWait, previousLongWait wait // these two may turn out to be the runs of a scheduled job

	gaps        int           // how many gaps between two commits of one partition have been seen
	shortestGap time.Duration // a group that commits on a timer has no gap shorter than the timer
}

// Interval gives how long the group may leave records uncommitted. It is the signal commit_interval.
func (h *Habit) Interval(g Group) time.Duration {
	switch {
	case h.Declared > 0:
		return h.Declared
	case h.learned && g.HadMembers:
		return h.interval
	case h.learned: // checkpoints come on a timer, however few records there are
		return max(h.interval, min(h.shortestGap, Longest))
	case h.gaps >= 3*max(1, g.Partitions): // no wait has been seen yet, but enough commits have
		return min(h.shortestGap, Longest)
	case g.HadMembers && h.gaps > 0:
		return min(4*h.shortestGap, assumedWithMembers)
	case g.HadMembers:
		return assumedWithMembers
	default:
		return assumedWithoutMembers
	}
}

// Learned reports whether the interval rests on waits that were seen.
func (h *Habit) Learned() bool { return h.learned }

// Left gives the age of the backlog that the group's commits usually leave behind.
func (h *Habit) Left() time.Duration { return h.left }

// IsScheduled reports whether the group may be a job that has no members between its runs.
func (h *Habit) IsScheduled() bool { return h.Declared > 0 || (h.left > 0 && 2*h.left > h.interval) }

// NoteGap takes the time between two commits of one partition.
func (h *Habit) NoteGap(gap time.Duration) {
	h.gaps++
	if h.gaps == 1 || gap < h.shortestGap {
		h.shortestGap = gap
	}
}

// remember adds a healthy wait to those of the last hour, and works out the habit again.
func (h *Habit) remember(w wait) {
	slot := w.to.Slot(slotWidth)
	for expired := max(h.newestSlot, slot-slotCount) + 1; expired <= slot; expired++ {
		h.slots[expired%slotCount] = longestTwo{}
	}
	h.newestSlot = max(h.newestSlot, slot)

	newest := &h.slots[h.newestSlot%slotCount]
	before := *newest
	newest.add(w)
	if *newest == before {
		return
	}

	var hour longestTwo
	for i := range h.slots {
		hour.add(h.slots[i].first)
		hour.add(h.slots[i].second)
	}
	if hour.second.isMissing() {
		return // a quiet hour does not unlearn the habit
	}
	// On a quiet topic, the few waits that there are can all be much shorter than the commit timer that ends them.
	timer := min(h.shortestGap, 4*max(time.Second, hour.first.age))
	h.learned = true
	h.interval = min(max(hour.second.age, timer), Longest)
	h.left = max(hour.first.left, hour.second.left)
}

// Stored is the part of a habit that outlasts a restart.
type Stored struct{ Interval, Left time.Duration }

// TakeChange gives the habit if it has been learned, or has changed enough to be worth storing again,
// since the last call.
func (h *Habit) TakeChange() (stored Stored, changed bool) {
	change := (h.interval - h.saved).Abs()
	if !h.learned || (h.IsStored() && change <= max(5*time.Second, h.saved/4)) {
		return Stored{}, false
	}
	h.saved = max(h.interval, time.Nanosecond) // 0 would mean that nothing is stored
	return Stored{Interval: h.saved, Left: h.left}, true
}

// IsStored reports whether the habit has been restored, or given out to be stored.
func (h *Habit) IsStored() bool { return h.saved != 0 }

// Restore takes back a stored habit. It counts as two waits that have just ended, so it lasts for an hour
// unless the group shows it again.
func (h *Habit) Restore(stored Stored, now series.Timestamp) {
	if stored.Interval <= 0 {
		return
	}
	age := min(stored.Interval, Longest)
	for _, to := range []series.Timestamp{now.Add(-age - time.Second), now} {
		h.remember(wait{from: to.Add(-age), to: to, age: age, left: stored.Left})
	}
	h.saved = age
}
