package engine

import (
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// A group with no members and no commits for this long is dormant. It is listed, but not judged.
const dormantAfter = 24 * time.Hour

func (e *Engine) applyMembers(event *offsets.Event) {
	g := e.group(event.Group, event.Shard)
	if g == nil {
		return
	}
	if event.Generation > 0 {
		g.hadMembers = true // even if compaction has left only the record that says it is empty
	}
	g.isShareGroup = event.Share
	g.membersArePolled = event.Polled
	e.setMembers(g, event.Members, event.Generation, e.recordTime(g.shard, event))
}

func (e *Engine) setMembers(g *group, members []offsets.Member, generation int32, at series.Timestamp) {
	isFirst := g.membersAt == 0
	if len(members) > 0 && len(g.members) == 0 {
		g.rebalances.noteReturn(at)
	}
	if len(members) > 0 {
		g.hadMembers = true
		g.assignsItself = false
		g.lastMember = nil
	} else if len(g.members) > 0 {
		g.emptiedAt = at
		g.lastMember = g.members[0]
	}
	g.strength.NoteMembers(len(g.members), at)
	g.strength.NoteMembers(len(members), at)
	departed := g.replaceMembers(members, at)
	if len(departed) > 0 {
		g.rebalances.noteLoss(at)
	}
	g.rollout.note(g.members, departed, at)
	if len(members) > 0 {
		g.framework = diagnose.FrameworkOf(members[0].ClientID)
	}
	g.updateSkip(at)
	g.membersAt = at
	g.unverified = false
	g.diagnosis.MakeDue()

	if movedAny := e.assignOwners(g, at); movedAny && !isFirst {
		g.rebalances.noteChange(generation, at)
	}
	e.pruneAll(g.topics)
	subscribed := subscribedTopics(g.members...)
	for _, s := range g.topics {
		s.noteSubscribed(subscribed, departed)
		e.notePresence(s, at)
	}
}

// replaceMembers keeps what is known of the members that stay, and returns those that have gone.
func (g *group) replaceMembers(members []offsets.Member, at series.Timestamp) (departed []*member) {
	previous := make(map[string]*member, len(g.members))
	for _, m := range g.members {
		previous[m.ID] = m
	}
	before := g.members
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
	return slices.DeleteFunc(before, func(m *member) bool { return previous[m.ID] == nil })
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
			if p.unclaimed && p.owner != nil {
				g.noteClaimed(p, at)
			}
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
