package groupslog

import "slices"

// A Member is one consumer of a group.
type Member struct {
	ID                string
	ClientID          string
	Host              string             // as Kafka writes it, such as "/10.0.0.7"
	Assigned          map[string][]int32 // partitions, by topic
	Subscribed        []string
	MaxPollIntervalMS int32 // 0 if it is not known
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
