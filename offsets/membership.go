package offsets

import (
	"maps"
	"slices"
)

// One change of membership spans several records of a batch, so groups are queued
// here and reported when the batch ends.

func (d *decoder) touch(g *groupState) {
	if !g.queued {
		g.queued = true
		d.changed = append(d.changed, g)
	}
}

func (d *decoder) touchMembers(g *groupState, millis int64) {
	g.membersChanged, g.millis = true, millis
	d.touch(g)
}

func (g *groupState) hasRecord() bool { return g.classic != nil || g.consumer != nil }

func (d *decoder) publishGroups() {
	for _, g := range d.changed {
		switch {
		// A group's own tombstone is not its end: a change of protocol writes one too.
		case !g.hasRecord() && len(g.commits) == 0:
			delete(d.groups, g.key)
			d.watchAssigned(g, nil)
			if g.announced {
				d.emit(g, g.millis, Event{Kind: KindGroupDeleted})
			}
		case g.membersChanged && !d.old:
			d.publishMembers(g)
		}
		g.queued, g.membersChanged = false, false
	}
	clear(d.changed)
	d.changed = d.changed[:0]
}

func (d *decoder) publishMembers(g *groupState) {
	e := Event{Kind: KindGroup}
	switch {
	case g.consumer != nil && (g.consumer.exists || g.classic == nil):
		e.Generation, e.Members = g.consumer.epoch, g.consumer.members(d.topics)
	case g.classic != nil:
		e.Generation, e.Members = g.classic.generation, g.classic.members
	}
	d.watchAssigned(g, e.Members)
	d.emit(g, g.millis, e)
}

// nameTopics reports again the groups that were waiting for the name of a topic id.
func (d *decoder) nameTopics() {
	for _, g := range d.groups {
		if g.consumer != nil && g.consumer.unnamed {
			d.publishMembers(g)
		}
	}
}

func (d *decoder) watchAssigned(g *groupState, members []Member) {
	var topics []string
	for _, m := range members {
		topics = slices.AppendSeq(topics, maps.Keys(m.Assigned))
	}
	slices.Sort(topics)
	topics = slices.Clone(slices.Compact(topics))
	for _, topic := range topics {
		d.topics.watch(topic, +1)
	}
	for _, topic := range g.watched {
		d.topics.watch(topic, -1)
	}
	g.watched = topics
}
