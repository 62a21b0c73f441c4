package engine

import (
	"iter"

	"lagwatch/offsets"
	"lagwatch/rules"
)

// A subject is a group, narrowed to a topic and then a partition where those are not nil.
type subject struct {
	engine       *Engine
	group        *group
	subscription *subscription
	position     *position
}

func (s *subject) Number(signal int) float64 { return catalogue[signal].number(s) }

func (s *subject) Text(signal int) string { return catalogue[signal].text(s) }

func (s *subject) scope() rules.Scope {
	switch {
	case s.position != nil:
		return rules.Partition
	case s.subscription != nil:
		return rules.Topic
	default:
		return rules.Group
	}
}

func (s *subject) reading() *reading {
	switch s.scope() {
	case rules.Partition:
		return &s.position.reading
	case rules.Topic:
		return &s.subscription.reading
	default:
		return &s.group.reading
	}
}

func (s *subject) alerts() *[]alert {
	switch s.scope() {
	case rules.Partition:
		return &s.position.alerts
	case rules.Topic:
		return &s.subscription.alerts
	default:
		return &s.group.alerts
	}
}

func (s *subject) rules() []*rules.Rule {
	switch s.scope() {
	case rules.Partition:
		return s.subscription.partitionRules
	case rules.Topic:
		return s.subscription.rules
	default:
		return s.group.rules
	}
}

var nobody offsets.Member

func (s *subject) owner() *offsets.Member {
	if s.position.owner == nil {
		return &nobody
	}
	return s.position.owner
}

// subjects yields the group, then each of its topics followed by that topic's partitions.
func (e *Engine) subjects(g *group) iter.Seq[subject] {
	return func(yield func(subject) bool) {
		if !yield(subject{e, g, nil, nil}) {
			return
		}
		for _, s := range g.topics {
			if !yield(subject{e, g, s, nil}) {
				return
			}
			for _, p := range s.positions {
				if !yield(subject{e, g, s, p}) {
					return
				}
			}
		}
	}
}
