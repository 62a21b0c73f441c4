package groupslog

import (
	"maps"
	"slices"

	"lagwatch/internal/text/pattern"
)

// A Member is one consumer of a group. Recordings hold it as JSON, so no tag in it may change.
type Member struct {
	ID                string             `json:"id"`
	ClientID          string             `json:"client_id"`
	Host              string             `json:"host"`     // as Kafka writes it, such as "/10.0.0.7"
	Assigned          map[string][]int32 `json:"assigned"` // partitions, by topic
	Subscribed        []string           `json:"subscribed,omitempty"`
	MaxPollIntervalMS int32              `json:"max_poll_interval_ms,omitempty"` // 0 if it is not known
}

// Assign adds partitions to the member's assignment, and keeps them sorted.
func (m *Member) Assign(topic string, partitions ...int32) {
	if len(partitions) == 0 {
		return
	}
	if m.Assigned == nil {
		m.Assigned = map[string][]int32{}
	}
	m.Assigned[topic] = append(m.Assigned[topic], partitions...)
	slices.Sort(m.Assigned[topic])
}

// KeepTopics returns the members with only the topics that pass. It does not change its argument.
func KeepTopics(f pattern.Filter, members []Member) []Member {
	if f.PassesAll() {
		return members
	}

	fails := func(topic string) bool { return !f.Passes([]byte(topic)) }
	members = slices.Clone(members)
	for i := range members {
		m := &members[i]
		m.Assigned = maps.Clone(m.Assigned)
		maps.DeleteFunc(m.Assigned, func(topic string, _ []int32) bool { return fails(topic) })
		m.Subscribed = slices.DeleteFunc(slices.Clone(m.Subscribed), fails)
	}
	return members
}
