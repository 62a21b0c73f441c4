package model

import (
	"slices"
	"time"

	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// A consumer must never be blamed for what lagwatch cannot read. So a group is judged only while its shard is live,
// and a partition only while its watermark is fresh. In between, their alerts are held as they are.

const (
	// StalePolls is how many polls may bring no newer watermark, before the last one is stale.
	StalePolls = 5
	// GracePeriod is how long commits and watermarks get to catch up after lagwatch has been blind, before they are compared again.
	GracePeriod = 15 * time.Second
)

// A Shard is one partition of __consumer_offsets, and so the source of some groups' commits.
type Shard struct {
	ID     int32
	State  offsets.ShardState
	LiveAt series.Timestamp // when it last became live

	Interrupted   bool // it is not live, and is not merely loading for the first time
	InterruptedAt series.Timestamp
	Reason        string           // why it was interrupted
	rereading     bool             // its log was truncated, so whatever is not read again has gone
	GraceEndsAt   series.Timestamp // when to trust it again after an interruption
	Outage        Outage

	progress     float32          // of its loading, from 0 to 1
	ProgressAt   series.Timestamp // when it last showed any
	LoadingSince series.Timestamp // when the source first said that it is loading; 0 once it is live
}

// findShard finds or adds a shard.
func (c *Cluster) findShard(id int32) *Shard {
	s := c.Shards[id]
	if s == nil {
		s = &Shard{ID: id}
		if c.Ready {
			s.State = offsets.Live
			s.LiveAt = c.Now
		}
		c.Shards[id] = s
	}
	return s
}

// CanJudge reports whether a group's commits are up to date.
func (c *Cluster) CanJudge(g *Group) bool {
	return g.ShardState() == offsets.Live && c.Now >= g.Shard.GraceEndsAt
}

// StaleAt gives when a partition's last watermark stops being trusted.
func (c *Cluster) StaleAt(l *PartitionLog) series.Timestamp { return l.PolledAt().Add(c.StaleAfter) }

// IsFresh reports whether a partition's watermark is up to date, so that lag can be measured against it.
func (c *Cluster) IsFresh(l *PartitionLog) bool {
	return l.Known() && c.Now >= l.GraceEndsAt && c.Now < c.StaleAt(l)
}

// startGraceIfStale is called when a partition gets a new watermark.
func (c *Cluster) startGraceIfStale(l *PartitionLog) {
	if l.Known() && c.Now >= c.StaleAt(l) {
		l.GraceEndsAt = c.Now.Add(GracePeriod)
	}
}

// LoadedShare gives how far the shards have got in loading, from 0 to 1.
func (c *Cluster) LoadedShare() float64 {
	if len(c.Shards) == 0 {
		return 0
	}
	loaded := 0.0
	for _, s := range c.Shards {
		if s.State == offsets.Live {
			loaded++
		} else {
			loaded += float64(s.progress)
		}
	}
	return loaded / float64(len(c.Shards))
}

// AllShardsLive is false before any shard is known.
func (c *Cluster) AllShardsLive() bool {
	for _, s := range c.Shards {
		if s.State != offsets.Live {
			return false
		}
	}
	return c.Ready || len(c.Shards) > 0
}

func (c *Cluster) setReady() {
	c.Ready = true
	c.observer.SightChanged()
	for _, s := range c.Shards {
		if s.State != offsets.Live {
			c.setShardState(s, offsets.Live, false)
		}
	}
}

func (c *Cluster) applyShardState(event *offsets.Event) {
	s := c.findShard(event.Shard)
	s.progress = event.Progress
	s.ProgressAt = c.Now

	if event.State == offsets.Blind || event.Reset {
		s.Reason = event.Reason
	} else if event.State == offsets.Loading && s.State == offsets.Blind && s.LiveAt == 0 {
		s.Interrupted = false // a start that could not reach Kafka has got going after all
	}
	if event.State == offsets.Loading && s.LoadingSince == 0 {
		s.LoadingSince = c.Now
	}
	c.observer.SightChanged()
	if event.State != s.State || event.Reset {
		c.setShardState(s, event.State, event.Reset)
	}
}

// A Denial holds a group that lagwatch may not ask about, until the group's next event.
type Denial struct{ Reason string }

func (c *Cluster) denyGroup(event *offsets.Event) {
	if g := c.findGroup(event.Group, event.Shard); g != nil {
		g.Denial = &Denial{Reason: event.Reason}
		c.observer.SightChanged()
	}
}

// setShardState changes a shard's state. reset says that its log was truncated, and will be read again from the start.
func (c *Cluster) setShardState(s *Shard, state offsets.ShardState, reset bool) {
	c.noteShardState(s, state)
	if state == offsets.Live {
		s.becomeLive(c.Now)
	} else {
		s.stopBeingLive(c.Now, reset || state == offsets.Blind)
	}
	s.State = state
	s.rereading = s.rereading || reset
	hasBeenReread := s.rereading && state == offsets.Live

	for _, g := range slices.Backward(c.Listed) { // from the end, because a group may be deleted
		if g.Shard != s || g.Denial != nil {
			continue
		}
		c.MarkDirty(g)
		if reset {
			g.markUnverified()
		}
		if hasBeenReread {
			c.dropUnverified(g)
		}
	}
	if hasBeenReread {
		s.rereading = false
	}
}

func (s *Shard) becomeLive(now series.Timestamp) {
	s.LiveAt = now
	s.LoadingSince = 0
	if s.Interrupted {
		s.Interrupted = false
		s.GraceEndsAt = now.Add(GracePeriod)
	}
}

func (s *Shard) stopBeingLive(now series.Timestamp, interrupted bool) {
	if interrupted && !s.Interrupted {
		s.Interrupted = true
		s.InterruptedAt = now
	}
}

// markUnverified flags all that is known of a group, before its shard is read again.
// Each record that is read again clears its flag.
func (g *Group) markUnverified() {
	g.unverified = true
	for _, s := range g.Topics {
		for _, p := range s.Positions {
			p.unverified = p.Committed
		}
	}
}

// dropUnverified forgets the commits and members that were no longer in the log when it was read again.
func (c *Cluster) dropUnverified(g *Group) {
	for _, s := range g.Topics {
		for _, p := range s.Positions {
			if p.unverified {
				p.uncommit()
			}
		}
	}
	if g.unverified {
		c.setMembers(g, nil, g.Rebalances.Get().generation, g.MembersAt)
	}
	c.pruneAll(g.Topics)
	if len(g.Topics) == 0 && len(g.Members) == 0 {
		c.deleteGroup(g)
	}
}
