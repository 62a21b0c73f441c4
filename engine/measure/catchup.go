package measure

import (
	"time"

	"lagwatch/engine/model"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
)

// Nobody is woken for a backlog that began with no fault and is being worked off: each member advances, and the backlog
// will have gone in a reasonable time. A partition is excused when the group first reads it, when a job's run begins, after
// an outage of Kafka or a small step back, in a burst, and for as long as it keeps to a declared schedule.

// excuse gives how far behind a partition is, given how far it would be without an excuse.
func (m *Meter) excuse(s *model.Subscription, p *model.Position, first int64, behind time.Duration) time.Duration {
	g := s.Group
	m.updateExcuse(s, p, first, behind)
	if (p.ExcusedAt == 0 && !p.InBurst()) || (behind == 0 && !p.HasBacklog()) {
		return behind
	}
	m.excused.Partitions++
	m.excused.Lag += p.Lag
	m.excused.Period = max(m.excused.Period, s.Habit.Cadence(s.Reader()))
	m.excused.Within = max(m.excused.Within, normal.BurstWithin)
	if p.ExcusedAt != 0 {
		m.excused.Within = normal.BackfillWithin
	}

	headwayAt := max(p.ExcusedAt, min(g.CatchUp.Get().ShrankAt(), workedAt(g, p, p.AdvancedAt > p.ExcusedAt)))
	behind = min(behind, max(0, m.Now.Sub(headwayAt)-s.Habit.Patience(s.Reader(), p.Backlog(), g.AdvancedAt)))

	if s.Habit.Lateness(behind, series.Duration(p.LagAge)) > 1 { // from now on it is an incident
		p.ExcusedAt = 0
		p.SetInBurst(false)
	}
	return behind
}

// workedAt gives when a partition's reader last showed that it works through a backlog. The others' headway must hide
// neither a member that has stopped, nor a partition that its owner has begun on and given up.
func workedAt(g *model.Group, p *model.Position, hasBegun bool) series.Timestamp {
	at := g.AdvancedAt
	if owner := p.Owner; owner != nil {
		at = max(owner.AdvancedAt, owner.JoinedAt)
	}
	if hasBegun {
		return min(at, p.AdvancedAt.Add(normal.LongestTurn))
	}
	return at
}

// updateExcuse ends the excuse of a partition that has caught up, and begins those that no event marks.
func (m *Meter) updateExcuse(s *model.Subscription, p *model.Position, first int64, behind time.Duration) {
	switch {
	case s.Habit.HasCron():
		if behind == 0 {
			p.ExcusedAt = m.Now
		}
	case behind < normal.CaughtUpWithin:
		p.SetInBurst(false)
		if p.AdvancedAt > p.ExcusedAt && !p.Log.Predates(first) && !p.HasBacklog() {
			p.ExcusedAt = 0
		}
	case p.ExcusedAt != 0 || p.InBurst() || s.IsLate:
	case !p.WasCommitted && s.Group.CatchUp.Get().IsBackfill(): // it waits for its turn in the group's first read
		p.ExcusedAt = m.Now
	default: // far more waits than the traffic of before would have brought
		arrivedAt := p.ArrivalOf(first).Add(-m.StaleAfter / model.StalePolls)
		usual := p.Log.Ends.Rate(arrivedAt.Add(-normal.BurstWithin), arrivedAt)
		p.SetInBurst(p.Lag > 2*usual*p.LagAge)
	}
}
