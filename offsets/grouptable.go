package offsets

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"
)

const anyBroker = -1

// A groupTable is what polling last found, so that only changes become events.
type groupTable struct {
	*Source
	shareOnly bool // the other groups are read from the topic
	denied    bool // the topic is there, and polling was not asked for

	mu     sync.Mutex
	groups map[string]*polledGroup
}

type polledGroup struct {
	kind        groupKind
	coordinator int32
	moved       bool // its members must be reported again, from its new shard
	restate     bool // and its offsets too, which reads as a round of commits

	offsets    map[topicPartition]int64
	generation int32
	members    []Member
	watched    []string
}

func newGroupTable(s *Source, shareOnly bool) *groupTable {
	return &groupTable{Source: s, shareOnly: shareOnly, groups: map[string]*polledGroup{}}
}

// shardOf is a group's partition of the offsets topic, or else its coordinator.
func (t *groupTable) shardOf(name string, g *polledGroup) int32 {
	if !t.shareOnly {
		return g.coordinator
	}
	return ShardOf(name, t.watchlist.partitions(offsetsTopic))
}

func (t *groupTable) reads(name string) bool {
	return t.config.Groups.passes([]byte(name)) && (!t.shareOnly || t.shard(t.shardOf(name, nil)) != nil)
}

func (t *groupTable) dropReleased() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, g := range t.groups {
		if !t.reads(name) {
			delete(t.groups, name)
			rewatch(t.watchlist, g.watched, nil)
		}
	}
}

func (t *groupTable) has(broker int32) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, g := range t.groups {
		if broker == anyBroker || g.coordinator == broker {
			return true
		}
	}
	return false
}

// claim gives a broker the groups that it lists, and returns all that it has, listed or not.
func (t *groupTable) claim(broker int32, listed map[string]groupKind) (byKind map[groupKind][]string, fresh bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, kind := range listed {
		if t.groups[name] == nil && t.reads(name) {
			t.groups[name] = &polledGroup{coordinator: anyBroker}
		}
		if g := t.groups[name]; g != nil && (g.coordinator != broker || g.kind != kind) {
			g.kind = kind
			g.coordinator = broker
			g.moved = true
		}
	}
	byKind = map[groupKind][]string{}
	for name, g := range t.groups {
		if g.coordinator == broker {
			byKind[g.kind] = append(byKind[g.kind], name)
			fresh = fresh || g.moved
		}
	}
	return byKind, fresh
}

func (t *groupTable) update(broker int32, name string, offsets map[topicPartition]int64, d description, described bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	g := t.groups[name]
	if g == nil || g.coordinator != broker {
		return
	}
	maps.DeleteFunc(offsets, func(tp topicPartition, _ int64) bool { return !t.config.Topics.passes([]byte(tp.topic)) })
	base := Event{Shard: t.shardOf(name, g), Group: validText([]byte(name))}
	// Nothing dates the first answer. Taking it for new would page for every long-dead group.
	if g.offsets == nil && described && len(d.members) == 0 {
		base.TS = time.Now().Add(-25 * time.Hour)
	}
	var events []Event
	if described {
		events = g.setMembers(base, d, t.config.Topics)
		g.moved = false
	}
	events = append(events, g.setOffsets(base, offsets)...)
	g.restate = false
	g.watched = rewatch(t.watchlist, g.watched, g.topics())
	t.queue.push(events...)
}

func (g *polledGroup) setMembers(e Event, d description, topics Filter) []Event {
	members := topics.narrow(d.members)
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	changed := !reflect.DeepEqual(members, g.members)
	if !changed && !g.moved && !g.restate {
		return nil
	}
	if changed || (d.joined && g.generation == 0) {
		g.generation = cmp.Or(d.epoch, g.generation+1)
	}
	g.members = members
	e.Kind = KindGroup
	e.Generation = g.generation
	e.Members = members
	e.Share = g.kind == kindShare
	return []Event{e}
}

func (g *polledGroup) setOffsets(e Event, offsets map[topicPartition]int64) (events []Event) {
	report := func(kind Kind, tp topicPartition) {
		e.Kind = kind
		e.Topic = tp.topic
		e.Partition = tp.partition
		e.Offset = offsets[tp]
		events = append(events, e)
	}
	for tp, offset := range offsets {
		if was, known := g.offsets[tp]; !known || was != offset || g.restate {
			report(KindCommit, tp)
		}
	}
	for tp := range g.offsets {
		if _, kept := offsets[tp]; !kept {
			report(KindCommitDeleted, tp)
		}
	}
	g.offsets = offsets
	if offsets == nil {
		g.offsets = map[topicPartition]int64{}
	}
	return events
}

func (g *polledGroup) topics() []string {
	topics := assignedTopics(g.members)
	for tp := range g.offsets {
		topics = append(topics, tp.topic)
	}
	return topics
}

func (t *groupTable) remove(broker int32, name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if g := t.groups[name]; g != nil && g.coordinator == broker {
		delete(t.groups, name)
		rewatch(t.watchlist, g.watched, nil)
		t.queue.push(Event{Kind: KindGroupDeleted, Shard: t.shardOf(name, g), Group: validText([]byte(name))})
	}
}

// doubt blinds the shard of a share group whose offsets cannot be had, which would otherwise look stalled.
func (t *groupTable) doubt(name string, why error) {
	if sh := t.shard(t.shardOf(name, &polledGroup{})); t.shareOnly && sh != nil {
		sh.mu.Lock()
		defer sh.mu.Unlock()
		sh.doubt(why, 2*t.config.Poll)
	}
}

// install follows a new layout. The shard of a broker that has gone is blind until its groups have all moved.
func (t *groupTable) install(l *layout, recreated []string) {
	for _, sh := range *t.shards.Load() {
		if !t.shareOnly && l.brokers[sh.id] == "" {
			gone := !t.has(sh.id)
			sh.mu.Lock()
			sh.retired = gone
			sh.mu.Unlock()
			if gone {
				t.confirm(sh, nil)
			}
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, g := range t.groups {
		g.restate = g.restate || slices.ContainsFunc(g.watched, func(topic string) bool { return slices.Contains(recreated, topic) })
	}
}
