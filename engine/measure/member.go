package measure

import (
	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

func (s *Subject) pollUsage() float64 {
	if s.Group.MaxPollInterval <= 0 { // no member has one
		return nan
	}
	return s.worst(series.Max, pollUsageOf)
}

// idleMembers counts the members that own no partition of the subject.
func (s *Subject) idleMembers() (idle float64) {
	if s.Group.MembersAreCounted {
		return nan
	}
	for _, m := range s.Group.Members {
		if !s.isAssignedTo(m) {
			idle++
		}
	}
	return idle
}

func (s *Subject) isAssignedTo(m *model.Member) bool {
	for topic, partitions := range m.Assigned {
		if len(partitions) > 0 && (s.Subscription == nil || topic == s.Subscription.Topic.Name) {
			return true
		}
	}
	return false
}

// sinceCommit gives the seconds since a partition's owner last committed. For an owner that has not committed yet,
// it counts from the partition's own last commit.
func sinceCommit(g *model.Group, p *model.Position) float64 {
	last := max(g.Committer(p).CommittedAt, p.LastCommitAt())
	if last == 0 || p.MeasuredAt == 0 {
		return nan
	}
	return series.Seconds(max(0, p.MeasuredAt.Sub(last)))
}

func recordsPerCommit(g *model.Group, p *model.Position) float64 {
	m := g.Committer(p)
	if m.CommittedAt == 0 {
		return nan
	}
	return float64(m.Records)
}

// pollUsageOf gives the share of max.poll.interval.ms that a partition's owner has used up. A Java consumer commits
// only between two polls, so one that has records waiting and does not commit has not polled.
func pollUsageOf(s *model.Subscription, p *model.Position) float64 {
	m := p.Owner
	if m == nil || m.MaxPollInterval <= 0 {
		return nan
	}
	lastSeen := max(m.CommittedAt, m.JoinedAt, s.Group.Shard.Outage.EndedAt)
	silentFor := min(p.LagAge, series.Seconds(p.MeasuredAt.Sub(lastSeen)))
	return max(0, silentFor-series.Seconds(s.Interval())) / series.Seconds(m.MaxPollInterval)
}
