package engine

import (
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/internal/habit"
	"lagwatch/internal/series"
	"lagwatch/offsets"
)

const (
	// A group with no members and no commits for this long is dormant. It is listed, but not judged.
	dormantAfter = 24 * time.Hour
	// A topic that no member has subscribed to for this long is abandoned, and is not judged either.
	// The wait is needed because a rebalance can leave a topic without an owner for a moment.
	abandonedAfter = 30 * time.Second
)

func (e *Engine) applyMembers(event *offsets.Event) {
	g := e.group(event.Group, event.Shard)
	if g == nil {
		return
	}
	if event.Generation > 0 {
		g.hadMembers = true // even if compaction has left only the record that says it is empty
	}
	g.isShareGroup = event.Share
	e.setMembers(g, event.Members, event.Generation, e.recordTime(g.shard, event))
}

func (e *Engine) setMembers(g *group, members []offsets.Member, generation int32, at series.Timestamp) {
	isFirst := g.membersAt == 0
	if len(members) > 0 {
		g.hadMembers = true
	} else if len(g.members) > 0 {
		g.emptiedAt = at
	}
	if lostAny := g.replaceMembers(members, at); lostAny {
		g.rebalances.noteLoss(at)
	}
	g.membersAt = at
	g.unverified = false
	g.diagnosis.MakeDue()

	if movedAny := e.assignOwners(g, at); movedAny && !isFirst {
		g.rebalances.noteChange(generation, at)
	}
	e.pruneAll(g.topics)
	subscribed := subscribedTopics(g.members)
	for _, s := range g.topics {
		s.noteSubscribed(subscribed)
	}
}

// replaceMembers keeps what is known of the members that stay, and reports whether any has gone.
func (g *group) replaceMembers(members []offsets.Member, at series.Timestamp) (lostAny bool) {
	previous := make(map[string]*member, len(g.members))
	for _, m := range g.members {
		previous[m.ID] = m
	}
	g.members = make([]*member, len(members))
	for i, reported := range members {
		m := previous[reported.ID]
		if m == nil {
			m = &member{joinedAt: at}
		}
		delete(previous, reported.ID)
		m.Member = reported
		m.Host = strings.TrimPrefix(m.Host, "/")
		m.index = i
		g.members[i] = m
		if m.MaxPollIntervalMS > 0 {
			g.maxPollInterval = m.maxPollInterval()
		}
	}
	return len(previous) > 0
}

// assignOwners gives each partition its owner, and reports whether any partition has changed hands.
func (e *Engine) assignOwners(g *group, at series.Timestamp) (movedAny bool) {
	owners := e.assignedPositions(g)
	for _, s := range g.topics {
		for _, p := range s.positions {
			if owners[p] == p.owner {
				continue
			}
			p.owner = owners[p]
			movedAny = true
			if p.owner != nil && p.reassignedAt == 0 {
				p.reassignedAt = at
			}
		}
	}
	return movedAny
}

// assignedPositions gives the owner of each partition that is assigned, and adds the positions that are new.
func (e *Engine) assignedPositions(g *group) map[*position]*member {
	if g.isShareGroup {
		return nil
	}
	owners := map[*position]*member{}
	for _, m := range g.members {
		for _, topic := range slices.Sorted(maps.Keys(m.Assigned)) {
			for _, partition := range m.Assigned[topic] {
				if _, p := e.position(g, topic, partition); p != nil {
					owners[p] = m
				}
			}
		}
	}
	return owners
}

// findOwner is for a position that was added after the members were reported,
// as happens when a topic is deleted and created again.
func (g *group) findOwner(topic string, partition int32) *member {
	if g.isShareGroup {
		return nil
	}
	for _, m := range g.members {
		if slices.Contains(m.Assigned[topic], partition) {
			return m
		}
	}
	return nil
}

// subscribedTopics gives the topics that some member subscribes to, or owns part of.
// There are none for a group with no members, or for one whose protocol names no topics.
func subscribedTopics(members []*member) map[string]bool {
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

// noteSubscribed takes the topics that the group's members now subscribe to. An empty set changes nothing:
// when all members leave, their topics are not abandoned, and those that were abandoned stay so.
func (s *subscription) noteSubscribed(topics map[string]bool) {
	if topics[s.topic.name] {
		s.unsubscribedAt = series.Never
	} else if len(topics) > 0 {
		s.unsubscribedAt = min(s.unsubscribedAt, s.group.membersAt)
	}
}

func (s *subscription) isAbandoned(now series.Timestamp) bool {
	if s.unsubscribedAt == series.Never || now.Sub(s.unsubscribedAt) < abandonedAfter {
		return false
	}
	// A consumer that assigns itself a topic can share its group id with members that subscribe to others.
	stillCommits := s.committedAt.Sub(s.unsubscribedAt) > abandonedAfter && now.Sub(s.committedAt) < habit.Longest
	return !stillCommits
}

// isDormant never holds for a group with a firing alert, because that alert would then close without anyone acting.
// The day also counts from when its last member left, since on a quiet topic days can pass between two commits.
func (g *group) isDormant(now series.Timestamp) bool {
	lastActive := max(g.committedAt, g.emptiedAt)
	return len(g.members) == 0 && g.firing == 0 && now.Sub(lastActive) >= dormantAfter
}

func (g *group) abandonedTopics() (count float64) {
	for _, s := range g.topics {
		if s.abandoned {
			count++
		}
	}
	return count
}
