// Package normal estimates what is normal for one topic of a consumer group, and measures how far a partition is outside that.
//
// lagwatch sees commits, not processing. It keeps two quantities: how long a partition with waiting records has stood
// still, and the age of its oldest record. Each has an allowance, which comes from the group's own past (estimate.go).
// Timers, checkpoints, windows, uneven commits and regular dumps are all that one thing. What is beyond
// the allowance is learned only if it is no change (surprise.go).
//
// Three facts decide from when a record counts as waiting:
//
//	floor.go     the group commits no record until it has some age
//	batch.go     it commits none until enough have come
//	absence.go   its members come and go
//
// Nothing here depends on alerts. What the owner declares replaces what is learned. What someone has called normal
// (acceptance.go) is kept apart from both, and excuses a time of being behind (spell.go) only while that stays within its waits.
package normal

import (
	"cmp"
	"fmt"
	"time"

	"lagwatch/engine/series"
)

const (
	// Longest is the longest wait that is learned. A longer one must be declared.
	Longest = 8 * day
	// CaughtUpWithin is how much older than usual a record may be that a commit leaves, for it to count as caught up.
	CaughtUpWithin = 10 * time.Second
	// DefaultLateAfter is how late a group may be, unless its owner says otherwise.
	DefaultLateAfter = time.Minute
	// DefaultTolerance is how far behind that lets it be.
	DefaultTolerance = DefaultLateAfter - CaughtUpWithin

	day  = 24 * time.Hour
	week = 7 * day

	// These standstills are allowed until one has been learned. A group that never has members is usually a stream
	// job, which commits at its checkpoints, and those are rarer.
	assumedWithMembers    = 5 * time.Minute
	assumedWithoutMembers = 10 * time.Minute
)

// A Reader is what a habit needs to know of the group that reads its topic.
type Reader struct {
	HadMembers bool // it has had members at some time
	HaveLeft   bool // the last of those has been seen to leave
}

// Declared is what overrides say of a topic. A zero field is not declared.
type Declared struct {
	CommitInterval time.Duration
	Delay          time.Duration
	LateAfter      time.Duration
	IgnoreLag      int64
	Schedule       Cron
}

// saysHowLong reports whether the owner has said how long records may wait. Then nothing that was learned can allow more.
func (d *Declared) saysHowLong() bool { return d.CommitInterval > 0 || d.Schedule != nil }

// A Habit is what is normal for one group on one topic. Its zero value has learned nothing.
type Habit struct {
	Learned
	declaration *declaration // nil while nothing is declared

	arrivedAt   series.Timestamp // when the topic last got a member after having none
	workedUntil series.Timestamp // the latest arrival of a record at which a commit has fallen short

	spell *spell // nil unless the topic is behind, or has been during its group's present alerts

	saved   seconds // the usual standstill when it was last stored
	unsaved bool    // something else has changed since
	present bool    // some member reads the topic
}

type declaration struct {
	Declared
	nextRun nextRun // of its schedule
}

// These stand in for what a habit lacks. They are never changed.
var (
	undeclared Declared
	unlearned  estimate
)

// Learned is the part of a habit that outlasts a restart. It is stored as JSON, so no tag in it may change.
type Learned struct {
	Since    series.Timestamp `json:"since,omitempty"` // its first commit that watermarks could measure
	Stills   estimate         `json:"stills,omitzero"`
	Ages     *estimate        `json:"ages,omitempty"` // beyond the floor; nil until it has one that no standstill explains
	Floor    floor            `json:"floor,omitzero"`
	Batch    batch            `json:"batch,omitzero"`
	Absences *absences        `json:"absences,omitempty"` // nil until its members have left once
}

// Declare replaces what the owner has declared, and reports whether that has changed.
func (h *Habit) Declare(d Declared) (changed bool) {
	before := *h.Declared()
	if d.Delay != before.Delay || d.IgnoreLag != before.IgnoreLag {
		h.Stills = estimate{} // the waits were measured from another record, or another time
		h.Ages = nil
	}
	h.declaration = nil
	if d != undeclared {
		h.declaration = &declaration{Declared: d}
	}
	return d != before && fmt.Sprint(d) != fmt.Sprint(before) // two schedules are equal if they read the same
}

// Declared gives what the owner has declared. The caller must not change that.
func (h *Habit) Declared() *Declared {
	if h.declaration == nil {
		return &undeclared
	}
	return &h.declaration.Declared
}

// ages is for reading.
func (l *Learned) ages() *estimate {
	if l.Ages == nil {
		return &unlearned
	}
	return l.Ages
}

// openAges is for writing.
func (l *Learned) openAges() *estimate {
	if l.Ages == nil {
		l.Ages = &estimate{}
	}
	return l.Ages
}

// Held gives how many of a partition's uncommitted records do not count as waiting, however old they are.
func (h *Habit) Held() int64 { return h.Declared().IgnoreLag + h.learnedHeld() }

// Interval gives how long the group may leave records uncommitted. It is the signal commit_interval.
func (h *Habit) Interval(r Reader) time.Duration { return h.Declared().Delay + h.hold() + h.Period(r) }

// Period gives how long a partition that has records ready may go without a commit.
func (h *Habit) Period(r Reader) time.Duration {
	if h.Declared().CommitInterval > 0 {
		return h.Declared().CommitInterval
	}
	return h.learnedPeriod(r)
}

// Cadence gives how often the group commits while it is at work. Unlike Period, it is not the day
// that an owner allows a nightly job, if that job has been seen to commit every few seconds.
func (h *Habit) Cadence(r Reader) time.Duration {
	if stills := h.stills(); stills.isLearned() {
		return min(stills.usual(), cmp.Or(h.Declared().CommitInterval, Longest))
	}
	return h.Period(r)
}

// IsKnown reports whether the period was declared, or rests on waits that were seen.
func (h *Habit) IsKnown() bool { return h.stills().isLearned() || h.Declared().CommitInterval > 0 }

// BoundsAge reports whether the interval is known, and is all that decides how old a record may get.
func (h *Habit) BoundsAge() bool {
	return h.IsKnown() && h.Declared().Schedule == nil && h.learnedHeld() == 0 && !h.IsExpectedAway()
}

func (h *Habit) learnedPeriod(r Reader) time.Duration {
	stills := h.stills()
	// Once the members have left, there is no slower commit to wait for.
	if stills.isLearned() || (r.HaveLeft && stills.Count > 0) {
		return stills.allowance()
	}
	guess := stills.guess()
	if r.HadMembers {
		return max(assumedWithMembers, guess+guess/12)
	}
	return max(assumedWithoutMembers, guess+guess/12)
}
