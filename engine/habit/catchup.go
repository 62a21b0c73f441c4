package habit

import (
	"cmp"
	"time"

	"lagwatch/engine/series"
)

// A CatchUp follows a group through a backlog that began with no fault: a backfill, a job's run, or partitions that it
// has just found. The age of such a backlog says nothing, so the group is behind only by how long it has not shrunk.
//
// It is kept for the whole group, because a consumer works through its partitions one after another.
type CatchUp struct {
	partitions int
	beganAt    series.Timestamp // when a partition last joined them
	shrankAt   series.Timestamp

	lowest          float64 // the least that their lag has been
	peak, sincePeak float64 // the most that it has been, and the least since then
	peakAt          series.Timestamp
}

// Headway is the state of a group's partitions that are catching up.
type Headway struct {
	Partitions int
	Lag        float64       // of all of them
	Period     time.Duration // the longest that any of them may go without a commit
}

// Note takes their state, and when the group last moved forward.
//
// The backlog has shrunk if it is at a new low. After a burst, a low since its peak will do. But that peak must be
// over a period old, because even a backlog that grows falls at each commit.
func (c *CatchUp) Note(h Headway, advancedAt, now series.Timestamp) {
	if h.Partitions > c.partitions {
		c.beganAt = now
	}
	c.partitions = h.Partitions
	awaitsFirstCommit := advancedAt <= c.beganAt
	if awaitsFirstCommit {
		c.lowest = h.Lag
	}
	if awaitsFirstCommit || h.Lag > c.peak {
		c.peak = h.Lag
		c.sincePeak = h.Lag
		c.peakAt = now
	}

	if h.Lag < c.lowest || (h.Lag < c.sincePeak && now.Sub(c.peakAt) > h.Period+CaughtUpWithin) {
		c.shrankAt = now
	}
	c.lowest = min(c.lowest, h.Lag)
	c.sincePeak = min(c.sincePeak, h.Lag)
}

// ShrankAt gives when the backlog was last at a new low.
func (c *CatchUp) ShrankAt() series.Timestamp { return c.shrankAt }

// Patience gives how long a partition that is catching up may go without headway.
func (h *Habit) Patience(r Reader, backlog *Backlog, advancedAt series.Timestamp) time.Duration {
	patience := cmp.Or(h.declared.CommitInterval, h.learnedPeriod(r))
	if h.declared.Schedule != nil {
		// What was learned may be the time between two runs.
		patience = max(min(patience, assumedWithMembers), h.declared.CommitInterval)
	}
	mayBeJob := h.declared.Schedule != nil || h.schedule != nil || h.declared.CommitInterval == 0
	if advancedAt <= h.arrivedAt && mayBeJob { // a job may need a while to start
		startUp := assumedWithMembers
		if h.schedule != nil && h.schedule.plan.firstCommit > 0 {
			startUp = 2 * h.schedule.plan.firstCommit
		}
		patience = max(patience, startUp)
	}
	// A Java consumer commits less often under a backlog, because each poll then gives it more records.
	return max(patience, min(backlog.Stall(), assumedWithMembers))
}
