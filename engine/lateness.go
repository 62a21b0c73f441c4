package engine

import (
	"cmp"
	"time"

	"lagwatch/engine/habit"
	"lagwatch/engine/series"
)

const (
	// The built-in rules fire above a lateness of 1, and clear below this.
	clearLateness = 0.2
	// A consumer finds a topic's new partitions when it refreshes its metadata, by default every five minutes.
	discoveryTime = 6 * time.Minute
	// After lagwatch was blind, a partition gets its period to commit again, but no more than this.
	longestGrace = 15 * time.Minute
)

func (s *subscription) reader() habit.Reader {
	g := s.group
	return habit.Reader{HadMembers: g.hadMembers, HaveLeft: g.lastMember != nil, Partitions: len(s.positions)}
}

// interval gives how long the group may leave the topic's records uncommitted without being behind.
func (s *subscription) interval() time.Duration { return s.habit.Interval(s.reader()) }

// period is interval without the time for which records are held on purpose.
func (s *subscription) period() time.Duration { return s.habit.Period(s.reader()) }

// commitInterval gives the longest interval of the subject's topics.
func (s *subject) commitInterval() time.Duration {
	var longest time.Duration
	found := false
	for sub := range s.subscriptions() {
		longest = max(longest, sub.interval())
		found = true
	}
	if !found {
		var unlearned habit.Habit
		unlearned.Declare(s.engine.overrideFor(s.group.team, s.group.name, nil).declared())
		return unlearned.Interval(habit.Reader{HadMembers: s.group.hadMembers})
	}
	return longest
}

// latestTopic gives the subject's topic with the greatest lateness, or nil if it has no topic.
// A topic that is never paged for is chosen only if there is no other.
func (s *subject) latestTopic() (latest *subscription) {
	for sub := range s.subscriptions() {
		if latest == nil || sub.isLaterThan(latest) {
			latest = sub
		}
	}
	return latest
}

func (s *subscription) isLaterThan(other *subscription) bool {
	if s.isMuted() != other.isMuted() {
		return other.isMuted()
	}
	return cmp.Compare(s.reading.lateness, other.reading.lateness) > 0
}

func (s *subject) lateAfter() time.Duration {
	if latest := s.latestTopic(); latest != nil {
		return latest.habit.LateAfter()
	}
	return habit.DefaultLateAfter
}

// measureBehind works out behind and lateness for a partition whose oldest unread record is at first.
func (e *Engine) measureBehind(s *subscription, p *position, first int64, age time.Duration) {
	r := &p.reading
	waiting := habit.Waiting{Now: e.now, Log: &p.log.Log, Offset: first, Age: age, SinceAdvance: e.now.Sub(p.advancedAt)}
	behind := s.habit.Behind(s.reader(), &p.backlog, waiting)
	if p.unclaimed && p.owner == nil {
		behind = max(0, behind-max(0, discoveryTime-s.period()/2))
	}

	mayBeExcused := p.excusedAt != 0 || s.habit.HasCron()
	if mayBeExcused {
		behind = e.excuse(s, p, first, behind)
	} else if series.Seconds(behind) > r.behind && e.awaitsFirstCommit(s, p) {
		behind = series.Duration(r.behind)
	}
	if s.group.paged == 0 { // a page ends only once its backlog has gone, or has been learned
		behind = s.habit.OnTrial(s.reader(), &p.backlog, waiting, behind)
	}

	r.behind = series.Seconds(behind)
	r.lateness = s.habit.Lateness(behind, series.Duration(r.lagAge))
	if mayBeExcused && r.lateness > 1 {
		p.excusedAt = 0 // from now on it is an incident, which ends only once the backlog has gone
	}
}

// awaitsFirstCommit reports whether a partition has not yet had its chance to commit, since lagwatch was blind to it
// or since it got a new owner. Until it has, it falls no further behind.
func (e *Engine) awaitsFirstCommit(s *subscription, p *position) bool {
	period := s.period()
	blindUntil := max(p.log.graceEndsAt, s.group.shard.graceEndsAt).Add(-gracePeriod)
	if p.lastCommitAt() < blindUntil && e.now < blindUntil.Add(min(period, longestGrace)) {
		return true
	}
	// Once the group has been paged for, only a commit can show that the partition has recovered.
	if p.reassignedAt == 0 || s.group.paged > 0 {
		return false
	}
	return e.now < p.reassignedAt.Add(min(period, p.rhythm.longestGap()))
}
