package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"lagwatch/offsets"
)

const (
	dormantAfter = 24 * 60 * minute
	// A topic must be unwanted for this long, because a rebalance can leave it unowned for a moment.
	abandonedAfter = 30 * second
)

func (e *Engine) setMembers(g *group, given []offsets.Member, generation int32, at instant) {
	first := g.membersAt == 0
	if len(g.members) > 0 && len(given) == 0 {
		g.emptiedAt = at
	}
	if lost := g.replaceMembers(given, at); lost {
		g.rebalances.noteLoss(at)
	}
	g.membersAt = at
	g.unverified = false
	g.diagnosedAt = 0
	g.hadMembers = g.hadMembers || len(given) > 0
	if moved := e.assign(g, at); moved && !first {
		g.rebalances.noteChange(generation, at)
	}
	e.pruneAll(g.topics)
	wanted := wantedTopics(g.members)
	for _, s := range g.topics {
		s.noteWanted(wanted)
	}
}

// replaceMembers keeps what is known of those that stay, and reports whether any has gone.
func (g *group) replaceMembers(given []offsets.Member, at instant) (lost bool) {
	before := make(map[string]*member, len(g.members))
	for _, m := range g.members {
		before[m.ID] = m
	}
	g.members = make([]*member, len(given))
	for i, described := range given {
		m := cmp.Or(before[described.ID], &member{joinedAt: at})
		delete(before, described.ID)
		m.Member = described
		g.members[i] = m
		m.Host = strings.TrimPrefix(m.Host, "/")
		g.maxPoll = cmp.Or(max(0, m.maxPollInterval()), g.maxPoll)
	}
	return len(before) > 0
}

// assign gives each partition its owner, and reports whether any has changed hands.
func (e *Engine) assign(g *group, at instant) (moved bool) {
	owners := map[*position]*member{}
	for _, m := range g.members {
		if g.share {
			break
		}
		for _, topic := range slices.Sorted(maps.Keys(m.Assigned)) {
			for _, partition := range m.Assigned[topic] {
				if _, p := e.position(g, topic, partition); p != nil {
					owners[p] = m
				}
			}
		}
	}
	for _, s := range g.topics {
		for _, p := range s.positions {
			if owners[p] == p.owner {
				continue
			}
			p.owner = owners[p]
			moved = true
			if p.owner != nil {
				p.reassignedAt = cmp.Or(p.reassignedAt, at)
			}
		}
	}
	return moved
}

// ownerOf is for a position that was not there when the members were, as on a topic made anew.
func (g *group) ownerOf(topic string, partition int32) *member {
	for _, m := range g.members {
		if !g.share && slices.Contains(m.Assigned[topic], partition) {
			return m
		}
	}
	return nil
}

// wantedTopics is empty for a group with no members, or whose protocol names no topics.
func wantedTopics(members []*member) map[string]bool {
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
	// A consumer that assigns itself a topic can share a group with members that subscribe.
	stillCommits := s.committedAt-s.unwantedAt > abandonedAfter && now-s.committedAt < longestHabit
	return !stillCommits
}

// isDormant never holds for a group with a firing alert, which would then be closed unseen.
// The day counts from its last member too: on a quiet topic, days can pass between commits.
func (g *group) isDormant(now instant) bool {
	return len(g.members) == 0 && g.firing == 0 && now-max(g.committedAt, g.emptiedAt) >= dormantAfter
}

func (g *group) abandonedTopics() (names []string) {
	for _, s := range g.topics {
		if s.abandoned {
			names = append(names, s.topic.name)
		}
	}
	return names
}
