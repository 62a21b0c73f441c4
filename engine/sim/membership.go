package sim

import (
	"cmp"
	"fmt"
	"time"

	"lagwatch/offsets"
)

// Scale adds or removes members, and rebalances.
func (g *Group) Scale(members int) {
	for len(g.members) < members {
		g.members = append(g.members, g.newMember(len(g.members)))
	}
	g.members = g.members[:members]
	g.rebalance()
}

// Restart replaces one member with a new one, and rebalances.
func (g *Group) Restart(index int) {
	g.members[index] = g.newMember(index)
	g.rebalance()
}

// Members counts the group's members.
func (g *Group) Members() int { return len(g.members) }

// Owned lists a member's partitions. Of n members, member i has every n-th partition, from the i-th on.
func (g *Group) Owned(index int) []*Partition { return g.members[index].partitions }

// Membership gives the event that reports the group's members. Each rebalance emits it, except for an Outsider.
func (g *Group) Membership() offsets.Event {
	event := offsets.Event{Kind: offsets.KindGroup, Group: g.Name, Generation: g.generation, Share: g.Share}
	for _, m := range g.members {
		event.Members = append(event.Members, m.Member)
	}
	return event
}

func (g *Group) newMember(index int) *member {
	g.joined++
	m := &member{committedAt: g.now, Member: offsets.Member{
		ID:                fmt.Sprintf("worker-%d-%d", index, g.joined),
		ClientID:          cmp.Or(g.ClientID, fmt.Sprint(g.ClientPrefix, "worker-", index)),
		Host:              fmt.Sprint("/192.0.2.", index%254+1),
		MaxPollIntervalMS: int32(g.MaxPoll.Milliseconds()),
	}}
	if g.Noise != nil {
		m.committedAt -= time.Duration(g.Noise.Int64N(int64(g.CommitEvery)))
	}
	return m
}

// rebalance deals the partitions out in turn.
func (g *Group) rebalance() {
	for _, m := range g.members {
		m.partitions = nil
		m.fetched = nil
		m.batch = 0
		m.Assigned = map[string][]int32{}
	}
	dealt := 0
	for _, p := range g.Partitions {
		if len(g.members) == 0 || p.Dropped {
			continue
		}
		m := g.members[dealt%len(g.members)]
		m.partitions = append(m.partitions, p)
		m.Assigned[p.Topic] = append(m.Assigned[p.Topic], p.ID)
		dealt++
	}
	g.generation++
	if !g.Outsider {
		g.Emit(g.Membership())
	}
}
