package model

import (
	"slices"
	"time"

	"lagwatch/engine/normal"
	"lagwatch/engine/series"
)

// A trouble that began before the first poll has no onset that is exact enough to link it to others.
// But its commits and the timestamps of its records still tell a person when it began.

// Onset gives when a group's present trouble began. It is zero if the group has none, or that is not known.
func (c *Cluster) Onset(group string) time.Time {
	g := c.Groups[group]
	if g == nil {
		return time.Time{}
	}
	if t := g.Link.Unwell; t != nil && t.Onset != 0 {
		return t.Onset.Time()
	}

	onset := series.Never
	for _, s := range g.Topics {
		for _, p := range s.Positions {
			_, isOld := g.OldBacklog(s, p)
			isPartOfIt := p.Lag > 0 && s.LatenessOf(p) >= g.Reading.Lateness/2
			if isPartOfIt && !isOld && !s.Abandoned && p.HasOffset() && p.Log.Known() {
				onset = min(onset, c.unwatchedOnset(s, p))
			}
		}
	}
	if onset == series.Never {
		return time.Time{}
	}
	return onset.Time()
}

// unwatchedOnset gives when a partition fell behind, or Never unless it is known to have done so before the first poll.
func (c *Cluster) unwatchedOnset(s *Subscription, p *Position) series.Timestamp {
	commits, firstPoll := p.AppendCommits(nil), p.Log.FirstPoll.At
	usualWait := s.Interval() + normal.CaughtUpWithin
	isDated, hasMoved := !s.Group.MembersArePolled, p.AdvancedAt >= firstPoll

	onset := series.Never
	switch {
	case !isDated:
		if commits[0].Offset == p.Offset {
			onset = p.pastArrival(p.Offset, commits)
		}
	case !hasMoved && p.wasFedBy(p.AdvancedAt):
		onset = p.AdvancedAt // the brokers' clocks are to be trusted more than the producers'
	case !hasMoved:
		onset = max(p.AdvancedAt, p.pastArrival(p.Offset, commits))
	case len(p.Log.Estimates) > 0:
		onset = p.slowdownOnset(commits, usualWait)
	}
	if onset >= firstPoll || c.Now.Sub(onset) <= usualWait {
		return series.Never
	}
	return onset
}

// wasFedBy reports whether the records' timestamps allow that the oldest unread one had come by about some time.
func (p *Position) wasFedBy(at series.Timestamp) bool {
	estimates := p.Log.Estimates
	isQuietLater := func(e series.Sample) bool { return e.At.Sub(at) > normal.CaughtUpWithin && e.Offset <= p.Offset }
	return len(estimates) > 0 && !slices.ContainsFunc(estimates, isQuietLater)
}

// pastArrival gives when the record at an offset was written. Without its timestamp, traffic is taken to have
// gone on at the pace of the commits. It is Never if nothing tells, or there is no such record yet.
func (p *Position) pastArrival(offset int64, commits series.History) series.Timestamp {
	l := p.Log
	first := l.FirstPoll
	switch {
	case offset >= l.End:
		return series.Never
	case !l.Predates(offset):
		return l.Ends.PassedAt(offset)
	case len(l.Estimates) > 0:
		return append(slices.Clone(l.Estimates), first).PassedAt(offset)
	}
	rate := commits.Rate(p.AdvancedAt.Add(-5*time.Minute), p.AdvancedAt)
	if !(rate > 0) {
		return series.Never
	}
	// Traffic varies, so a backlog that is anywhere near to filling the time since the last advance is taken to.
	if filled := float64(first.Offset-offset) / rate; filled < first.At.Sub(p.AdvancedAt).Seconds()/2 {
		return first.At.Add(-series.Duration(filled))
	}
	return p.AdvancedAt
}

// slowdownOnset follows the waits that the last commits have left back to nothing, at the rate at which they grew.
// It is Never unless an earlier commit had kept up. A mere guess would scatter the onsets of one storm.
func (p *Position) slowdownOnset(commits series.History, usualWait time.Duration) series.Timestamp {
	waitAt := func(commit series.Sample) time.Duration {
		return commit.At.Sub(min(commit.At, p.pastArrival(commit.Offset, commits)))
	}
	isBehind := func(commit series.Sample) bool {
		return waitAt(commit) > usualWait+p.Log.FirstPoll.At.Sub(commit.At)/30 // the estimates get rougher with age
	}
	i := len(commits)
	for i > 0 && isBehind(commits[i-1]) {
		i--
	}
	if i == 0 || i == len(commits) {
		return series.Never
	}

	keptUp, first, last := commits[i-1], commits[i], commits.Last()
	onset := first.At.Add(-waitAt(first))
	const slowestGrowth = 0.1 // below this, chance would decide where the line ends
	if growth := (waitAt(last) - waitAt(first)).Seconds() / last.At.Sub(first.At).Seconds(); growth >= slowestGrowth {
		onset = min(onset, first.At.Add(-series.Duration(waitAt(first).Seconds()/growth)))
	}
	return max(onset, keptUp.At.Add(-2*waitAt(keptUp))) // a short wait cannot have been growing for long
}
