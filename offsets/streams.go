package offsets

import (
	"maps"
	"slices"
)

// A topology gives the topics that each subtopology of a Streams application reads.
type topology map[string][]string

func (t topology) topics() []string {
	topics := slices.Concat(slices.Collect(maps.Values(t))...)
	slices.Sort(topics)
	return slices.Compact(topics)
}

// assign gives a member what its tasks read: their partition of each source that has one.
func (t topology) assign(m *Member, subtopology string, tasks []int32, topics topicIndex) {
	for _, topic := range t[subtopology] {
		count := topics.partitions(topic)
		m.assign(topic, slices.DeleteFunc(slices.Clone(tasks), func(p int32) bool { return int(p) >= count })...)
	}
}

func decodeTopology(value *fields) topology {
	t := topology{}
	value.Int32() // epoch
	for n := value.count(); n > 0 && value.Ok(); n-- {
		id, sources := value.text(), value.texts()
		value.texts()           // source patterns, which clients do not send
		decodeTopicInfos(value) // changelogs
		value.texts()           // repartition sinks
		t[id] = append(sources, decodeTopicInfos(value)...)
		for groups := value.count(); groups > 0 && value.Ok(); groups-- { // of copartitioned topics
			for range 3 {
				value.Span(2 * value.count())
			}
			value.skipTags()
		}
		value.skipTags()
	}
	return t
}

func decodeTopicInfos(value *fields) (names []string) {
	for n := value.count(); n > 0 && value.Ok(); n-- {
		names = append(names, value.text())
		value.Int32() // partitions
		value.Int16() // replication factor
		for configs := value.count(); configs > 0 && value.Ok(); configs-- {
			value.raw()
			value.raw()
			value.skipTags()
		}
		value.skipTags()
	}
	return names
}

// decodeTasks reads the active tasks, with those pending revocation.
func decodeTasks(value *fields) (owned []ownedTopic) {
	for list := range 4 { // active, standby, warm-up, then active again
		for n := value.count(); n > 0 && value.Ok(); n-- {
			if tasks := (ownedTopic{subtopology: value.text(), partitions: value.partitions()}); list%3 == 0 {
				owned = append(owned, tasks)
			}
			value.skipTags()
		}
	}
	return owned
}
