package habit

import (
	"time"

	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
)

// A commit that leaves old records may be the first of several that empty the partition together.
// Those come within this long of each other.
const betweenCommits = 15 * time.Second

// Waiting describes the oldest record of a partition that has not been committed.
type Waiting struct {
	Now          series.Timestamp
	Log          *topiclog.Log
	Offset       int64
	Age          time.Duration
	SinceAdvance time.Duration // since the group last moved forward on the partition
}

// Behind gives how far a partition is outside the envelope.
func (h *Habit) Behind(r Reader, backlog *Backlog, w Waiting) time.Duration {
	age := w.Age
	if held := h.learnedHeld(); held > 0 {
		age = min(age, w.Log.Waited(w.Offset+held, w.Now))
	}
	age = max(0, age-h.declared.Delay)
	if h.declared.Schedule != nil {
		return h.behindCron(w.Now.Add(-age), w.Now)
	}

	behind := max(0, age-h.allowedWait(r), h.leftOver(backlog, age, w.SinceAdvance))
	if behind == 0 || h.declared.saysHowLong() {
		return behind
	}
	if h.batch.isLikely() {
		// Its commits fit a batch as well as they fit a timer, so it is behind only if it is by both.
		behind = min(behind, w.Log.Waited(w.Offset+h.batch.Records-1, w.Now)-h.batch.Flush)
	}
	if h.IsExpectedAway() {
		behind = min(behind, h.schedule.overdue(age, w.Now))
	}
	return max(0, behind)
}

// OnTrial lowers how far behind a partition is, while a backlog that it had from the start may yet be learned as a floor.
// Until then it is behind only by how much that backlog has grown, or by how long it has stood still.
func (h *Habit) OnTrial(r Reader, backlog *Backlog, w Waiting, behind time.Duration) time.Duration {
	isDeclared := h.declared.Delay > 0 || h.declared.saysHowLong()
	if behind == 0 || backlog.opening == 0 || isDeclared || !h.floor.isOnTrial(w.Age, w.Now) {
		return behind
	}
	grown := w.Log.Waited(w.Offset+backlog.opening, w.Now)
	return min(behind, max(0, max(grown, min(w.Age, w.SinceAdvance))-h.allowedWait(r)))
}

// allowedWait does not include the declared delay.
func (h *Habit) allowedWait(r Reader) time.Duration {
	if h.declared.CommitInterval > 0 {
		return h.declared.CommitInterval
	}
	interval := h.learnedInterval(r)
	return interval + max(drift(interval), h.floor.Jitter)
}

// leftOver gives how much older than usual the records were that the last commit left behind. Without it,
// a group that commits rarely would seem to have caught up after each commit, however little that achieved.
func (h *Habit) leftOver(backlog *Backlog, age, sinceAdvance time.Duration) time.Duration {
	left := age - sinceAdvance - h.allowedLeft()
	knowsItsTroughs := h.floor.isSettled() && !h.declared.saysHowLong()
	if knowsItsTroughs && sinceAdvance >= betweenCommits {
		return left
	}
	return min(left, backlog.overshoot)
}

// allowedLeft gives the age of the oldest record that a healthy commit may leave behind.
func (h *Habit) allowedLeft() time.Duration { return max(h.floor.Left, h.waits.left) }

// LateAfter gives how late the group may be before the built-in rules speak.
func (h *Habit) LateAfter() time.Duration {
	if h.declared.LateAfter > 0 {
		return h.declared.LateAfter
	}
	return DefaultLateAfter
}

// tolerance gives how far behind the group may be without being late. A group that commits every few seconds has
// used up those seconds before it is behind at all, so this is a little less than LateAfter.
func (h *Habit) tolerance() time.Duration {
	lateAfter := h.LateAfter()
	return lateAfter - min(CaughtUpWithin, lateAfter/6)
}

// Lateness gives the share of its tolerance that a partition has used. Above 1 it is late.
// It is never late before a record has waited for LateAfter, to the nearest second: that is how often a group is judged.
func (h *Habit) Lateness(behind, age time.Duration) float64 {
	lateness := float64(behind) / float64(h.tolerance())
	if age.Round(time.Second) < h.LateAfter() {
		return min(lateness, 1)
	}
	return lateness
}

// ActiveUntil gives the latest time at which a healthy group that was last active at some time could be so again.
func (h *Habit) ActiveUntil(lastActive series.Timestamp) series.Timestamp {
	switch {
	case h.declared.Schedule != nil:
		return h.dueAt(lastActive)
	case h.declared.CommitInterval > 0:
		return lastActive.Add(h.declared.CommitInterval)
	case h.IsExpectedAway():
		return max(lastActive, h.schedule.DueAt)
	default:
		return lastActive.Add(h.waits.usual)
	}
}
