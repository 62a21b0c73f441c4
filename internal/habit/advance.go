package habit

import (
	"time"

	"lagwatch/internal/series"
)

const (
	// CaughtUpWithin is how old a record a commit may leave behind, and still count as having caught up.
	CaughtUpWithin = 10 * time.Second

	// A wait that passes the habit by more than this is an incident, and teaches nothing unless it repeats.
	tolerance = 50 * time.Second
	// A wait must be at least this long to be the run of a scheduled job.
	shortestRun = 30 * time.Second
)

// An Advance is a commit that moved a group forward on one partition.
type Advance struct {
	At     series.Timestamp
	Waited time.Duration // the age of the oldest record that it committed
	Left   time.Duration // the age of the oldest record that it left uncommitted; 0 if it left none

	PartitionAdvancedAt series.Timestamp // when the group last moved forward on this partition
	GroupAdvancedAt     series.Timestamp // when it last did so on any partition
	GroupEmptiedAt      series.Timestamp // when it last lost all its members
}

// A Backlog is one partition's state from a commit that has not caught up until one that has.
// Its zero value is a partition that is caught up.
type Backlog struct {
	wait     wait          // as of its first commit; from is 0 while there is no backlog
	stall    time.Duration // roughly the longest that it stood still before any of its last few commits
	lastLeft time.Duration // the age of what the last commit left uncommitted
	grew     bool          // it built up over several commits, and was not one long wait
	onTime   uint8         // how many commits in a row came at the group's usual interval, counted up to 2
}

// Exists reports whether the partition's last commit left it behind.
func (b *Backlog) Exists() bool { return b.wait.from != 0 }

// Onset gives when the backlog's first record arrived. It is 0 if there is no backlog.
func (b *Backlog) Onset() series.Timestamp { return b.wait.from }

// SeenAt gives the time of the first commit that did not catch up.
func (b *Backlog) SeenAt() series.Timestamp { return b.wait.to }

// Stall gives roughly the longest that the partition stood still before any of its last few commits.
func (b *Backlog) Stall() time.Duration { return b.stall }

// NoteAdvance learns from a commit, and brings its partition's backlog up to date.
func (h *Habit) NoteAdvance(g Group, backlog *Backlog, a Advance) {
	w := wait{from: a.At.Add(-a.Waited), to: a.At, age: a.Waited, left: a.Left}
	// The stall is how long the partition stood still while it had records to read.
	stall := max(0, min(a.Waited, a.At.Sub(a.PartitionAdvancedAt)))
	interval := h.Interval(g)
	h.Stops.note(backlog, a, stall, interval)

	// A stream job commits a checkpoint once that has completed, so each of its commits leaves about the same behind.
	likeCheckpoint := a.Left <= stall/4 && (a.Left-backlog.lastLeft).Abs() <= 5*time.Second+a.Left/10
	wasAway := a.GroupEmptiedAt >= w.from.Add(-CaughtUpWithin) && stall >= shortestRun
	if wasAway {
		w.left = w.age // the first commit of a job's run may leave any part of what waited for it
	}

	switch {
	case a.Left > CaughtUpWithin && !likeCheckpoint: // it has not caught up
		backlog.extend(w, stall)
		if !h.learned && stall <= interval {
			// A group may never catch up, and still commit at a regular interval.
			h.remember(wait{from: a.At.Add(-stall), to: a.At, age: stall})
		}
	case !backlog.Exists() || a.Left > CaughtUpWithin: // one commit, or one checkpoint, has ended the wait
		h.learnWait(w, stall, interval)
		*backlog = Backlog{}
	default: // it has worked off a backlog in several commits
		backlog.wait.to = a.At
		if !backlog.grew {
			h.learnIfScheduled(backlog.wait)
		}
		*backlog = Backlog{}
	}
	backlog.lastLeft = a.Left
}

func (b *Backlog) extend(w wait, stall time.Duration) {
	if !b.Exists() {
		b.wait = w
	}
	b.stall = max(stall, b.stall*7/8)
	if w.age > b.wait.age+max(CaughtUpWithin, b.wait.age/5) {
		b.grew = true
	}
}

// learnWait learns from a wait that a single commit ended, unless it was long enough to be an incident.
func (h *Habit) learnWait(w wait, stall, interval time.Duration) {
	if h.learnIfScheduled(w) || w.age > interval+tolerance {
		return
	}
	// What a short wait leaves behind is the start of falling behind, and no part of the habit.
	w.left = min(w.left, stall/4)
	w.from = w.to.Add(-stall - w.left)
	w.age = min(w.age, stall+w.left)
	h.remember(w)
}

// learnIfScheduled learns from a long wait if it repeats the long wait before it, and reports whether it did.
// Without this, a group that rarely commits would page, never be learned, and go on paging for ever.
func (h *Habit) learnIfScheduled(w wait) bool {
	if w.age < shortestRun || w.age > Longest+tolerance {
		return false
	}
	if !w.isSameAs(h.lastLongWait) {
		h.previousLongWait = h.lastLongWait
		h.lastLongWait = w
	} else if w.age > h.lastLongWait.age {
		h.lastLongWait = w
	}
	if !h.lastLongWait.repeats(h.previousLongWait) {
		return false
	}
	h.remember(h.previousLongWait)
	h.remember(h.lastLongWait)
	return true
}
