package engine

import (
	"time"

	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

// This file says when a group is judged again.

// isThrottled reports whether a group was judged too recently to be judged again. Without this, a group with
// thousands of partitions that commits them one at a time would be measured whole for each commit.
func (w *worker) isThrottled(g *model.Group) bool {
	const (
		throttledFrom     = 500 // partitions
		pausePerPartition = 20 * time.Microsecond
	)
	partitions := int(g.Reading.Partitions)
	if partitions < throttledFrom || !w.Cluster.CanJudge(g) {
		return false
	}
	return w.Cluster.Now.Sub(g.Reading.At) < time.Duration(partitions)*pausePerPartition
}

// setTimer is called for a group that was just judged.
func (w *worker) setTimer(g *model.Group) {
	const longestRest = 5 * time.Second
	g.Due = w.nextDue(g)
	turns := int64(min(longestRest, w.Cluster.StaleAfter/2) / time.Second) // a longer gap would count as blindness
	if turns > 1 && g.Due == w.Cluster.Now.NextSecond() && w.mayRest(g) {
		second := g.Due.Slot(time.Second)
		g.Due = series.SlotStart(second+turns-1-(second+int64(g.Index))%turns, time.Second) // so each second has an equal share of them
		g.Resting = true
	}
}

// mayRest reports whether polls and the clock have little to say of a group. Its own commits and members still have it judged at once.
// In a great storm, the groups that have paged would otherwise take most of each second from those that have yet to.
func (w *worker) mayRest(g *model.Group) bool {
	const greatStorm = 1000 // unwell groups
	isSettled := g.Paged > 0 && g.Diagnosis.Present().Fits && !g.Diagnosis.IsRestored()
	return g.Pending == 0 && ((g.Dormant && g.Firing == 0) || (isSettled && w.unwell >= greatStorm))
}

// nextDue gives when time alone could next change something about a group that was just measured.
func (w *worker) nextDue(g *model.Group) series.Timestamp {
	if g.Reading.Fresh && (g.Reading.Lag > 0 || g.HasAlerts() || g.Skip != nil) {
		return w.Cluster.Now.NextSecond()
	}
	// Nothing is waiting, so all that can happen is that a watermark goes stale, or is trusted again.
	due := series.Never
	for _, s := range g.Topics {
		for _, p := range s.Positions {
			if p.Fresh {
				due = min(due, w.Cluster.StaleAt(p.Log))
			} else if p.Log.GraceEndsAt > w.Cluster.Now {
				due = min(due, p.Log.GraceEndsAt)
			}
		}
	}
	if due == series.Never {
		return series.Never
	}
	return due.CeilSecond()
}
