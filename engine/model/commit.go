package model

import (
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// Commits that are closer together than this count as one. Some clients commit several times in a burst,
// which says nothing about how often they commit.
const commitBurst = 50 * time.Millisecond

// These are of the traffic over which a commit goes back. A shorter rewind is never named as a cause, and a longer step is never excused.
const (
	shortestRewind  = 30 * time.Second
	longestStepBack = 3 * time.Minute
)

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
	if c.IsScraped && g.Shard.State == offsets.Live {
		at = c.dateScrapedCommit(g, p, event.Offset)
	}
	if !s.Habit.IsPresent() && (p.IsOwned() || (g.MembersAreCounted && len(g.Members) > 0)) {
		c.notePresence(s, at)
	}

	g.noteLostSkipped(s, p, event.Offset, at)
	if p.unverified {
		p.uncommit() // its shard is being read again, so its past commits are about to come once more
	}
	if !p.WasCommitted && !s.IsLate {
		p.ExcusedAt = at
	}
	if g.noteReset(s, p, event.Offset, at) || g.noteLeap(s, p, event.Offset, at) {
		p.forgetCommits() // the jump is no part of its rate
		p.setBacklog(normal.Backlog{})
	}
	c.learnFromCommit(s, p, event.Offset, at)
	if len(g.Members) > 0 || g.assignsItself { // a group may be given its successor's offsets before it takes over again
		s.Successor.Clear()
	}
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
		if p.IsOwned() && s.LatenessOf(p) >= ClearLateness { // it stays, but starts again from the log's end
			g.NoteWriteOff(WriteOff{Kind: OffsetsDeleted, At: c.Now, Topic: s.Topic.Name, Records: int64(p.Lag)})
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
	g.noteMemberCommit(p, max(0, moved), at)

	switch {
	case moved > 0 && !c.hasWatchedWait(g, p):
		g.AdvancedAt = max(g.AdvancedAt, at)
	case moved > 0:
		if !c.repeatsPastCommit(s, p, moved, at) {
			c.observer.Advancing(s, p, at)
			c.learnFromAdvance(s, p, offset, at)
		}
		wasBehind := p.Fresh && p.Behind() >= diagnose.HealthyWithin.Seconds() && c.CanJudge(g)
		g.Committer(p).stints.Add(moved, wasBehind)
		g.AdvancedAt = max(g.AdvancedAt, at)
	case moved < 0:
		g.noteStepBack(s, p, offset, at)
	}
}

// A pastCommit is all that a commit can teach which no watermark covers: how long a member took between two commits.
type pastCommit struct {
	subscription           *Subscription
	at, previous, advanced series.Timestamp
	isBusy                 bool
}

// repeatsPastCommit reports whether another partition of the same commit has taught as much already.
// A start reads millions of those.
func (c *Cluster) repeatsPastCommit(s *Subscription, p *Position, moved int64, at series.Timestamp) bool {
	if s.Group.Shard.LiveAt != 0 || (p.Log.Known() && p.Log.FirstPoll.At <= at) {
		return false
	}
	last, isBusy := &c.lastPastCommit, moved >= normal.BusyCommit
	if last.subscription == s && last.at == at && last.previous == p.offsetAt && last.advanced == p.AdvancedAt && (last.isBusy || !isBusy) {
		return true
	}
	*last = pastCommit{subscription: s, at: at, previous: p.offsetAt, advanced: p.AdvancedAt, isBusy: isBusy}
	return false
}

// noteStepBack tells a reset of the group's offsets from a small step back, as when two commits pass each other.
// The records of that are no later than they were, as long as the group goes on.
func (g *Group) noteStepBack(s *Subscription, p *Position, offset int64, at series.Timestamp) {
	p.setBacklog(normal.Backlog{})
	if !p.WasCommitted { // the offset before it was only assumed
		s.Habit.NoteOpening(&p.pace, &p.Log.Log, offset, at)
		g.CatchUp.Open().Remeasure()
		return
	}
	wentBack := p.Log.Between(offset, p.Offset, at)
	switch {
	case wentBack > longestStepBack:
		p.ExcusedAt = 0
	case p.ExcusedAt == 0 && s.LatenessOf(p) < ClearLateness && !s.IsLate:
		p.ExcusedAt = at
	}
	if wentBack >= shortestRewind {
		p.openTrouble().rewoundFrom = min(p.Offset, p.Log.End)
		g.Diagnosis.MakeDue()
	}
}

func (c *Cluster) learnFromAdvance(s *Subscription, p *Position, offset int64, at series.Timestamp) {
	g, l := s.Group, p.Log
	seenAt := at
	if c.IsScraped {
		seenAt = c.Now
	}
	backlog, stops := p.Backlog(), g.Stops.Get()
	explained := s.Habit.NoteAdvance(s.Reader(), &backlog, &stops, &normal.Advance{
		At:                   at,
		SeenAt:               seenAt,
		Log:                  &l.Log,
		From:                 p.Offset,
		To:                   offset,
		Measured:             l.Known() && l.FirstPoll.At <= p.AdvancedAt && at < c.StaleAt(l),
		Excused:              p.ExcusedAt != 0,
		PartitionCommittedAt: p.LastCommitAt(),
		PartitionAdvancedAt:  p.AdvancedAt,
		GroupAdvancedAt:      g.AdvancedAt,
		MemberLostAt:         g.Rebalances.Get().Losses[0],
	})
	p.setBacklog(backlog)
	if stops != (normal.Stops{}) {
		*g.Stops.Open() = stops
	}
	if explained {
		g.NoteWriteOff(WriteOff{Kind: learned, At: at, Topic: s.Topic.Name})
	}
}
