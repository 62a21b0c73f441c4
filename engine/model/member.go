package model

import (
	"time"

	"lagwatch/engine/capacity"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// A Member is one consumer of a group.
type Member struct {
	offsets.Member
	Work
	GivenHost string // as the broker wrote it; Host lacks the slash that Java puts before an address
	Index     int    // its place in Group.Members
	JoinedAt  series.Timestamp

	MaxPollInterval time.Duration // 0 if it gave none, or its client means something else by that
}

// Work is what the commits of one consumer have shown.
type Work struct {
	CommittedAt series.Timestamp // its last commit, whether or not that moved forward; 0 if it has made none
	AdvancedAt  series.Timestamp // its last commit that did
	Records     int64            // how far that commit moved forward, over all its partitions
	busyFor     time.Duration    // the time before that commit, if records were waiting throughout; else 0
	stints      capacity.Stints
}

// Committer gives the work of whoever commits on a partition. A commit does not name its sender, so that is taken to be
// the partition's owner.
func (g *Group) Committer(p *Position) *Work {
	if p.Owner != nil {
		return &p.Owner.Work
	}
	return &g.standalone
}

// MembersPerCommit gives how many members have done the work that one committer shows. A share group's offsets move for all.
func (g *Group) MembersPerCommit() int {
	if g.ReadsInCommon() {
		return max(1, len(g.Members))
	}
	return 1
}

// noteMemberCommit credits a partition's committer with a commit of some records.
func (g *Group) noteMemberCommit(p *Position, records int64, at series.Timestamp) {
	m := g.Committer(p)
	if at.Sub(m.CommittedAt) >= commitBurst { // otherwise this is one more partition of the same commit
		g.beginStint(m, at)
		m.Records = 0
		m.busyFor = 0
		if arrears := &p.troubleOrNone().arrears; arrears.Exists() && m.CommittedAt >= arrears.SeenAt() {
			m.busyFor = at.Sub(m.CommittedAt)
		}
	}
	m.CommittedAt = max(m.CommittedAt, at)
	m.Records += records
	if records > 0 {
		m.AdvancedAt = max(m.AdvancedAt, at)
	}
	if m.busyFor > 0 && m.Records > 0 && p.Owner != nil {
		g.TimePerRecord = m.busyFor / time.Duration(m.Records)
	}
}

func (g *Group) beginStint(m *Work, at series.Timestamp) {
	pace := g.Diagnosis.Cause.Pace()
	if g.Diagnosis.Draining {
		pace = diagnose.UsualPace
	}
	var took time.Duration
	if m.CommittedAt > g.MembersAt {
		took = at.Sub(m.CommittedAt) * time.Duration(g.MembersPerCommit())
	}
	if g.Capacity.BeginStint(&m.stints, took, pace, at) {
		g.Unsaved = true
	}
}
