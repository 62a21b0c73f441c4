package engine

import (
	"slices"
	"strings"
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
func subscribedTopics(members ...*member) map[string]bool {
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
func (s *subscription) noteSubscribed(topics map[string]bool, departed []*member) {
	g := s.group
	switch {
	case topics[s.topic.name]:
		s.unsubscribedAt = series.Never
		s.orphanedBefore = 0
		s.successor = ""
		g.forgetWriteOff(topicLeft, s.topic.name)
	case len(topics) > 0:
		s.noteLostListener(topics, departed)
		if !slices.ContainsFunc(g.members, func(m *member) bool { return m.joinedAt <= s.orphanedBefore }) {
			s.orphanedBefore = 0
			s.unsubscribedAt = min(s.unsubscribedAt, g.membersAt)
		}
	}
}

// noteLostListener looks for a member that was there only for this topic, and has left while the others stayed.
// A release that drops a topic replaces the others too, so none of those is as old as the member that left.
func (s *subscription) noteLostListener(stillRead map[string]bool, departed []*member) {
	g := s.group
	for _, m := range departed {
		own := subscribedTopics(m)
		wasListener := own[s.topic.name]
		for topic := range own {
			wasListener = wasListener && !stillRead[topic]
		}
		if !wasListener {
			continue
		}
		s.orphanedBefore = min(m.joinedAt.Add(time.Minute), g.membersAt-1)
		if calmSince := g.membersAt.Add(-releaseTime); g.rebalances.losses[1] < calmSince {
			s.orphanedBefore = max(s.orphanedBefore, calmSince) // two services that share a group id are released apart
		}
	}
}

// isSelfAssigned reports whether the group commits on a topic that its members do not subscribe to.
// A consumer that assigns itself a topic can share its group id with members that read others.
func (s *subscription) isSelfAssigned() bool {
	return s.unsubscribedAt != series.Never && s.committedAt.Sub(s.unsubscribedAt) > abandonedAfter
}

func (s *subscription) isAbandoned(now series.Timestamp) bool {
	switch {
	case s.successor != "":
		return true
	case s.isSelfAssigned(): // it is given up as a group without members is
		isPagedFor := s.group.paged > 0 && !s.abandoned
		return !isPagedFor && now.Sub(s.committedAt) >= dormantAfter
	default:
		return s.unsubscribedAt != series.Never && now.Sub(s.unsubscribedAt) >= abandonedAfter
	}
}

// updateAbandoned decides whether a topic is still judged.
func (e *Engine) updateAbandoned(s *subscription) {
	g := s.group
	if len(g.members) == 0 && g.lastMember != nil && s.successor == "" && e.now.Sub(g.emptiedAt) < releaseTime {
		s.findSuccessor()
	}
	abandoned := s.isAbandoned(e.now)
	if abandoned && !s.abandoned {
		e.noteTopicLeft(s)
	}
	s.abandoned = abandoned
}

// findSuccessor looks for the same application under a new group id, which has gone on where this group stopped.
func (s *subscription) findSuccessor() {
	g := s.group
	for _, other := range s.topic.readers {
		next := other.group
		// One that began nearer to the old group's start than to its end has only run beside it.
		isNew := next.bornAt != 0 && next.bornAt.Sub(g.emptiedAt).Abs() < min(releaseTime, next.bornAt.Sub(g.bornAt))
		if isNew && next.runsSameClientAs(g) && other.hasReached(s) && (s.successor == "" || next.name < s.successor) {
			s.successor = next.name
			g.habitUnsaved = true
		}
	}
}

// defaultClientIDs are those of the common libraries, without the group's id and the numbers at the end.
var defaultClientIDs = []string{"", "consumer", "console-consumer", "rdkafka", "sarama", "kgo", "kafkajs", "kafka-python", "aiokafka"}

// runsSameClientAs needs a member with the client id of the last one that the old group had. Half of the group's name
// must match too, unless the host does and the client id is one that somebody chose.
func (g *group) runsSameClientAs(old *group) bool {
	// The default client ids of Java and of Kafka Streams hold the group's id, and end in numbers of their own.
	kind := func(m *member, of *group) string {
		return strings.TrimRight(strings.ReplaceAll(m.ClientID, of.name, ""), "0123456789-.")
	}
	half := old.name[:(len(old.name)+1)/2]
	return slices.ContainsFunc(g.members, func(m *member) bool {
		client := kind(m, g)
		isSameProgram := m.Host == old.lastMember.Host && !slices.Contains(defaultClientIDs, client)
		return client == kind(old.lastMember, old) && (isSameProgram || strings.HasPrefix(g.name, half))
	})
}

// hasReached reports whether a group has committed at least as far as another on every partition.
// An offset that is only assumed proves nothing, and would make the result depend on which group is judged first.
func (s *subscription) hasReached(old *subscription) bool {
	for _, p := range old.positions {
		i, found := s.searchPartition(p.partition)
		if !found || !s.positions[i].committed || s.positions[i].offset < p.offset {
			return false
		}
	}
	return s.committedAt != 0
}

func (g *group) abandonedTopics() (count float64) {
	for _, s := range g.topics {
		if s.abandoned {
			count++
		}
	}
	return count
}
