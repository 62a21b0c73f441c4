package habit

import (
	"time"

	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
)

// A wait must be at least this long to be worth a rhythm, a floor or a batch of its own.
const longWait = 30 * time.Second

// An Advance is a commit that moved a group forward on one partition.
type Advance struct {
	At       series.Timestamp
	Log      *topiclog.Log
	From, To int64
	Measured bool // the log's watermarks cover the time since the partition's last advance

	PartitionCommittedAt series.Timestamp // its commit before this one, even of the same offset; 0 if there was none
	PartitionAdvancedAt  series.Timestamp // when the group last moved forward on this partition
	GroupAdvancedAt      series.Timestamp // when it last did so on any partition
	MemberLostAt         series.Timestamp // when the group last lost a member
}

// A commit is an advance in terms of the times that records waited. Those leave out what the group holds back
// on purpose, and the time for which the topic had no member.
type commit struct {
	wait
	youngest  time.Duration // the age of the youngest record that it took
	gap       time.Duration // since the partition's last advance
	stall     time.Duration // the part of gap for which the partition had records to read
	exact     bool          // the ages are from watermarks, and are no mere lower bounds
	disturbed bool          // a member was lost while its records waited
}

// NoteAdvance learns from a commit, and brings its partition's backlog and its group's stops up to date.
// It reports whether the commit has shown that records which stay uncommitted are held back on purpose.
func (h *Habit) NoteAdvance(r Reader, backlog *Backlog, stops *Stops, a Advance) (explained bool) {
	if h.learnBatch(a) {
		explained = true
		*backlog = Backlog{}
	}
	h.floor.noteOpening(backlog, a)
	c, hasWait := h.measure(a)
	if !hasWait {
		return explained
	}
	h.schedule.noteAdvance(a)
	stops.note(backlog, a, c.stall, h.Period(r))
	if h.learnFloor(&c) {
		explained = true
	}
	backlog.overshoot = max(0, c.age-h.allowedWait(r))

	// A stream job commits a checkpoint once that has completed, so each of its commits leaves about the same behind.
	leftBefore := max(0, c.age-c.gap)
	likeCheckpoint := c.left <= c.stall/4 && (c.left-leftBefore).Abs() <= 5*time.Second+c.left/10
	caughtUp := c.left <= h.floor.Left+CaughtUpWithin
	backlog.gained = leftBefore-c.left > c.gap/4
	previousWait := backlog.lastWait
	backlog.lastWait = 0

	switch {
	case !caughtUp && !likeCheckpoint:
		backlog.extend(&c)
		if !h.waits.learned() && c.stall <= h.learnedInterval(r) {
			// A group may never catch up, and still commit at a regular interval.
			h.waits.remember(wait{to: c.to, age: c.stall})
		}
	case backlog.Exists() && caughtUp: // it has worked off a backlog, which says nothing of its rhythm
		backlog.end()
	default:
		backlog.end()
		h.learnWait(r, backlog, &c, previousWait)
	}
	if c.gap >= time.Second/20 { // closer commits are one burst
		backlog.noteGap(c.gap)
	}
	return explained
}

// measure reports false if nothing is known of how long the commit's records waited.
func (h *Habit) measure(a Advance) (c commit, hasWait bool) {
	// A commit of this many records is taken to have had some of them waiting ever since the commit before it.
	const busyCommit = 10

	held := h.Held()
	ageAt := func(offset int64) time.Duration { return max(0, a.Log.Waited(offset+held, a.At)-h.declared.Delay) }
	c.wait = wait{to: a.At, age: ageAt(a.From), left: ageAt(a.To)}
	c.gap = max(0, a.At.Sub(a.PartitionAdvancedAt))
	c.exact = a.Measured && !a.Log.Predates(a.From)
	if c.exact {
		c.youngest = ageAt(a.To - 1)
	}

	// The commits from before lagwatch started have no watermarks to tell how long their records waited.
	if !a.Measured {
		if a.To-a.From >= busyCommit && a.PartitionCommittedAt != 0 && held == 0 {
			c.age = max(c.age, a.At.Sub(a.PartitionCommittedAt))
		} else if c.age == 0 {
			return c, false
		}
	}

	awaitedMember := h.arrivedAt > c.from()
	if awaitedMember {
		c.age = max(0, a.At.Sub(h.arrivedAt))
		c.exact = false
	}
	c.stall = min(c.age, c.gap)
	c.disturbed = !awaitedMember && a.MemberLostAt >= c.from()
	return c, true
}

// learnWait learns from a wait that a single commit ended, unless it was a fault.
func (h *Habit) learnWait(r Reader, backlog *Backlog, c *commit, previousWait time.Duration) {
	if c.disturbed {
		return
	}
	// What a short wait leaves behind is the start of falling behind, and no part of the habit.
	w := wait{to: c.to, left: min(c.left, c.stall/4)}
	w.age = min(c.age, c.stall+max(w.left, h.floor.Left))

	// A group that is known to keep up has a slow rhythm only if records wait from each commit until the next.
	// Otherwise two records that each ran into the same timeout would look like one.
	backToBack := alikeWaits(c.stall, c.gap) || !h.floor.isSettled()
	if w.age >= longWait && backToBack {
		backlog.lastWait = w.age
	}

	usual := h.learnedInterval(r)
	switch {
	case w.age <= usual:
		h.waits.remember(w)
	case backlog.lastWait > 0 && alikeWaits(w.age, previousWait):
		// Without this, a group that rarely commits would page, never be learned, and go on paging for ever.
		w.age = max(w.age, previousWait)
		h.waits.adopt(w)
	case w.age <= h.allowedWait(r)+min(h.tolerance(), DefaultLateAfter-CaughtUpWithin) && !backlog.wasHang(c.stall-h.floor.Hold):
		h.waits.remember(w)
	}
}

// alikeWaits reports whether two times are within a fifth of each other.
func alikeWaits(a, b time.Duration) bool { return 5*min(a, b) >= 4*max(a, b) }
