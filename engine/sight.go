package engine

import (
	"cmp"

	"lagwatch/offsets"
)

// Our blindness is never the consumer's fault: a group is judged only while its shard
// is live, and a partition only while its watermark is fresh.

const (
	stalePolls = 5
	// grace lets commits and watermarks both catch up before they are compared again.
	grace = 15 * second
)

// A shard is one partition of __consumer_offsets.
type shard struct {
	id          int32
	state       offsets.ShardState
	interrupted bool    // it is not live, and not merely loading for the first time
	rereading   bool    // its log was truncated, and what is not read again is gone
	resumeAt    instant // when to trust it again, after it was blind

	reason             string // why it is blind
	progress           float32
	loadingAt, heardAt instant // when a source said that it was loading, and last showed progress
	lostAt, liveAt     instant // when it was last interrupted, and last went live
}

func (e *Engine) shard(id int32) *shard {
	s := e.shards[id]
	if s == nil {
		s = &shard{id: id}
		if e.ready {
			s.state = offsets.Live
			s.liveAt = e.now
		}
		e.shards[id] = s
	}
	return s
}

func (e *Engine) setReady() {
	e.ready = true
	e.lookSoon()
	for _, s := range e.shards {
		if s.state != offsets.Live {
			e.setShard(s, offsets.Live, false)
		}
	}
}

func (e *Engine) applySource(event *offsets.Event) {
	s := e.shard(event.Shard)
	s.progress = event.Progress
	s.heardAt = e.now
	if event.State == offsets.Blind || event.Reset {
		s.reason = event.Reason
	} else if event.State == offsets.Loading && s.state == offsets.Blind && s.liveAt == 0 {
		s.interrupted = false // the start has got going at last
	}
	if event.State == offsets.Loading {
		s.loadingAt = cmp.Or(s.loadingAt, e.now)
	}
	e.lookSoon()
	if event.State != s.state || event.Reset {
		e.setShard(s, event.State, event.Reset)
	}
}

func (e *Engine) setShard(s *shard, state offsets.ShardState, reset bool) {
	live := state == offsets.Live
	if live {
		s.liveAt = e.now
		s.loadingAt = 0
	} else if !s.interrupted {
		s.lostAt = e.now
	}
	if live && s.interrupted {
		s.resumeAt = e.now + grace
	}
	s.interrupted = !live && (s.interrupted || reset || state == offsets.Blind)
	s.state = state
	s.rereading = s.rereading || reset
	for _, g := range e.groups {
		if g.shard != s {
			continue
		}
		e.touch(g)
		if reset {
			g.doubt()
		}
		if live && s.rereading {
			e.dropUnverified(g)
		}
	}
	s.rereading = s.rereading && !live
}

func (g *group) doubt() {
	g.unverified = true
	for _, s := range g.topics {
		for _, p := range s.positions {
			p.unverified = p.committed
		}
	}
}

func (e *Engine) dropUnverified(g *group) {
	for _, s := range g.topics {
		for _, p := range s.positions {
			if p.unverified {
				p.uncommit()
			}
		}
	}
	if g.unverified {
		e.setMembers(g, nil, g.rebalances.generation, g.membersAt)
	}
	e.pruneAll(g.topics)
	if len(g.topics)+len(g.members) == 0 {
		e.deleteGroup(g)
	}
}

func (e *Engine) staleAt(l *partitionLog) instant { return l.ends.last().at + e.staleAfter }

func (e *Engine) fresh(l *partitionLog) bool {
	return l.known() && e.now >= l.resumeAt && e.now < e.staleAt(l)
}

func (e *Engine) sees(s *shard) bool { return s.state == offsets.Live && e.now >= s.resumeAt }

// nextDue gives when time alone could next change something about a group that was just measured.
func (e *Engine) nextDue(g *group) instant {
	if g.reading.fresh && (g.reading.lag > 0 || g.firing+g.pending > 0) {
		return e.now.nextSecond()
	}
	due := never
	for _, s := range g.topics {
		for _, p := range s.positions {
			if p.reading.fresh {
				due = min(due, e.staleAt(p.log))
			} else if p.log.resumeAt > e.now {
				due = min(due, p.log.resumeAt)
			}
		}
	}
	if due == never {
		return never
	}
	return (due - 1).nextSecond()
}
