package normal

import (
	"cmp"
	"time"

	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
)

// OverdueAfter is how much longer than ever before a partition must stand still, for its commit to be missing.
const OverdueAfter = 5 * time.Second

// Waiting describes the oldest record of a partition that has not been committed.
type Waiting struct {
	Now          series.Timestamp
	Log          *topiclog.Log
	Offset       int64
	Age          time.Duration
	SinceAdvance time.Duration // since the group last moved forward on the partition
	IsLate       bool          // its topic is
}

// Allowances are the waits that a habit allows at one time. They are worked out once, for all the partitions of a topic.
type Allowances struct {
	habit                     *Habit
	still, age, left, cadence time.Duration
}

// Allowances are valid until the habit learns more.
func (h *Habit) Allowances(r Reader, now series.Timestamp) Allowances {
	a := Allowances{habit: h, still: h.learnedPeriod(r), left: h.usualLeft(), cadence: h.Cadence(r)}
	if stills := h.stills(); len(stills.Surprises) > 0 {
		a.still = max(a.still, stills.allowanceAt(now, h.Since))
	}

	a.age = a.left + a.still // without the declared delay
	if interval := h.Declared().CommitInterval; interval > 0 {
		a.age = interval
	} else if ages := h.ages(); ages.Count > 0 || len(ages.Surprises) > 0 {
		a.age = max(a.age, h.hold()+ages.allowanceAt(now, h.Since))
	}
	return a
}

// Behind gives how far a partition is outside what is normal.
func (a *Allowances) Behind(b *Backlog, w *Waiting) time.Duration {
	h := a.habit
	age := w.Age
	if held := h.learnedHeld(); held > 0 {
		age = min(age, w.Log.Waited(w.Offset+held, w.Now))
	}
	age = max(0, age-h.Declared().Delay)

	// What the last commit showed holds until the next. Otherwise a group that commits rarely would seem to have
	// caught up after each commit, however little that achieved.
	shown := min(b.overshoot.duration(), age-w.SinceAdvance-a.left)
	switch {
	case h.Declared().Schedule != nil:
		return h.behindCron(w.Now.Add(-age), w.Now)
	case h.Declared().CommitInterval > 0:
		return max(0, age-h.Declared().CommitInterval, shown)
	}

	tooStill := min(age-h.hold(), w.SinceAdvance) - a.still
	tooOld := max(age-a.age, shown)
	switch {
	case b.isFresh && !w.IsLate && w.SinceAdvance < a.cadence+OverdueAfter && h.workedUntil.Sub(w.Now.Add(-age)) <= CaughtUpWithin:
		// One commit has fallen short, and no other has got further. Only the next, or its absence, tells a slow group from a hung one.
		tooOld = shown
	case h.Floor.Settled == 0 && b.opening > 0 && age <= highestFloor && (!w.IsLate || !b.wasAided):
		// The backlog that it had from the start may be a floor, so only what has been added to that counts.
		tooOld = min(tooOld, w.Log.Waited(w.Offset+int64(b.opening), w.Now)-a.age)
	}

	behind := max(tooStill, tooOld)
	if behind > 0 && h.Batch.isLikely() {
		// Its commits fit a batch as well as they fit a timer, so it is behind only if it is by both.
		behind = min(behind, w.Log.Waited(w.Offset+h.Batch.Records-1, w.Now)-h.hold()-h.Batch.Stills.allowance())
	}
	if behind > 0 && h.needsTraffic() {
		from, to := w.Log.Ends.LongestFlatSince(w.Now.Add(-w.Age))
		behind -= to.At.Sub(from.At)
	}
	if h.IsExpectedAway() {
		behind = min(behind, age-h.Absences.Wake.duration(), w.Now.Sub(h.Absences.DueAt))
	}
	return max(0, behind)
}

// usualLeft gives the age of the oldest record that a healthy commit may leave behind.
func (h *Habit) usualLeft() time.Duration {
	held := h.hold() + h.slack() - CaughtUpWithin
	if h.ages().Count == 0 || h.Declared().saysHowLong() {
		return held
	}
	return max(held, h.hold()+h.ages().usual()-h.stills().usual())
}

// LateAfter gives how late the group may be before the built-in rules speak.
func (h *Habit) LateAfter() time.Duration { return cmp.Or(h.Declared().LateAfter, DefaultLateAfter) }

// Lateness gives the share of its tolerance that a partition has used. Above 1 it is late.
// It is never late before a record has waited for LateAfter, to the nearest second: that is how often a group is judged.
func (h *Habit) Lateness(behind, age time.Duration) float64 {
	lateness := float64(behind) / float64(h.tolerance())
	if age.Round(time.Second) < h.LateAfter() {
		return min(lateness, 1)
	}
	return lateness
}

// tolerance is less than LateAfter, since a group that commits every few seconds has used up those before it is behind at all.
func (h *Habit) tolerance() time.Duration {
	lateAfter := h.LateAfter()
	return lateAfter - min(CaughtUpWithin, lateAfter/6)
}

// ActiveUntil gives the latest time at which a healthy group that was last active at some time could be so again.
func (h *Habit) ActiveUntil(lastActive series.Timestamp) series.Timestamp {
	switch {
	case h.IsAccepted(): // otherwise it could fall dormant meanwhile, and never page
		return h.spell.Until
	case h.Declared().Schedule != nil:
		return h.dueAt(lastActive)
	case h.Declared().CommitInterval > 0:
		return lastActive.Add(h.Declared().CommitInterval)
	case h.IsExpectedAway():
		return max(lastActive.Add(h.Absences.Wake.duration()), h.Absences.DueAt)
	default:
		return lastActive.Add(h.stills().usual())
	}
}
