package model

import (
	"maps"
	"slices"
	"time"

	"lagwatch/engine/series"
)

// prune removes a subscription's positions that are neither committed nor assigned, and then the subscription
// itself if it has none left. Their alerts end as removed.
func (c *Cluster) prune(s *Subscription) {
	g := s.Group
	hasClaim := s.hasClaim()
	s.Positions = slices.DeleteFunc(s.Positions, func(p *Position) bool {
		if p.Committed || p.IsOwned() || (p.Unclaimed && hasClaim) {
			return false
		}
		if s.LatenessOf(p) >= ClearLateness && !s.Abandoned {
			g.NoteWriteOff(WriteOff{Kind: OffsetsDeleted, At: c.Now, Topic: s.Topic.Name, Records: int64(p.Lag)})
		}
		c.observer.Removing(s, p)
		c.PositionCount--
		return true
	})
	if len(s.Positions) == 0 {
		c.observer.Removing(s, nil)
		s.Topic.removeReader(s.readerIndex)
		g.Topics = slices.DeleteFunc(g.Topics, func(other *Subscription) bool { return other == s })
	}
	c.MarkDirty(g)
}

// removeReader moves the last reader into the place of the one that goes.
func (t *Topic) removeReader(i int32) {
	last := len(t.Readers) - 1
	t.Readers[last].readerIndex = i
	t.Readers[i] = t.Readers[last]
	t.Readers = slices.Delete(t.Readers, last, last+1)
}

// pruneAll goes from the end of the list, because pruning can remove from that very list.
func (c *Cluster) pruneAll(subscriptions []*Subscription) {
	for _, s := range slices.Backward(subscriptions) {
		c.prune(s)
	}
}

// removeAll removes subscriptions even if they still have commits or assigned partitions.
func (c *Cluster) removeAll(subscriptions []*Subscription) {
	for _, s := range subscriptions {
		for _, p := range s.Positions {
			p.Committed = false
			p.Owner = nil
		}
	}
	c.pruneAll(subscriptions)
}

func (c *Cluster) deleteGroup(g *Group) {
	c.removeAll(g.Topics)
	c.observer.RemovingGroup(g)
	g.Deleted = true
	c.unlist(g)
}

// unlist moves the last group into the place of the one that goes.
func (c *Cluster) unlist(g *Group) {
	last := len(c.Listed) - 1
	c.Listed[last].Index = g.Index
	c.Listed[g.Index] = c.Listed[last]
	c.Listed = slices.Delete(c.Listed, last, last+1)
	delete(c.Groups, g.Name)
}

// deleteTopic also removes the partitions that are still assigned, whose alerts would otherwise be held for ever.
func (c *Cluster) deleteTopic(t *Topic) {
	c.removeAll(t.Readers)
	c.forgetTopic(t)
}

func (c *Cluster) forgetTopic(t *Topic) {
	c.observer.RemovingTopic(t)
	c.logCount -= len(t.Logs)
	delete(c.Topics, t.Name)
}

// forgetUnreadTopics forgets the topics that no group reads. It waits a while first,
// because a recording may give a topic's watermarks before the commits on it.
func (c *Cluster) forgetUnreadTopics() {
	const keepFor = 10 * time.Minute
	for _, t := range c.Topics {
		if len(t.Readers) == 0 && t.Watched == nil && c.Now.Sub(t.PolledAt) > keepFor {
			c.forgetTopic(t)
		}
	}
	maps.DeleteFunc(c.DeletedAt, func(name string, at series.Timestamp) bool {
		t := c.Topics[name]
		return c.Now.Sub(at) > keepFor && (t == nil || t.PolledAt != 0)
	})
}

// Release removes some shards and their groups. released says whether a denied or absent group belongs in them.
func (c *Cluster) Release(shards []int32, released func(group string) bool) {
	for _, g := range c.Groups {
		hasShard := g.Denial == nil && g.Shard != nowhere
		if (hasShard && slices.Contains(shards, g.Shard.ID)) || (!hasShard && released(g.Name)) {
			c.deleteGroup(g)
		}
	}
	maps.DeleteFunc(c.Shards, func(id int32, _ *Shard) bool { return slices.Contains(shards, id) })
	for _, t := range c.Topics {
		// If the groups came back, the topic's old watermarks would count as stale and start a grace period.
		if len(t.Readers) == 0 && t.Watched == nil {
			c.forgetTopic(t)
		}
	}
	c.observer.SightChanged()
}
