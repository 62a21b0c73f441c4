package habit

import (
	"time"

	"lagwatch/internal/series"
)

// A CatchUp follows a group through a backlog that began with no fault: a backfill, a job's run, or partitions that it
// has just found. The age of such a backlog says nothing, so the group is behind only by how long it has not shrunk.
//
// It is kept for the whole group, because a consumer works through its partitions one after another.
type CatchUp struct {
	partitions int
	lowest     float64          // the least that their lag has been
	beganAt    series.Timestamp // when a partition last joined them
	shrankAt   series.Timestamp
}

// Note takes the total lag of the partitions that are catching up, and when the group last moved forward.
func (c *CatchUp) Note(partitions int, lag float64, advancedAt, now series.Timestamp) {
	if partitions > c.partitions {
		c.beganAt = now
	}
	c.partitions = partitions
	switch {
	case advancedAt <= c.beganAt: // the backlog still grows until the first commit
		c.lowest = lag
	case lag < c.lowest:
		c.lowest = lag
		c.shrankAt = now
	}
}

// ShrankAt gives when the backlog was last at a new low.
func (c *CatchUp) ShrankAt() series.Timestamp { return c.shrankAt }

// Patience gives how long a partition that is catching up may go without headway.
func (h *Habit) Patience(r Reader, backlog *Backlog, advancedAt series.Timestamp) time.Duration {
	patience := h.learnedPeriod(r)
	if h.declared.Schedule != nil {
		// What was learned may be the time between two runs.
		patience = max(min(patience, assumedWithMembers), h.declared.CommitInterval)
	}
	if advancedAt <= h.arrivedAt { // a job may need a while to start
		startUp := assumedWithMembers
		if h.schedule != nil && h.schedule.plan.firstCommit > 0 {
			startUp = 2 * h.schedule.plan.firstCommit
		}
		patience = max(patience, startUp)
	}
	// A Java consumer commits less often under a backlog, because each poll then gives it more records.
	return max(patience, min(backlog.Stall(), assumedWithMembers))
}
