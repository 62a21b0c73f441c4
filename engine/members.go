package engine

import (
	"maps"
	"slices"
	"strings"

	"lagwatch/offsets"
)

const (
	dormantAfter = 24 * 60 * minute
	// A topic must be unwanted for this long, because a rebalance can leave it unowned for a moment.
	abandonedAfter = 30 * second
	// A consumer that assigns itself a topic can share a group with members that subscribe.
	// It counts as still there until it has not committed for this long.
	longestCommitInterval = 15 * minute
)

func (e *Engine) setMembers(g *group, members []offsets.Member, at instant) {
	if len(g.members) > 0 && len(members) == 0 {
		g.emptiedAt = at
	}
	g.members, g.membersAt, g.unverified = slices.Clone(members), at, false
	g.hadMembers = g.hadMembers || len(members) > 0
	for _, s := range g.topics {
		for _, p := range s.positions {
			p.owner = nil
		}
	}
	for i := range g.members {
		m := &g.members[i]
		m.Host = strings.TrimPrefix(m.Host, "/")
		for _, topic := range slices.Sorted(maps.Keys(m.Assigned)) {
			for _, partition := range m.Assigned[topic] {
				if _, p := e.position(g, topic, partition); p != nil {
					p.owner = m
				}
			}
		}
	}
	e.pruneAll(g.topics)
	wanted := wantedTopics(g.members)
	for _, s := range g.topics {
		s.noteWanted(wanted)
	}
}

// ownerOf is for a position that was not there when the members were, as on a topic made anew.
func (g *group) ownerOf(topic string, partition int32) *offsets.Member {
	for i := range g.members {
		if slices.Contains(g.members[i].Assigned[topic], partition) {
			return &g.members[i]
		}
	}
	return nil
}

// wantedTopics is empty for a group with no members, or whose protocol names no topics.
func wantedTopics(members []offsets.Member) map[string]bool {
	wanted := map[string]bool{}
	for _, m := range members {
		for _, topic := range m.Subscribed {
			wanted[topic] = true
		}
		for topic := range m.Assigned {
			wanted[topic] = true
		}
	}
	return wanted
}

// noteWanted learns nothing from an empty group, whose abandoned topics stay abandoned.
func (s *subscription) noteWanted(wanted map[string]bool) {
	if wanted[s.topic.name] {
		s.unwantedAt = never
	} else if len(wanted) > 0 {
		s.unwantedAt = min(s.unwantedAt, s.group.membersAt)
	}
}

func (s *subscription) isAbandoned(now instant) bool {
	if s.unwantedAt == never || now-s.unwantedAt < abandonedAfter {
		return false
	}
	stillCommits := s.committedAt-s.unwantedAt > abandonedAfter && now-s.committedAt < longestCommitInterval
	return !stillCommits
}

// isDormant never holds for a group with a firing alert, which would then be closed unseen.
// The day counts from its last member too: on a quiet topic, days can pass between commits.
func (g *group) isDormant(now instant) bool {
	return len(g.members) == 0 && g.firing == 0 && now-max(g.committedAt, g.emptiedAt) >= dormantAfter
}
