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
	g.membersChanged = true
	g.millis = millis
	d.touch(g)
}

func (g *groupState) hasRecord() bool { return g.classic != nil || len(g.epochs) > 0 }

func (d *decoder) publishGroups() {
	for _, g := range d.changed {
		switch {
		// A group's own tombstone is not its end: a change of protocol writes one too.
		case !g.hasRecord() && len(g.commits) == 0:
			delete(d.groups, g.key)
			d.recent = nil
			rewatch(d.topics, g.watched, nil)
			if g.announced {
				d.emit(g, g.millis, Event{Kind: KindGroupDeleted})
			}
		case g.membersChanged && !d.old:
			d.publishMembers(g)
		}
		g.queued = false
		g.membersChanged = false
	}
	clear(d.changed)
	d.changed = d.changed[:0]
}

func (d *decoder) publishMembers(g *groupState) {
	e := Event{Kind: KindGroup}
	if g.classic != nil {
		e.Generation = g.classic.generation
		e.Members = g.classic.members
	}
	for i, c := range g.epochs {
		if c.exists || (g.classic == nil && i == 0) {
			e.Generation, e.Members, e.Share = c.epoch, c.members(d.topics), c.kind == kindShare
		}
	}
	e.Members = d.topicFilter.narrow(e.Members)
	g.watched = rewatch(d.topics, g.watched, assignedTopics(e.Members))
	d.emit(g, g.millis, e)
}

// nameTopics reports again the groups whose assignments depend on the metadata.
func (d *decoder) nameTopics() {
	for _, g := range d.groups {
		if slices.ContainsFunc(g.epochs, func(c *epochGroup) bool { return c.unnamed }) {
			d.publishMembers(g)
		}
	}
}

func assignedTopics(members []Member) (topics []string) {
	for _, m := range members {
		topics = slices.AppendSeq(topics, maps.Keys(m.Assigned))
	}
	return topics
}

// rewatch swaps one group's reasons to poll topics, and gives the new ones without repeats.
func rewatch(index topicIndex, old, topics []string) []string {
	slices.Sort(topics)
	topics = slices.Compact(topics)
	if slices.Equal(old, topics) {
		return old
	}
	for _, topic := range topics {
		index.watch(topic, +1)
	}
	for _, topic := range old {
		index.watch(topic, -1)
	}
	return slices.Clone(topics)
}
