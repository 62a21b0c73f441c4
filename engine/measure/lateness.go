package measure

import (
	"cmp"
	"time"

	"lagwatch/engine/habit"
	"lagwatch/engine/model"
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
		var unlearned habit.Habit
		unlearned.Declare(s.Meter.declared(s.Group))
		return unlearned.Interval(habit.Reader{HadMembers: s.Group.HadMembers})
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

func (s *Subject) lateAfter() time.Duration {
	if latest := s.latestTopic(); latest != nil {
		return latest.Habit.LateAfter()
	}
	return habit.DefaultLateAfter
}

// measureBehind works out behind and lateness for a partition whose oldest unread record is at first.
func (m *Meter) measureBehind(s *model.Subscription, p *model.Position, first int64, age time.Duration) {
	r := &p.Reading
	waiting := habit.Waiting{Now: m.Now, Log: &p.Log.Log, Offset: first, Age: age, SinceAdvance: m.Now.Sub(p.AdvancedAt)}
	behind := s.Habit.Behind(s.Reader(), &p.Backlog, waiting)
	if p.Unclaimed && p.Owner == nil {
		behind = max(0, behind-max(0, discoveryTime-s.Period()/2))
	}

	mayBeExcused := p.ExcusedAt != 0 || s.Habit.HasCron()
	if mayBeExcused {
		behind = m.excuse(s, p, first, behind)
	} else if series.Seconds(behind) > r.Behind && m.awaitsFirstCommit(s, p) {
		behind = series.Duration(r.Behind)
	}
	if s.Group.Paged == 0 { // a page ends only once its backlog has gone, or has been learned
		behind = s.Habit.OnTrial(s.Reader(), &p.Backlog, waiting, behind)
	}

	r.Behind = series.Seconds(behind)
	r.Lateness = s.Habit.Lateness(behind, series.Duration(r.LagAge))
	if mayBeExcused && r.Lateness > 1 {
		p.ExcusedAt = 0 // from now on it is an incident, which ends only once the backlog has gone
	}
}

// awaitsFirstCommit reports whether a partition has not yet had its chance to commit, since lagwatch was blind to it
// or since it got a new owner. Until it has, it falls no further behind.
func (m *Meter) awaitsFirstCommit(s *model.Subscription, p *model.Position) bool {
	period := s.Period()
	blindUntil := max(p.Log.GraceEndsAt, s.Group.Shard.GraceEndsAt).Add(-model.GracePeriod)
	if p.LastCommitAt() < blindUntil && m.Now < blindUntil.Add(min(period, model.LongestGrace)) {
		return true
	}
	// Once the group has been paged for, only a commit can show that the partition has recovered.
	if p.ReassignedAt == 0 || s.Group.Paged > 0 {
		return false
	}
	return m.Now < p.ReassignedAt.Add(min(period, p.Rhythm.LongestGap()))
}
