package groupslog

import (
	"maps"
	"slices"
)

// A Topology is the topics that a Kafka Streams application reads, by subtopology.
type Topology map[string][]string

// Topics lists them all, sorted and without repeats.
func (t Topology) Topics() []string {
	topics := slices.Concat(slices.Collect(maps.Values(t))...)
	slices.Sort(topics)
	return slices.Compact(topics)
}

// AssignTasks gives a member the partitions that its tasks read. Task N of a subtopology reads
// partition N of each of its topics that has so many.
func (t Topology) AssignTasks(m *Member, subtopology string, tasks []int32, index TopicIndex) {
	for _, topic := range t[subtopology] {
		count := index.PartitionCount(topic)
		partitions := slices.DeleteFunc(slices.Clone(tasks), func(task int32) bool { return int(task) >= count })
		m.Assign(topic, partitions...)
	}
}

func decodeTopology(value *fields) Topology {
	t := Topology{}
	value.Int32() // epoch
	for range value.array {
		id := value.text()
		sources := value.texts()
		value.texts()           // source patterns, which clients do not send
		decodeTopicInfos(value) // changelogs
		value.texts()           // repartition sinks
		repartitionSources := decodeTopicInfos(value)
		skipCopartitionGroups(value)
		value.skipTags()
		t[id] = append(sources, repartitionSources...)
	}
	return t
}

// decodeTopicInfos reads an array of topics with their settings, and returns their names.
func decodeTopicInfos(value *fields) (names []string) {
	for range value.array {
		names = append(names, value.text())
		value.Int32() // partitions
		value.Int16() // replication factor
		for range value.array {
			value.rawString() // a setting's name
			value.rawString() // its value
			value.skipTags()
		}
		value.skipTags()
	}
	return names
}

func skipCopartitionGroups(value *fields) {
	for range value.array {
		for range 3 { // arrays of int16
			value.Span(2 * value.arrayLength())
		}
		value.skipTags()
	}
}

// decodeActiveTasks reads the tasks that consume. Standby and warm-up tasks only copy state.
func decodeActiveTasks(value *fields) []ownedTopic {
	active := appendTasks(nil, value)
	skipTasks(value)                  // standby
	skipTasks(value)                  // warm-up
	return appendTasks(active, value) // active but pending revocation, so still owned
}

func appendTasks(owned []ownedTopic, value *fields) []ownedTopic {
	for range value.array {
		owned = append(owned, decodeTasks(value))
	}
	return owned
}

func skipTasks(value *fields) {
	for range value.array {
		decodeTasks(value)
	}
}

// decodeTasks reads the tasks of one subtopology.
func decodeTasks(value *fields) ownedTopic {
	subtopology := value.text()
	partitions := value.partitions()
	value.skipTags()
	return ownedTopic{subtopology: subtopology, partitions: partitions}
}
