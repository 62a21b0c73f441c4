package groupslog

import (
	"maps"
	"slices"
)

// A TopicIndex is a decoder's link to the cluster's metadata.
type TopicIndex interface {
	// TopicName returns the name of the topic with an id, if that is known yet.
	TopicName(id [16]byte) (name string, known bool)
	// PartitionCount returns 0 for a topic that is not known yet.
	PartitionCount(topic string) int
	// Watch counts one more (+1) or one fewer (-1) reason to poll a topic's watermarks. Each group
	// with offsets on it is a reason, and so is each group with a member that is assigned it.
	Watch(topic string, delta int)
}

// AssignedTopics lists the topics that any of the members is assigned, with repeats.
func AssignedTopics(members []Member) (topics []string) {
	for _, m := range members {
		topics = slices.AppendSeq(topics, maps.Keys(m.Assigned))
	}
	return topics
}

// WatchedTopics is the topics that one group keeps watched, sorted and without repeats.
type WatchedTopics []string

// Replace watches other topics in their place, or none. It reorders and overwrites its argument.
func (w *WatchedTopics) Replace(index TopicIndex, topics []string) {
	slices.Sort(topics)
	topics = slices.Compact(topics)
	if slices.Equal(*w, topics) {
		return
	}

	// The new topics go first, so that the count of a topic which stays never falls to 0.
	for _, topic := range topics {
		index.Watch(topic, +1)
	}
	for _, topic := range *w {
		index.Watch(topic, -1)
	}
	*w = slices.Clone(topics)
}
