package engine

import (
	"time"

	"lagwatch/offsets"
)

// A member is one consumer, with what its commits have shown.
type member struct {
	offsets.Member
	joinedAt    instant
	committedAt instant // whether or not it advanced; 0 if it never has
	records     int64   // that its last commit advanced by, over all its partitions
	busyFor     instant // the time before that commit, if records were waiting throughout; else 0
}

// workerOf gives a partition's owner, or what stands for the consumers that did not join.
func (g *group) workerOf(p *position) *member {
	if p.owner != nil {
		return p.owner
	}
	return &g.outsiders
}

func (m *member) noteCommit(g *group, p *position, records int64, at instant) {
	if at-m.committedAt >= burst {
		m.records = 0
		m.busyFor = 0
		if p.backlog.from != 0 && m.committedAt >= p.backlog.to {
			m.busyFor = at - m.committedAt
		}
	}
	m.committedAt = max(m.committedAt, at)
	m.records = m.records + records
	if m.busyFor > 0 && m.records > 0 && p.owner != nil {
		g.perRecord = m.busyFor / instant(m.records)
	}
}

// sinceCommit falls back on the partition's own, for an owner that has not committed yet.
func (g *group) sinceCommit(p *position) float64 {
	last := max(g.workerOf(p).committedAt, p.recent[0])
	if last == 0 || p.reading.at == 0 {
		return nan
	}
	return max(0, p.reading.at-last).seconds()
}

func (g *group) recordsPerCommit(p *position) float64 {
	if m := g.workerOf(p); m.committedAt != 0 {
		return float64(m.records)
	}
	return nan
}

func (m *member) maxPollInterval() instant {
	return instant(m.MaxPollIntervalMS) * instant(time.Millisecond)
}

// pollUsage rests on a Java consumer's committing only between two polls.
func (g *group) pollUsage(p *position) float64 {
	m := p.owner
	if m == nil || m.MaxPollIntervalMS <= 0 {
		return nan
	}
	silent := min(p.reading.lagAge, (p.reading.at - max(m.committedAt, m.joinedAt)).seconds())
	return max(0, silent-g.interval().seconds()) / m.maxPollInterval().seconds()
}

func (s *subject) idleMembers() (idle float64) {
	for _, m := range s.group.members {
		owns := false
		for topic, partitions := range m.Assigned {
			owns = owns || (len(partitions) > 0 && (s.subscription == nil || topic == s.subscription.topic.name))
		}
		if !owns {
			idle++
		}
	}
	return idle
}
