package groupslog

import (
	"cmp"
	"slices"
	"unique"
)

// A topicName takes its memory once, though thousands of groups can name one topic.
type topicName = unique.Handle[string]

// A place is one group on one partition.
type place struct {
	group     *groupState
	topic     topicName
	partition int32
}

// storedTopic is the offsets that the log holds for one group on one topic.
type storedTopic struct {
	name    topicName
	offsets []storedOffset // sorted by partition, and never empty
}

// There can be millions of these, so they hold no pointer.
type storedOffset struct {
	offset, unixMilli int64
	partition         int32
}

// placeOf reports false for a topic that is filtered out. It allocates nothing for one that the group has offsets on.
func (d *Decoder) placeOf(group, topic []byte, partition int32) (at place, passes bool) {
	at = place{group: d.group(group), partition: partition}
	switch i, found := searchTopic(at.group, topic); {
	case found:
		at.topic = at.group.topics[i].name
	case d.topicFilter.Passes(topic):
		at.topic = unique.Make(ValidText(topic))
	default:
		return at, false
	}
	return at, true
}

// searchTopic returns where a topic is in g.topics, or where it would go.
func searchTopic[Name string | []byte](g *groupState, topic Name) (index int, found bool) {
	low, high := 0, len(g.topics)
	for low < high {
		middle := (low + high) / 2
		switch name := g.topics[middle].name.Value(); {
		case name == string(topic):
			return middle, true
		case name < string(topic):
			low = middle + 1
		default:
			high = middle
		}
	}
	return low, false
}

// search returns where a partition is in t.offsets, or where it would go.
func (t *storedTopic) search(partition int32) (index int, found bool) {
	if i := int(partition); i < len(t.offsets) && t.offsets[i].partition == partition { // most groups read every partition
		return i, true
	}
	return slices.BinarySearchFunc(t.offsets, partition, func(o storedOffset, id int32) int { return cmp.Compare(o.partition, id) })
}

// store applies a commit, or a tombstone if the offset is negative.
func (d *Decoder) store(at place, offset, unixMilli int64) {
	g, stored := at.group, storedOffset{offset: offset, unixMilli: unixMilli, partition: at.partition}
	i, hasTopic := searchTopic(g, at.topic.Value())
	if offset <= noCommit {
		if hasTopic {
			d.remove(g, i, stored)
		}
		return
	}

	if !hasTopic {
		const smallTopic = 64 // a group most often goes on to commit on all of such a one
		d.topics.Watch(at.topic.Value(), +1)
		room := min(d.topics.PartitionCount(at.topic.Value()), smallTopic)
		g.topics = slices.Insert(g.topics, i, storedTopic{name: at.topic, offsets: make([]storedOffset, 0, room)})
	}
	t := &g.topics[i]
	if j, found := t.search(at.partition); found {
		t.offsets[j] = stored
	} else {
		t.offsets = slices.Insert(t.offsets, j, stored)
	}
	d.reportCommit(g, at.topic, stored)
}

func (d *Decoder) remove(g *groupState, topicIndex int, tombstone storedOffset) {
	t := &g.topics[topicIndex]
	i, found := t.search(tombstone.partition)
	if !found {
		return
	}
	d.reportCommit(g, t.name, tombstone)
	t.offsets = slices.Delete(t.offsets, i, i+1)
	if len(t.offsets) == 0 {
		d.topics.Watch(t.name.Value(), -1)
		g.topics = slices.Delete(g.topics, topicIndex, topicIndex+1)
		d.touch(g)
	}
}
