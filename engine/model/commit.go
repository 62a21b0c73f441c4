package model

import (
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/habit"
	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// Commits that are closer together than this count as one. Some clients commit several times in a burst,
// which says nothing about how often they commit.
const commitBurst = 50 * time.Millisecond

func (c *Cluster) applyCommit(event *offsets.Event) {
	if event.Offset < 0 { // a client can commit -1, which deletes its offset
		c.deleteCommit(event)
		return
	}
	g := c.findGroup(event.Group, event.Shard)
	if g == nil {
		return
	}
	s, p := c.findPosition(g, event.Topic, event.Partition)
	if p == nil {
		return
	}
	if !p.Committed && p.Owner == nil {
		p.Owner = g.findOwner(event.Topic, event.Partition)
	}
	at := c.recordTime(g.Shard, event)
	if event.TS.After(c.KafkaTime) && !g.MembersArePolled {
		c.KafkaTime = event.TS
	}
	if p.IsOwned() && !s.Habit.IsPresent() {
		c.notePresence(s, at)
	}

	g.noteLostSkipped(s, p, event.Offset, at)
	if p.unverified {
		p.uncommit() // its shard is being read again, so its past commits are about to come once more
	}
	if !p.WasCommitted && g.Paged == 0 {
		p.ExcusedAt = at
	}
	if g.noteReset(s, p, event.Offset, at) {
		p.forgetCommits() // the jump is no part of its rate
		p.Backlog = habit.Backlog{}
	}
	c.learnFromCommit(s, p, event.Offset, at)
	s.Successor = ""
	p.commit(event.Offset, at, c.Now)
	s.CommittedAt = max(s.CommittedAt, at)
	g.committedAt = max(g.committedAt, at)
	c.CommitCount++
}

func (c *Cluster) deleteCommit(event *offsets.Event) {
	g := c.Groups[event.Group]
	if g == nil {
		return
	}
	if s, p := g.LookUp(event.Topic, event.Partition); p != nil {
		if p.IsOwned() && p.Reading.Lateness >= ClearLateness { // it stays, but starts again from the log's end
			g.NoteWriteOff(WriteOff{Kind: OffsetsDeleted, At: c.Now, Topic: s.Topic.Name, Records: int64(p.Reading.Lag)})
		}
		p.uncommit()
		c.prune(s)
	}
}

// noteLostSkipped counts the deleted records that a commit jumps over during an incident.
func (g *Group) noteLostSkipped(s *Subscription, p *Position, offset int64, at series.Timestamp) {
	if !p.HasOffset() || g.Firing == 0 {
		return
	}
	if records := min(offset-p.Offset, p.Log.Lost(p.Offset)); records > 0 {
		g.NoteWriteOff(WriteOff{Kind: LostJumpedOver, At: at, Topic: s.Topic.Name, Records: records})
		g.SkippedAt = at
	}
}

// learnFromCommit tells the topic's habit and the partition's owner of a commit.
// It must be called before the position takes the commit.
func (c *Cluster) learnFromCommit(s *Subscription, p *Position, offset int64, at series.Timestamp) {
	g := s.Group
	var moved int64
	if p.HasOffset() {
		moved = offset - p.Offset
	}
	if last := p.LastCommitAt(); last != 0 && at.Sub(last) >= commitBurst {
		s.Habit.NoteGap(at.Sub(last))
	}
	g.noteMemberCommit(p, max(0, moved), at)

	switch {
	case moved > 0:
		c.observer.Advancing(s, p, at)
		c.learnFromAdvance(s, p, offset, at)
		wasBehind := p.Reading.Fresh && p.Reading.Behind >= diagnose.HealthyWithin.Seconds() && c.CanJudge(g)
		g.Committer(p).stints.Add(moved, wasBehind)
		g.AdvancedAt = max(g.AdvancedAt, at)
	case moved < 0:
		p.Backlog = habit.Backlog{}
		// A first commit moves nothing back, since the offset before it was only assumed.
		if p.WasCommitted && p.Log.IsRewind(p.Offset, offset, at) {
			p.RewoundFrom = min(p.Offset, p.Log.End)
			p.ExcusedAt = 0
			g.Diagnosis.MakeDue()
		}
	}
}

func (c *Cluster) learnFromAdvance(s *Subscription, p *Position, offset int64, at series.Timestamp) {
	g, l := s.Group, p.Log
	explained := s.Habit.NoteAdvance(s.Reader(), &p.Backlog, &g.Stops, habit.Advance{
		At:                   at,
		Log:                  &l.Log,
		From:                 p.Offset,
		To:                   offset,
		Measured:             l.Known() && l.Ends[0].At <= p.AdvancedAt && at < c.StaleAt(l),
		PartitionCommittedAt: p.LastCommitAt(),
		PartitionAdvancedAt:  p.AdvancedAt,
		GroupAdvancedAt:      g.AdvancedAt,
		MemberLostAt:         g.Rebalances.Losses[0],
	})
	if explained {
		g.NoteWriteOff(WriteOff{Kind: learned, At: at, Topic: s.Topic.Name})
	}
}
