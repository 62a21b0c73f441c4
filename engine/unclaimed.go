package engine

import (
	"slices"

	"lagwatch/engine/series"
)

// claimPartitions gives a group a position on each partition of a topic that it should read, but has neither
// been assigned nor committed on. Without one, nothing would show that those records wait.
func (e *Engine) claimPartitions(s *subscription) {
	g, t := s.group, s.topic
	if !s.lacksPartitions() || s.abandoned || g.isShareGroup {
		return
	}
	// Members share out all of a topic, once their rebalance is over.
	sharesOutAll := s.habit.IsPresent() && e.now.Sub(g.membersAt) >= abandonedAfter
	// A group without members may read only a part on purpose. If it read all before the topic grew, it does not.
	hasGrown := !g.hadMembers && t.grewAt > s.checkedGrowthAt
	if hasGrown {
		s.checkedGrowthAt = t.grewAt
	}
	shouldReadAll := sharesOutAll || (hasGrown && s.readsAllButNewPartitions())
	if !shouldReadAll {
		return
	}
	for partition, l := range t.logs {
		if _, has := s.searchPartition(partition); !has && l.Known() {
			e.addUnclaimed(g, t.name, partition)
		}
	}
}

func (s *subscription) lacksPartitions() bool { return len(s.positions) < len(s.topic.logs) }

func (s *subscription) readsAllButNewPartitions() bool {
	for partition, l := range s.topic.logs {
		if _, has := s.searchPartition(partition); !has && !l.isNew && l.End > 0 {
			return false
		}
	}
	return true
}

func (e *Engine) addUnclaimed(g *group, topic string, partition int32) {
	if _, p := e.position(g, topic, partition); p != nil {
		p.unclaimed = true
	}
}

// noteClaimed is for an unclaimed partition that gets an owner.
func (g *group) noteClaimed(p *position, at series.Timestamp) {
	p.unclaimed = false
	switch {
	case g.paged > 0: // someone has been told of these records, so they stay unread until a commit says otherwise
	case p.log.isNew:
		p.excusedAt = at
	default: // the group may have read it all, and its commit expired
		p.forgetCommits()
	}
}

// isUnassigned reports whether the group runs, but nothing in it reads a partition.
func (s *subscription) isUnassigned(p *position) bool {
	g := s.group
	membersShouldHaveIt := !g.isShareGroup && len(g.members) > 0 && (s.habit.IsPresent() || s.orphanedBefore != 0)
	return p.owner == nil && (p.unclaimed || membersShouldHaveIt)
}

// hasClaim reports whether the group has committed on any partition of the topic, or owns one.
func (s *subscription) hasClaim() bool {
	return slices.ContainsFunc(s.positions, func(p *position) bool { return p.committed || p.isOwned() })
}
