package engine

import (
	"time"

	"lagwatch/engine/habit"
	"lagwatch/engine/series"
)

// Nobody is woken for a backlog that began with no fault and is only shrinking. A partition is excused when the group
// first commits on it, when a job's run begins, after an outage of Kafka, and for as long as it keeps to a declared
// schedule. While it is, it is behind only by the time for which the group has made no headway.

// excuse gives how far behind a partition is, given how far it would be without an excuse.
// It ends the excuse of a partition that has caught up.
func (e *Engine) excuse(s *subscription, p *position, first int64, behind time.Duration) time.Duration {
	g := s.group
	switch {
	case s.habit.HasCron():
		if behind == 0 {
			p.excusedAt = e.now
		}
	case behind < habit.CaughtUpWithin && p.advancedAt > p.excusedAt && !p.log.Predates(first):
		p.excusedAt = 0
	}
	if behind == 0 || p.excusedAt == 0 {
		return behind
	}
	e.excused.Partitions++
	e.excused.Lag += p.reading.lag
	e.excused.Period = max(e.excused.Period, s.habit.Cadence(s.reader()))

	// The others' headway must not hide a member that has stopped.
	workedAt := g.advancedAt
	if m := p.owner; m != nil {
		workedAt = max(m.advancedAt, m.joinedAt)
	}
	headwayAt := max(p.excusedAt, min(g.catchUp.ShrankAt(), workedAt))
	patience := s.habit.Patience(s.reader(), &p.backlog, g.advancedAt)
	return min(behind, max(0, e.now.Sub(headwayAt)-patience))
}

// excuseAll excuses a topic's partitions from some time on. With 0, it ends their excuse.
func (s *subscription) excuseAll(at series.Timestamp) {
	for _, p := range s.positions {
		p.excusedAt = at
	}
}
