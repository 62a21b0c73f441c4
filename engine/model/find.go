package model

import (
	"cmp"
	"slices"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/framework"
	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// findGroup finds or adds a group, and marks it to be judged. It gives nil when the model is full.
func (c *Cluster) findGroup(name string, shard int32) *Group {
	g := c.lastGroup
	if g == nil || g.Deleted || g.Name != name {
		g = c.Groups[name]
	}
	if g == nil {
		if len(c.Groups) >= MaxGroups {
			c.Dropped++
			return nil
		}
		g = c.addGroup(name, c.findShard(shard))
	}
	if g.Shard.ID != shard {
		g.Shard = c.findShard(shard)
	}
	g.Denial = nil
	c.MarkDirty(g)
	c.lastGroup = g
	return g
}

func (c *Cluster) addGroup(name string, in *Shard) *Group {
	g := &Group{Name: name, id: kindOfID(name), Shard: in, SeenAt: c.Now, Due: series.Never, Index: int32(len(c.Listed))}
	if in.State == offsets.Live {
		g.BornAt = c.Now
	}
	g.findReleaseMark()
	g.Reading = UnknownReading
	g.Link.Leader = diagnose.NoLeader
	c.observer.GroupAdded(g)
	c.Groups[name] = g
	c.Listed = append(c.Listed, g)
	return g
}

// findTopic finds or adds a topic.
func (c *Cluster) findTopic(name string) *Topic {
	t := c.Topics[name]
	if t == nil {
		t = &Topic{Name: name, Logs: map[int32]*PartitionLog{}}
		t.Source, t.Role = framework.SourceOf(name)
		c.Topics[name] = t
	}
	return t
}

// findLog finds or adds a partition's log. It gives nil when the model is full.
func (c *Cluster) findLog(t *Topic, partition int32) *PartitionLog {
	if l := t.Logs[partition]; l != nil {
		return l
	}
	if c.logCount >= maxLogs {
		c.Dropped++
		return nil
	}
	l := &PartitionLog{Leader: diagnose.NoLeader, AddedAt: c.Now}
	t.Logs[partition] = l
	c.logCount++
	return l
}

// SearchTopic gives the index that a topic has, or would have, among a group's subscriptions.
func (g *Group) SearchTopic(topic string) (index int, found bool) {
	if len(g.Topics) > 0 && g.Topics[0].Topic.Name == topic { // most groups read only one
		return 0, true
	}
	return slices.BinarySearchFunc(g.Topics, topic, func(s *Subscription, name string) int {
		return cmp.Compare(s.Topic.Name, name)
	})
}

// SearchPartition gives the index that a partition has, or would have, among a subscription's positions.
func (s *Subscription) SearchPartition(partition int32) (index int, found bool) {
	i := int(partition)
	if 0 <= i && i < len(s.Positions) && s.Positions[i].Partition == partition { // most groups read every partition
		return i, true
	}
	return slices.BinarySearchFunc(s.Positions, partition, func(p *Position, id int32) int {
		return cmp.Compare(p.Partition, id)
	})
}

// LookUp gives a group's position on a partition, or nils if it has none.
func (g *Group) LookUp(topic string, partition int32) (*Subscription, *Position) {
	i, found := g.SearchTopic(topic)
	if !found {
		return nil, nil
	}
	s := g.Topics[i]
	j, found := s.SearchPartition(partition)
	if !found {
		return nil, nil
	}
	return s, s.Positions[j]
}

// findPosition finds or adds a group's position on a partition. It gives nils when the model is full.
func (c *Cluster) findPosition(g *Group, topic string, partition int32) (*Subscription, *Position) {
	if s, p := g.LookUp(topic, partition); p != nil {
		return s, p
	}
	if c.PositionCount >= MaxPositions || c.logCount >= maxLogs {
		c.Dropped++
		return nil, nil
	}
	s := c.findSubscription(g, topic)
	p := NewPosition(partition, c.findLog(s.Topic, partition))
	i, _ := s.SearchPartition(partition)
	if len(s.Positions) == 0 { // most groups go on to read all of a small topic
		s.Positions = slices.Grow(s.Positions, min(len(s.Topic.Logs), 64))
	}
	s.Positions = slices.Insert(s.Positions, i, p)
	c.PositionCount++
	c.observer.PositionAdded(g)
	return s, p
}

// findSubscription finds or adds a group's subscription to a topic.
func (c *Cluster) findSubscription(g *Group, topic string) *Subscription {
	i, found := g.SearchTopic(topic)
	if found {
		return g.Topics[i]
	}
	t := c.findTopic(topic)
	s := &Subscription{Group: g, Topic: t, readerIndex: int32(len(t.Readers)), unsubscribedAt: series.Never}
	s.Reading = UnknownReading
	c.observer.SubscriptionAdded(s)
	s.noteSubscribed(subscribedTopics(g.Members...), nil)
	t.Readers = append(t.Readers, s)
	g.Topics = slices.Insert(g.Topics, i, s)
	c.observer.SightChanged()
	return s
}
