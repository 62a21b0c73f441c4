package engine

import (
	"time"

	"lagwatch/internal/habit"
	"lagwatch/internal/series"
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

	g.noteSkipped(p, event.Offset, at)
	if p.unverified {
		p.uncommit() // its shard is being read again, so its past commits are about to come once more
	}
	e.learnFromCommit(g, p, event.Offset, at)
	p.commit(event.Offset, at)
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
		p.uncommit()
		e.prune(s)
	}
}

// noteSkipped counts the deleted records that a commit jumps over during an incident,
// so that its alerts do not end by saying that the group has recovered.
func (g *group) noteSkipped(p *position, offset int64, at series.Timestamp) {
	if !p.committed || g.firing == 0 {
		return
	}
	if skipped := min(offset-p.offset, p.log.Lost(p.offset)); skipped > 0 {
		g.skipped += skipped
		g.skippedAt = at
	}
}

// learnFromCommit tells the group's habit and the partition's owner of a commit.
// It must be called before the position takes the commit.
func (e *Engine) learnFromCommit(g *group, p *position, offset int64, at series.Timestamp) {
	var moved int64
	if p.hasOffset() {
		moved = offset - p.offset
	}
	if last := p.lastCommitAt(); last != 0 && at.Sub(last) >= commitBurst {
		g.habit.NoteGap(at.Sub(last))
	}
	g.noteMemberCommit(p, max(0, moved), at)

	switch {
	case moved > 0:
		e.learnFromAdvance(g, p, offset, at)
		g.advancedAt = max(g.advancedAt, at)
	case moved < 0:
		p.backlog = habit.Backlog{}
		if p.log.IsRewind(p.offset, offset, at) {
			p.rewoundFrom = min(p.offset, p.log.End)
			g.diagnosis.MakeDue()
		}
	}
}

func (e *Engine) learnFromAdvance(g *group, p *position, offset int64, at series.Timestamp) {
	// A commit of this many records is taken to have had some of them waiting ever since the commit before it.
	const busyCommit = 10

	l := p.log
	waited := l.Waited(p.offset, at)
	// The commits from before lagwatch started have no watermarks to tell how long their records waited.
	hasWatermarks := l.Known() && l.Ends[0].At <= p.advancedAt && at < e.staleAt(l)
	if !hasWatermarks {
		if offset-p.offset >= busyCommit && p.lastCommitAt() != 0 {
			waited = max(waited, at.Sub(p.lastCommitAt()))
		} else if waited == 0 {
			return
		}
	}
	g.habit.NoteAdvance(g.forHabit(), &p.backlog, habit.Advance{
		At:                  at,
		Waited:              waited,
		Left:                l.Waited(offset, at),
		PartitionAdvancedAt: p.advancedAt,
		GroupAdvancedAt:     g.advancedAt,
		GroupEmptiedAt:      g.emptiedAt,
	})
}

func (g *group) forHabit() habit.Group {
	return habit.Group{HadMembers: g.hadMembers, Partitions: int(g.reading.partitions)}
}

// commitInterval gives how long the group may leave records uncommitted without being behind.
func (g *group) commitInterval() time.Duration { return g.habit.Interval(g.forHabit()) }
