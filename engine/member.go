package engine

import (
	"time"

	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// A member is one consumer of a group, with what its commits have shown.
type member struct {
	offsets.Member
	index       int // its place in group.members
	joinedAt    series.Timestamp
	committedAt series.Timestamp // its last commit, whether or not that moved forward; 0 if it has made none
	advancedAt  series.Timestamp // its last commit that did
	records     int64            // how far that commit moved forward, over all its partitions
	busyFor     time.Duration    // the time before that commit, if records were waiting throughout; else 0
	stints      [3]stint         // newest first
}

// committer gives the member that commits on a partition. A commit does not name its sender, so that is taken to be
// the partition's owner.
func (g *group) committer(p *position) *member {
	if p.owner != nil {
		return p.owner
	}
	return &g.standalone
}

// noteMemberCommit credits a partition's committer with a commit of some records.
func (g *group) noteMemberCommit(p *position, records int64, at series.Timestamp) {
	m := g.committer(p)
	if at.Sub(m.committedAt) >= commitBurst { // otherwise this is one more partition of the same commit
		g.beginStint(m, at)
		m.records = 0
		m.busyFor = 0
		if p.backlog.Exists() && m.committedAt >= p.backlog.SeenAt() {
			m.busyFor = at.Sub(m.committedAt)
		}
	}
	m.committedAt = max(m.committedAt, at)
	m.records += records
	if records > 0 {
		m.advancedAt = max(m.advancedAt, at)
	}
	if m.busyFor > 0 && m.records > 0 && p.owner != nil {
		g.timePerRecord = m.busyFor / time.Duration(m.records)
	}
}

// sinceCommit gives the seconds since a partition's owner last committed. For an owner that has not committed yet,
// it counts from the partition's own last commit.
func (g *group) sinceCommit(p *position) float64 {
	last := max(g.committer(p).committedAt, p.lastCommitAt())
	if last == 0 || p.reading.at == 0 {
		return nan
	}
	return series.Seconds(max(0, p.reading.at.Sub(last)))
}

func (g *group) recordsPerCommit(p *position) float64 {
	m := g.committer(p)
	if m.committedAt == 0 {
		return nan
	}
	return float64(m.records)
}

func (m *member) maxPollInterval() time.Duration {
	return time.Duration(m.MaxPollIntervalMS) * time.Millisecond
}

// pollUsage gives the share of max.poll.interval.ms that a partition's owner has used up. A Java consumer commits
// only between two polls, so one that has records waiting and does not commit has not polled.
func (s *subscription) pollUsage(p *position) float64 {
	m := p.owner
	if m == nil || m.MaxPollIntervalMS <= 0 {
		return nan
	}
	lastSeen := max(m.committedAt, m.joinedAt, s.group.shard.outage.endedAt)
	silentFor := min(p.reading.lagAge, series.Seconds(p.reading.at.Sub(lastSeen)))
	return max(0, silentFor-series.Seconds(s.interval())) / series.Seconds(m.maxPollInterval())
}

func (s *subject) pollUsage() float64 {
	if s.position != nil {
		return s.subscription.pollUsage(s.position)
	}
	greatest := nan
	for sub := range s.subscriptions() {
		for _, p := range sub.positions {
			greatest = series.Max(greatest, sub.pollUsage(p))
		}
	}
	return greatest
}

// idleMembers counts the members that own no partition of the subject.
func (s *subject) idleMembers() (idle float64) {
	for _, m := range s.group.members {
		if !s.isAssignedTo(m) {
			idle++
		}
	}
	return idle
}

func (s *subject) isAssignedTo(m *member) bool {
	for topic, partitions := range m.Assigned {
		if len(partitions) > 0 && (s.subscription == nil || topic == s.subscription.topic.name) {
			return true
		}
	}
	return false
}
