package engine

import (
	"time"

	"lagwatch/engine/habit"
	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// Commits that are closer together than this count as one. Some clients commit several times in a burst,
// which says nothing about how often they commit.
const commitBurst = 50 * time.Millisecond

func (e *Engine) applyCommit(event *offsets.Event) {
	if event.Offset < 0 { // a client can commit -1, which deletes its offset
		e.deleteCommit(event)
		return
	}
	g := e.group(event.Group, event.Shard)
	if g == nil {
		return
	}
	s, p := e.position(g, event.Topic, event.Partition)
	if p == nil {
		return
	}
	if !p.committed && p.owner == nil {
		p.owner = g.findOwner(event.Topic, event.Partition)
	}
	at := e.recordTime(g.shard, event)
	if event.TS.After(e.kafkaTime) && !g.membersArePolled {
		e.kafkaTime = event.TS
	}
	if p.isOwned() && !s.habit.IsPresent() {
		e.notePresence(s, at)
	}

	g.noteLostSkipped(s, p, event.Offset, at)
	if p.unverified {
		p.uncommit() // its shard is being read again, so its past commits are about to come once more
	}
	if !p.wasCommitted && g.paged == 0 {
		p.excusedAt = at
	}
	if g.noteReset(s, p, event.Offset, at) {
		p.forgetCommits() // the jump is no part of its rate
		p.backlog = habit.Backlog{}
	}
	e.learnFromCommit(s, p, event.Offset, at)
	s.successor = ""
	p.commit(event.Offset, at, e.now)
	s.committedAt = max(s.committedAt, at)
	g.committedAt = max(g.committedAt, at)
	e.stats.Commits++
}

func (e *Engine) deleteCommit(event *offsets.Event) {
	g := e.groups[event.Group]
	if g == nil {
		return
	}
	if s, p := g.lookUp(event.Topic, event.Partition); p != nil {
		if p.isOwned() && p.reading.lateness >= clearLateness { // it stays, but starts again from the log's end
			g.writeOff(writeOff{kind: offsetsDeleted, at: e.now, topic: s.topic.name, records: int64(p.reading.lag)})
		}
		p.uncommit()
		e.prune(s)
	}
}

// noteLostSkipped counts the deleted records that a commit jumps over during an incident.
func (g *group) noteLostSkipped(s *subscription, p *position, offset int64, at series.Timestamp) {
	if !p.hasOffset() || g.firing == 0 {
		return
	}
	if records := min(offset-p.offset, p.log.Lost(p.offset)); records > 0 {
		g.writeOff(writeOff{kind: lostJumpedOver, at: at, topic: s.topic.name, records: records})
		g.skippedAt = at
	}
}

// learnFromCommit tells the topic's habit and the partition's owner of a commit.
// It must be called before the position takes the commit.
func (e *Engine) learnFromCommit(s *subscription, p *position, offset int64, at series.Timestamp) {
	g := s.group
	var moved int64
	if p.hasOffset() {
		moved = offset - p.offset
	}
	if last := p.lastCommitAt(); last != 0 && at.Sub(last) >= commitBurst {
		s.habit.NoteGap(at.Sub(last))
	}
	g.noteMemberCommit(p, max(0, moved), at)

	switch {
	case moved > 0:
		e.noteComeback(s, p, at)
		e.learnFromAdvance(s, p, offset, at)
		e.noteStint(g, p, moved)
		g.advancedAt = max(g.advancedAt, at)
	case moved < 0:
		p.backlog = habit.Backlog{}
		// A first commit moves nothing back, since the offset before it was only assumed.
		if p.wasCommitted && p.log.IsRewind(p.offset, offset, at) {
			p.rewoundFrom = min(p.offset, p.log.End)
			p.excusedAt = 0
			g.diagnosis.MakeDue()
		}
	}
}

func (e *Engine) learnFromAdvance(s *subscription, p *position, offset int64, at series.Timestamp) {
	g, l := s.group, p.log
	explained := s.habit.NoteAdvance(s.reader(), &p.backlog, &g.stops, habit.Advance{
		At:                   at,
		Log:                  &l.Log,
		From:                 p.offset,
		To:                   offset,
		Measured:             l.Known() && l.Ends[0].At <= p.advancedAt && at < e.staleAt(l),
		PartitionCommittedAt: p.lastCommitAt(),
		PartitionAdvancedAt:  p.advancedAt,
		GroupAdvancedAt:      g.advancedAt,
		MemberLostAt:         g.rebalances.losses[0],
	})
	if explained {
		g.writeOff(writeOff{kind: learned, at: at, topic: s.topic.name})
	}
}
