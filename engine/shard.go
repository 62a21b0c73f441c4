package engine

import (
	"slices"
	"time"

	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// A consumer must never be blamed for what lagwatch cannot read. So a group is judged only while its shard is live,
// and a partition only while its watermark is fresh. In between, their alerts are held as they are.

const (
	// A watermark is stale once this many polls have brought no newer one.
	stalePolls = 5
	// After lagwatch has been blind, commits and watermarks get this long to catch up before they are compared again.
	gracePeriod = 15 * time.Second
)

// A shard is one partition of __consumer_offsets, and so the source of some groups' commits.
type shard struct {
	id     int32
	state  offsets.ShardState
	liveAt series.Timestamp // when it last became live

	isDenial      bool // it only holds a group that lagwatch may not describe
	interrupted   bool // it is not live, and is not merely loading for the first time
	interruptedAt series.Timestamp
	reason        string           // why it was interrupted
	rereading     bool             // its log was truncated, so whatever is not read again has gone
	graceEndsAt   series.Timestamp // when to trust it again after an interruption
	outage        outage

	progress     float32          // of its loading, from 0 to 1
	progressAt   series.Timestamp // when it last showed any
	loadingSince series.Timestamp // when the source first said that it is loading; 0 once it is live
}

// shard finds or adds a shard.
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

// canJudge reports whether a shard's commits are up to date, so that its groups can be judged.
func (e *Engine) canJudge(s *shard) bool { return s.state == offsets.Live && e.now >= s.graceEndsAt }

func (e *Engine) staleAt(l *partitionLog) series.Timestamp { return l.PolledAt().Add(e.staleAfter) }

// isFresh reports whether a partition's watermark is up to date, so that lag can be measured against it.
func (e *Engine) isFresh(l *partitionLog) bool {
	return l.Known() && e.now >= l.graceEndsAt && e.now < e.staleAt(l)
}

// startGraceIfStale is called when a partition gets a new watermark.
func (e *Engine) startGraceIfStale(l *partitionLog) {
	if l.Known() && e.now >= e.staleAt(l) {
		l.graceEndsAt = e.now.Add(gracePeriod)
	}
}

// loadedShare gives how far the shards have got in loading, from 0 to 1.
func (e *Engine) loadedShare() float64 {
	if len(e.shards) == 0 {
		return 0
	}
	loaded := 0.0
	for _, s := range e.shards {
		if s.state == offsets.Live {
			loaded++
		} else {
			loaded += float64(s.progress)
		}
	}
	return loaded / float64(len(e.shards))
}

func (e *Engine) allShardsLive() bool {
	for _, s := range e.shards {
		if s.state != offsets.Live {
			return false
		}
	}
	return e.ready || len(e.shards) > 0
}

func (e *Engine) setReady() {
	e.ready = true
	e.checkBlindnessSoon()
	for _, s := range e.shards {
		if s.state != offsets.Live {
			e.setShardState(s, offsets.Live, false)
		}
	}
}

func (e *Engine) applyShardState(event *offsets.Event) {
	s := e.shard(event.Shard)
	s.progress = event.Progress
	s.progressAt = e.now

	if event.State == offsets.Blind || event.Reset {
		s.reason = event.Reason
	} else if event.State == offsets.Loading && s.state == offsets.Blind && s.liveAt == 0 {
		s.interrupted = false // a start that could not reach Kafka has got going after all
	}
	if event.State == offsets.Loading && s.loadingSince == 0 {
		s.loadingSince = e.now
	}
	e.checkBlindnessSoon()
	if event.State != s.state || event.Reset {
		e.setShardState(s, event.State, event.Reset)
	}
}

// denyGroup holds a group that lagwatch may not ask about. It puts the group on a blind shard of its own, which is
// none of the cluster's and so raises only a warning. The group's next event puts it back.
func (e *Engine) denyGroup(event *offsets.Event) {
	if g := e.group(event.Group, event.Shard); g != nil {
		g.shard = &shard{id: offsets.NoShard, state: offsets.Blind, reason: event.Reason, isDenial: true}
		e.checkBlindnessSoon()
	}
}

// setShardState changes a shard's state. reset says that its log was truncated, and will be read again from the start.
func (e *Engine) setShardState(s *shard, state offsets.ShardState, reset bool) {
	e.noteShardState(s, state)
	if state == offsets.Live {
		s.becomeLive(e.now)
	} else {
		s.stopBeingLive(e.now, reset || state == offsets.Blind)
	}
	s.state = state
	s.rereading = s.rereading || reset
	hasBeenReread := s.rereading && state == offsets.Live

	for _, g := range slices.Backward(e.listed) { // from the end, because a group may be deleted
		if g.shard != s {
			continue
		}
		e.markDirty(g)
		if reset {
			g.markUnverified()
		}
		if hasBeenReread {
			e.dropUnverified(g)
		}
	}
	if hasBeenReread {
		s.rereading = false
	}
}

func (s *shard) becomeLive(now series.Timestamp) {
	s.liveAt = now
	s.loadingSince = 0
	if s.interrupted {
		s.interrupted = false
		s.graceEndsAt = now.Add(gracePeriod)
	}
}

func (s *shard) stopBeingLive(now series.Timestamp, interrupted bool) {
	if interrupted && !s.interrupted {
		s.interrupted = true
		s.interruptedAt = now
	}
}

// markUnverified flags all that is known of a group, before its shard is read again.
// Each record that is read again clears its flag.
func (g *group) markUnverified() {
	g.unverified = true
	for _, s := range g.topics {
		for _, p := range s.positions {
			p.unverified = p.committed
		}
	}
}

// dropUnverified forgets the commits and members that were no longer in the log when it was read again.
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
	if len(g.topics) == 0 && len(g.members) == 0 {
		e.deleteGroup(g)
	}
}
