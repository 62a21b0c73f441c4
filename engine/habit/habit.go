// Package habit learns what is normal for one topic of a consumer group, and measures how far a partition is outside that.
//
// lagwatch sees commits, not processing. The age of a healthy consumer's oldest uncommitted record stays within
// an envelope, which has four parts:
//
//	period    it commits now and then: a timer, a checkpoint, an hourly file      waits.go, advance.go
//	floor     it commits what it read a while ago: a retry delay                  floor.go
//	batch     it commits once enough records have come: a sink's flush size       batch.go
//	schedule  it comes and goes: a cron job, office hours, scale to zero          schedule.go, plan.go, cron.go
//
// Each part is learned only from evidence that a fault does not give. What the owner declares replaces what is learned.
package habit

import (
	"fmt"
	"time"

	"lagwatch/engine/series"
)

const (
	// Longest is the longest period that is learned. A longer one must be declared.
	Longest = 8 * day
	// CaughtUpWithin is how much older than usual a record may be that a commit leaves, for it to count as caught up.
	CaughtUpWithin = 10 * time.Second
	// DefaultLateAfter is how late a group may be, unless its owner says otherwise.
	DefaultLateAfter = time.Minute

	day = 24 * time.Hour

	// These intervals are assumed until one has been learned. A group that never has members is usually a stream
	// job, which commits at its checkpoints, and those are rarer.
	assumedWithMembers    = 5 * time.Minute
	assumedWithoutMembers = 10 * time.Minute
	// Commits that move nothing show a timer, but no timer is taken to be longer than this.
	longestTimer = 15 * time.Minute
)

// A Reader is what a habit needs to know of the group that reads its topic.
type Reader struct {
	HadMembers bool // it has had members at some time
	HaveLeft   bool // the last of those has been seen to leave
	Partitions int  // of the topic
}

// Declared is what overrides say of a topic. A zero field is not declared.
type Declared struct {
	CommitInterval time.Duration
	Delay          time.Duration
	LateAfter      time.Duration
	IgnoreLag      int64
	Schedule       Cron
}

// saysHowLong reports whether the owner has said how long records may wait. Then no period, floor, batch
// or schedule that was learned can allow more.
func (d *Declared) saysHowLong() bool { return d.CommitInterval > 0 || d.Schedule != nil }

// A Habit is what is normal for one group on one topic. Its zero value has learned nothing.
type Habit struct {
	declared Declared
	nextRun  nextRun // of the declared schedule

	waits    waits
	floor    floor
	batch    batch
	schedule *schedule // nil until its members have left once

	gaps        int           // how many gaps between two commits of one partition have been seen
	shortestGap time.Duration // a group that commits on a timer has no gap shorter than the timer

	present   bool             // some member reads the topic
	arrivedAt series.Timestamp // when the topic last got a member after having none

	saved   time.Duration // the interval that was last given out to be stored
	unsaved bool          // something other than the interval has changed since
}

// Declare replaces what the owner has declared, and reports whether that has changed.
func (h *Habit) Declare(d Declared) (changed bool) {
	changed = d != h.declared && fmt.Sprint(d) != fmt.Sprint(h.declared) // two schedules are equal if they read the same
	if d.Delay != h.declared.Delay || d.IgnoreLag != h.declared.IgnoreLag {
		h.waits = waits{} // they were measured from another record, or another time
	}
	h.declared = d
	h.nextRun = nextRun{}
	return changed
}

// IgnoreLag gives the lag of a partition that counts as none.
func (h *Habit) IgnoreLag() int64 { return h.declared.IgnoreLag }

// Held gives how many of a partition's uncommitted records do not count as waiting, however old they are.
func (h *Habit) Held() int64 { return h.declared.IgnoreLag + h.learnedHeld() }

// Interval gives how long the group may leave records uncommitted. It is the signal commit_interval.
func (h *Habit) Interval(r Reader) time.Duration {
	if h.declared.CommitInterval > 0 {
		return h.declared.Delay + h.declared.CommitInterval
	}
	return h.declared.Delay + h.learnedInterval(r)
}

// Period gives how long a partition that has records ready may go without a commit.
func (h *Habit) Period(r Reader) time.Duration {
	if h.declared.CommitInterval > 0 {
		return h.declared.CommitInterval
	}
	return h.learnedPeriod(r)
}

// Cadence gives how often the group commits while it is at work. Unlike Period, it is not the day
// that an owner allows a nightly job, if that job has been seen to commit every few seconds.
func (h *Habit) Cadence(r Reader) time.Duration {
	if h.waits.learned() {
		return min(h.Period(r), h.learnedPeriod(r))
	}
	return h.Period(r)
}

// IsKnown reports whether the interval was declared, or rests on waits that were seen.
func (h *Habit) IsKnown() bool { return h.waits.learned() || h.declared.CommitInterval > 0 }

// BoundsAge reports whether the interval is known, and is all that decides how old a record may get.
func (h *Habit) BoundsAge() bool {
	return h.IsKnown() && h.declared.Schedule == nil && h.learnedHeld() == 0 && !h.IsExpectedAway()
}

func (h *Habit) learnedPeriod(r Reader) time.Duration {
	return max(0, h.learnedInterval(r)-h.floor.Hold)
}

func (h *Habit) learnedInterval(r Reader) time.Duration {
	timer := min(h.shortestGap, longestTimer)
	switch {
	case h.waits.learned() && r.HadMembers:
		// On a quiet topic, the few waits that there are can all be much shorter than the timer that ends them.
		return max(h.waits.usual, min(timer, 4*max(time.Second, h.waits.longest)))
	case h.waits.learned(): // checkpoints come on a timer, however few records there are
		return max(h.waits.usual, timer)
	case h.gaps >= 3*max(1, r.Partitions): // few waits have been seen yet, but enough commits have
		return max(timer, h.waits.longest)
	// One gap is no rhythm, but once the members have left there is no slower commit to wait for.
	case r.HadMembers && h.gaps >= 2*max(1, r.Partitions), r.HaveLeft && h.gaps >= max(1, r.Partitions):
		return max(min(4*timer, assumedWithMembers), h.waits.longest)
	case r.HadMembers:
		return assumedWithMembers
	default:
		return assumedWithoutMembers
	}
}

// NoteGap takes the time between two commits of one partition.
func (h *Habit) NoteGap(gap time.Duration) {
	h.gaps++
	if h.gaps == 1 || gap < h.shortestGap {
		h.shortestGap = gap
	}
}

// drift gives how much longer than any that was seen a long wait may be. Few such waits are ever seen,
// and whatever starts them, such as a scheduler or a timer that is set after the work, is less exact than a commit timer.
func drift(wait time.Duration) time.Duration {
	const (
		exactUpTo = 10 * time.Minute
		most      = 20 * time.Minute
	)
	return min(max(0, wait-exactUpTo)/12, most)
}
