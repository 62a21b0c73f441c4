package measure

import (
	"cmp"
	"time"

	"lagwatch/engine/model"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
)

// A consumer finds a topic's new partitions when it refreshes its metadata, by default every five minutes.
const discoveryTime = 6 * time.Minute

// CommitInterval gives the longest interval of the subject's topics.
func (s *Subject) CommitInterval() time.Duration {
	var longest time.Duration
	found := false
	for sub := range s.Subscriptions() {
		longest = max(longest, sub.Interval())
		found = true
	}
	if !found {
		var unlearned normal.Habit
		unlearned.Declare(s.Meter.declared(s.Group))
		return unlearned.Interval(normal.Reader{HadMembers: s.Group.HadMembers})
	}
	return longest
}

// latestTopic gives the subject's topic with the greatest lateness, or nil if it has no topic.
// A topic that is never paged for is chosen only if there is no other.
func (s *Subject) latestTopic() (latest *model.Subscription) {
	for sub := range s.Subscriptions() {
		if latest == nil || IsLaterThan(sub, latest) {
			latest = sub
		}
	}
	return latest
}

// IsLaterThan puts a topic that is never paged for last.
func IsLaterThan(s *model.Subscription, other *model.Subscription) bool {
	if s.IsMuted() != other.IsMuted() {
		return other.IsMuted()
	}
	return cmp.Compare(s.Reading.Lateness, other.Reading.Lateness) > 0
}

func (s *Subject) declaredLateAfter() time.Duration {
	if latest := s.latestTopic(); latest != nil {
		return latest.Habit.Declared().LateAfter
	}
	return 0
}

// measureBehind works out behind and lateness for a partition whose oldest unread record is at first.
func (m *Meter) measureBehind(s *model.Subscription, p *model.Position, first int64, age time.Duration, wasBehind float64) {
	waiting := normal.Waiting{Now: m.Now, Log: &p.Log.Log, Offset: first, Age: age, SinceAdvance: m.Now.Sub(p.AdvancedAt), IsLate: s.IsLate}
	if m.allowed == (normal.Allowances{}) {
		m.allowed = s.Habit.Allowances(s.Reader(), m.Now)
	}
	behind := m.allowed.Behind(new(p.Backlog()), &waiting)
	if p.Unclaimed && p.Owner == nil {
		behind = max(0, behind-max(0, discoveryTime-s.Period()/2))
	}

	// A new owner starts its timer anew. Once the topic is late, only a commit can show that the partition has recovered.
	if stillSince := m.Now.Add(-series.Duration(p.StalledFor())); p.ReassignedAt() > stillSince && !s.IsLate {
		behind = max(0, behind-min(s.Habit.Cadence(s.Reader()), p.ReassignedAt().Sub(stillSince)))
	}
	if series.Seconds(behind) > wasBehind && p.ExcusedAt == 0 && m.mayHaveMissedCommit(s, p) {
		behind = series.Duration(wasBehind)
	}
	behind = m.discountLegacy(s, p, first, behind)
	behind = m.excuse(s, p, first, behind)

	p.SetBehind(behind)
	if behind >= normal.OverdueAfter {
		p.KeepFirstSight()
	}
}

// mayHaveMissedCommit reports whether a partition has had no chance to commit since lagwatch was blind to it.
// Until it has, it falls no further behind.
func (m *Meter) mayHaveMissedCommit(s *model.Subscription, p *model.Position) bool {
	blindUntil := max(p.Log.GraceEndsAt, s.Group.Shard.GraceEndsAt).Add(-model.GracePeriod)
	return p.LastCommitAt() < blindUntil && m.Now < blindUntil.Add(min(s.Period(), model.LongestGrace))
}

// noteLateness is called for a topic that was just measured.
func (m *Meter) noteLateness(s *model.Subscription) {
	switch lateness := s.Reading.Lateness; {
	case lateness > 1 && !s.IsLate:
		s.SetLate(m.Now)
	case !s.IsLate:
	case !(lateness < model.ClearLateness):
		s.UnclearAt = m.Now
	case m.Now.Sub(s.UnclearAt) > time.Minute:
		topic := m.Part(s, nil)
		s.IsLate = topic.PredatesHistory()
	}
}

// noteBehind is called for a group that was just measured, with the time before. A time of blindness adds nothing.
func (m *Meter) noteBehind(g *model.Group, measuredAt series.Timestamp) {
	const noise = 0.1 // of lateness
	switch elapsed := m.Now.Sub(measuredAt); {
	case !g.Reading.Fresh:
	case !(g.Reading.Lateness > noise):
		g.BehindFor = 0
	case elapsed <= m.StaleAfter:
		g.BehindFor += elapsed
	}
}

func (s *Subject) behindFor() float64 {
	if s.Group.Reading.At == 0 {
		return nan
	}
	return series.Seconds(s.Group.BehindFor)
}
