package model

import (
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/framework"
	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// Membership is who consumes for a group, and how that has changed.
type Membership struct {
	Members           []*Member
	standalone        Work // of whoever commits on partitions that no member owns
	IsShareGroup      bool // its members hold partitions in common, so no partition has an owner
	MembersAreCounted bool // only their number is known, so no partition has an owner that is known
	HadMembers        bool
	assignsItself     bool // it has gone on committing since its last member left
	MembersArePolled  bool
	unverified        bool             // its shard is being read again, and has not yet given its members
	lastMember        *Member          // to leave; nil while it has members
	MembersAt         series.Timestamp // when its members last changed
	cameAt            series.Timestamp // when it last got members after having none; 0 unless that has been seen
	emptiedAt         series.Timestamp // when its last member was seen to leave
	MaxPollInterval   time.Duration    // the max.poll.interval.ms that its members last gave; 0 if none did
	Rebalances        Rare[Rebalances]
	Rollout           Rare[Rollout]
	Eviction          *Eviction           // the last; it is kept while the group is unwell or paged for
	client            framework.Framework // of the last members that it had
}

// HasOwners reports whether Kafka says which member has which partition.
func (g *Group) HasOwners() bool { return g.ShowsMembers() && !g.ReadsInCommon() }

// ReadsInCommon reports whether any of its members may be the one that reads a partition.
func (g *Group) ReadsInCommon() bool { return g.IsShareGroup || g.MembersAreCounted }

// ShowsMembers reports whether its members are what does its work, so that they can be counted.
func (g *Group) ShowsMembers() bool { return g.HadMembers && !g.assignsItself }

// Framework gives what runs the group's consumers.
func (g *Group) Framework() framework.Framework {
	var client *framework.Framework
	if len(g.Members) > 0 || g.lastMember != nil {
		client = &g.client
	}
	return framework.Group{ID: g.Name, IsShare: g.IsShareGroup, ShowsMembers: g.ShowsMembers()}.RunBy(client)
}

func (c *Cluster) applyMembers(event *offsets.Event) {
	g := c.findGroup(event.Group, event.Shard)
	if g == nil {
		return
	}
	if event.Generation > 0 {
		g.HadMembers = true // even if compaction has left only the record that says it is empty
	}
	g.IsShareGroup = event.Share
	g.MembersArePolled = event.Polled
	g.MembersAreCounted = event.Counted
	c.setMembers(g, event.Members, event.Generation, c.recordTime(g.Shard, event))
}

func (c *Cluster) setMembers(g *Group, members []offsets.Member, generation int32, at series.Timestamp) {
	const firstGeneration = 2 // of a new group with members; it is 1 for a classic one
	isFirst := g.MembersAt == 0
	if len(members) > 0 && len(g.Members) == 0 {
		if g.Rebalances.IsOpen() {
			g.Rebalances.Open().noteReturn(at)
		}
		if !isFirst || generation <= firstGeneration {
			g.cameAt = at
		}
	}
	if len(members) > 0 {
		g.HadMembers = true
		g.assignsItself = false
		g.lastMember = nil
	} else if len(g.Members) > 0 {
		g.emptiedAt = at
		g.lastMember = g.Members[0]
	}
	g.Capacity.Strength.NoteMembers(len(g.Members), at)
	g.Capacity.Strength.NoteMembers(len(members), at)
	departed := g.replaceMembers(members, at)
	if len(departed) > 0 {
		g.Rebalances.Open().noteLoss(at)
		g.noteEviction(departed, at)
	}
	if len(departed) > 0 || g.Rollout.IsOpen() {
		g.Rollout.Open().note(g.Members, departed, at)
	}
	g.updateSkip(at)
	g.MembersAt = at
	g.unverified = false
	g.Diagnosis.MakeDue()

	if movedAny := c.assignOwners(g, at); movedAny && !isFirst {
		g.Rebalances.Open().noteChange(generation, at)
	}
	c.pruneAll(g.Topics)
	subscribed := subscribedTopics(g.Members...)
	for _, s := range g.Topics {
		s.noteSubscribed(subscribed, departed)
		c.notePresence(s, at)
	}
}

// replaceMembers keeps what is known of the members that stay, and returns those that have gone.
func (g *Group) replaceMembers(members []offsets.Member, at series.Timestamp) (departed []*Member) {
	previous := make(map[string]*Member, len(g.Members))
	for _, m := range g.Members {
		previous[m.ID] = m
	}
	if len(members) > 0 {
		g.client = framework.Of(members[0].ClientID)
		g.MaxPollInterval = 0
	}
	before := g.Members
	g.Members = make([]*Member, len(members))
	for i, reported := range members {
		m := previous[reported.ID]
		if m == nil {
			m = &Member{JoinedAt: at}
		}
		delete(previous, reported.ID)
		m.Member = reported
		m.GivenHost = reported.Host
		m.Host = strings.TrimPrefix(m.Host, "/")
		m.Index = i
		g.Members[i] = m
		if g.client.Kind.MaySendPollInterval() {
			m.MaxPollInterval = time.Duration(m.MaxPollIntervalMS) * time.Millisecond
		}
		g.MaxPollInterval = max(g.MaxPollInterval, m.MaxPollInterval)
	}
	return slices.DeleteFunc(before, func(m *Member) bool { return previous[m.ID] == nil })
}

// assignOwners gives each partition its owner, and reports whether any partition has changed hands.
func (c *Cluster) assignOwners(g *Group, at series.Timestamp) (movedAny bool) {
	owners := c.assignedPositions(g)
	for _, s := range g.Topics {
		for _, p := range s.Positions {
			if owners[p] == p.Owner {
				continue
			}
			p.Owner = owners[p]
			movedAny = true
			if p.Unclaimed && p.Owner != nil {
				s.noteClaimed(p, at)
			}
			if p.Owner != nil && p.HasOffset() && p.ReassignedAt() == 0 {
				p.openTrouble().reassignedAt = at
			}
		}
	}
	return movedAny
}

// assignedPositions gives the owner of each partition that is assigned, and adds the positions that are new.
func (c *Cluster) assignedPositions(g *Group) map[*Position]*Member {
	if g.ReadsInCommon() {
		return nil
	}
	owners := map[*Position]*Member{}
	for _, m := range g.Members {
		for _, topic := range slices.Sorted(maps.Keys(m.Assigned)) {
			for _, partition := range m.Assigned[topic] {
				if _, p := c.findPosition(g, topic, partition); p != nil {
					owners[p] = m
				}
			}
		}
	}
	return owners
}

// findOwner is for a position that was added after the members were reported,
// as happens when a topic is deleted and created again.
func (g *Group) findOwner(topic string, partition int32) *Member {
	if g.ReadsInCommon() {
		return nil
	}
	for _, m := range g.Members {
		if slices.Contains(m.Assigned[topic], partition) {
			return m
		}
	}
	return nil
}
