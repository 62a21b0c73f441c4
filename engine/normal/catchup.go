package normal

import (
	"cmp"
	"time"

	"lagwatch/engine/series"
)

const (
	// BackfillWithin is how soon a backlog must have gone, at its present pace, to count as being worked off.
	BackfillWithin = week
	// BurstWithin is the same for one that producers have put before a group that was keeping up.
	BurstWithin = 5 * time.Minute
	// LongestTurn is how long a partition that its owner has begun on may wait, while that owner works off others.
	LongestTurn = 10 * time.Minute
)

// A CatchUp follows a group through a backlog that began with no fault: a backfill, a job's run, an outage of Kafka,
// or a burst. The age of such a backlog says nothing, so the group is behind only by how long it has made no headway.
//
// It is kept for the whole group, because a consumer works through its partitions one after another.
type CatchUp struct {
	partitions int
	isBackfill bool
	beganAt    series.Timestamp // when a partition last joined them
	shrankAt   series.Timestamp

	lowest, peak, sincePeak mark
}

// A mark is a lag at one time.
type mark struct {
	lag float64
	at  series.Timestamp
}

// isBeatenBy reports whether lag has fallen since the mark at a pace that would end it in time.
func (m mark) isBeatenBy(now mark, within time.Duration) bool {
	return now.lag < m.lag*(1-float64(now.at.Sub(m.at))/float64(within))
}

// Headway is the state of a group's partitions that are catching up.
type Headway struct {
	Partitions int
	Lag        float64       // of all of them
	Period     time.Duration // the longest that any of them may go without a commit
	Within     time.Duration // how long they may take
}

// Note takes their state, and when the group last moved forward.
//
// The backlog has shrunk if it is at a new low. After a burst, a low since its peak will do. But that peak must be
// over a period old, because even a backlog that grows falls at each commit.
func (c *CatchUp) Note(h Headway, advancedAt, now series.Timestamp) {
	c.isBackfill = h.Within == BackfillWithin
	if h.Partitions == 0 {
		c.partitions = 0
		return
	}
	present := mark{h.Lag, now}
	if h.Partitions > c.partitions {
		c.beganAt = now
	}
	c.partitions = h.Partitions
	awaitsFirstCommit := advancedAt <= c.beganAt
	if awaitsFirstCommit {
		c.lowest = present
	}
	if awaitsFirstCommit || h.Lag > c.peak.lag {
		c.peak = present
		c.sincePeak = present
	}

	if c.isBackfill && c.lowest.isBeatenBy(present, h.Within) {
		c.shrankAt = now
		c.lowest = present
	}
	switch isOld := now.Sub(c.peak.at) > h.Period+CaughtUpWithin; {
	case isOld && c.sincePeak.isBeatenBy(present, h.Within):
		c.shrankAt = now
		c.sincePeak = present
	case !isOld && h.Lag < c.sincePeak.lag:
		c.sincePeak = present
	}
}

// Remeasure is for a backlog that has turned out to be larger than it was taken for. Its past lows then say nothing.
func (c *CatchUp) Remeasure() { c.partitions = 0 }

// IsBackfill reports whether any partition is catching up on more than a burst.
func (c CatchUp) IsBackfill() bool { return c.isBackfill }

// ShrankAt gives when the group last made headway.
func (c CatchUp) ShrankAt() series.Timestamp { return c.shrankAt }

// Patience gives how long a partition that is catching up may go without headway.
func (h *Habit) Patience(r Reader, backlog Backlog, advancedAt series.Timestamp) time.Duration {
	patience := h.Period(r)
	if h.Declared().Schedule != nil {
		// What was learned may be the time between two runs.
		patience = max(min(patience, assumedWithMembers), h.Declared().CommitInterval)
	}
	mayBeJob := h.Declared().Schedule != nil || h.Absences != nil || h.Declared().CommitInterval == 0
	if advancedAt <= h.arrivedAt && mayBeJob { // a job may need a while to start
		var startUp time.Duration
		if h.Absences != nil {
			startUp = 2 * h.Absences.StartUp.duration()
		}
		patience = max(patience, cmp.Or(startUp, assumedWithMembers))
	}
	// A Java consumer commits less often under a backlog, because each poll then gives it more records.
	return max(patience, min(backlog.Stall(), assumedWithMembers))
}
