package model

import (
	"slices"
	"time"

	"lagwatch/engine/series"
)

// A group keeps its offsets on a topic that it no longer reads. Such a topic is abandoned, and is not judged.
// This file tells that from a topic whose reader has failed.

const (
	// A topic that no member has subscribed to for this long is abandoned.
	// The wait is needed because a rebalance can leave a topic without an owner for a moment.
	abandonedAfter = 30 * time.Second
	// A release replaces a group's members, or its id, within about this long.
	releaseTime = 10 * time.Minute
)

// subscribedTopics gives the topics that some member subscribes to, or owns part of.
// There are none for a group with no members, or for one whose protocol names no topics.
func subscribedTopics(members ...*Member) map[string]bool {
	topics := map[string]bool{}
	for _, m := range members {
		for _, topic := range m.Subscribed {
			topics[topic] = true
		}
		for topic := range m.Assigned {
			topics[topic] = true
		}
	}
	return topics
}

// noteSubscribed takes the topics that the group's members now subscribe to, and the members that have just left.
// An empty set changes nothing: when all members leave, their topics are not abandoned, and those that were stay so.
func (s *Subscription) noteSubscribed(topics map[string]bool, departed []*Member) {
	g := s.Group
	switch {
	case topics[s.Topic.Name]:
		s.unsubscribedAt = series.Never
		s.orphanedBefore = 0
		s.Successor.Clear()
		g.forgetWriteOff(TopicLeft, s.Topic.Name)
	case len(topics) > 0:
		s.noteLostListener(topics, departed)
		if !slices.ContainsFunc(g.Members, func(m *Member) bool { return m.JoinedAt <= s.orphanedBefore }) {
			s.orphanedBefore = 0
			s.unsubscribedAt = min(s.unsubscribedAt, g.MembersAt)
		}
	}
}

// noteLostListener looks for a member that was there only for this topic, and has left while the others stayed.
// A release that drops a topic replaces the others too, so none of those is as old as the member that left.
func (s *Subscription) noteLostListener(stillRead map[string]bool, departed []*Member) {
	g := s.Group
	for _, m := range departed {
		own := subscribedTopics(m)
		wasListener := own[s.Topic.Name]
		for topic := range own {
			wasListener = wasListener && !stillRead[topic]
		}
		if !wasListener {
			continue
		}
		s.orphanedBefore = min(m.JoinedAt.Add(time.Minute), g.MembersAt-1)
		if calmSince := g.MembersAt.Add(-releaseTime); g.Rebalances.Get().Losses[1] < calmSince {
			s.orphanedBefore = max(s.orphanedBefore, calmSince) // two services that share a group id are released apart
		}
	}
}

// isSelfAssigned reports whether the group commits on a topic that its members do not subscribe to.
// A consumer that assigns itself a topic can share its group id with members that read others.
func (s *Subscription) isSelfAssigned() bool {
	return s.unsubscribedAt != series.Never && s.CommittedAt.Sub(s.unsubscribedAt) > abandonedAfter
}

func (s *Subscription) isAbandoned(now series.Timestamp) bool {
	switch {
	case s.Successor.Get() != "":
		return true
	case s.isSelfAssigned(): // it is given up as a group without members is
		return (s.Abandoned || !s.IsLate) && now.Sub(s.CommittedAt) >= dormantAfter
	default:
		return s.unsubscribedAt != series.Never && now.Sub(s.unsubscribedAt) >= abandonedAfter
	}
}

// updateAbandoned decides whether a topic is still judged.
func (c *Cluster) updateAbandoned(s *Subscription) {
	g := s.Group
	hasLeft := g.HadMembers && len(g.Members) == 0 && !g.assignsItself
	if hasLeft && s.Successor.Get() == "" && c.Now.Sub(max(g.emptiedAt, g.Shard.LiveAt)) < releaseTime {
		s.findSuccessor()
	}
	abandoned := s.isAbandoned(c.Now)
	if abandoned && !s.Abandoned {
		c.noteTopicLeft(s)
	}
	s.Abandoned = abandoned
}

// AbandonedTopics counts the topics that the group no longer reads.
func (g *Group) AbandonedTopics() (count float64) {
	for _, s := range g.Topics {
		if s.Abandoned {
			count++
		}
	}
	return count
}
