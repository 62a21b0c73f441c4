package engine

import (
	"time"

	"lagwatch/internal/habit"
	"lagwatch/internal/series"
)

// measureCapacity notes the consume rate of a group or topic that has had a backlog on most of its traffic for a
// minute. Without a backlog, the consume rate shows only how fast producers write.
func (s *subject) measureCapacity() {
	now := s.engine.now
	var traffic, backlogged float64
	for p := range s.positions() {
		weight := max(p.reading.produceRate, p.reading.consumeRate)
		traffic = series.Sum(traffic, weight)
		if p.backlog.Exists() && now.Sub(p.backlog.SeenAt()) >= time.Minute {
			backlogged = series.Sum(backlogged, weight)
		}
	}
	if backlogged > traffic*3/4 {
		workingMembers := len(s.group.members) - int(s.idleMembers())
		s.capacity().Note(s.reading().consumeRate, workingMembers, now)
	}
}

func (s *subject) capacity() *habit.Capacity {
	if s.subscription != nil {
		return &s.subscription.capacity
	}
	return &s.group.capacity
}

func (s *subject) membersNeeded() float64 { return s.capacity().MembersFor(s.reading().produceRate) }
