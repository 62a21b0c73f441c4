package measure

import (
	"time"

	"lagwatch/engine/habit"
	"lagwatch/engine/model"
)

// Nobody is woken for a backlog that began with no fault and is only shrinking. A partition is excused when the group
// first commits on it, when a job's run begins, after an outage of Kafka, and for as long as it keeps to a declared
// schedule. While it is, it is behind only by the time for which the group has made no headway.

// excuse gives how far behind a partition is, given how far it would be without an excuse.
// It ends the excuse of a partition that has caught up.
func (m *Meter) excuse(s *model.Subscription, p *model.Position, first int64, behind time.Duration) time.Duration {
	g := s.Group
	switch {
	case s.Habit.HasCron():
		if behind == 0 {
			p.ExcusedAt = m.Now
		}
	case behind < habit.CaughtUpWithin && p.AdvancedAt > p.ExcusedAt && !p.Log.Predates(first):
		p.ExcusedAt = 0
	}
	if behind == 0 || p.ExcusedAt == 0 {
		return behind
	}
	m.excused.Partitions++
	m.excused.Lag += p.Reading.Lag
	m.excused.Period = max(m.excused.Period, s.Habit.Cadence(s.Reader()))

	// The others' headway must not hide a member that has stopped.
	workedAt := g.AdvancedAt
	if owner := p.Owner; owner != nil {
		workedAt = max(owner.AdvancedAt, owner.JoinedAt)
	}
	headwayAt := max(p.ExcusedAt, min(g.CatchUp.ShrankAt(), workedAt))
	patience := s.Habit.Patience(s.Reader(), &p.Backlog, g.AdvancedAt)
	return min(behind, max(0, m.Now.Sub(headwayAt)-patience))
}
