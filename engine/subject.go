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

func (s *subject) Call(call rules.Call) float64 {
	if call.Func == rules.Own {
		return catalogue[call.Signal].call(s, call.Argument)
	}
	if w := s.window(call); w != nil {
		return w.result(call.Func)
	}
	return nan
}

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

func (s *subject) judged() *judged {
	switch s.scope() {
	case rules.Partition:
		return &s.position.judged
	case rules.Topic:
		return &s.subscription.judged
	default:
		return &s.group.judged
	}
}

func (s *subject) reading() *reading   { return &s.judged().reading }
func (s *subject) alerts() *[]alert    { return &s.judged().alerts }
func (s *subject) windows() *[]*window { return &s.judged().windows }

func (s *subject) rules() []*rule {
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
	return &s.position.owner.Member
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

// subscriptions yields the topics that count towards the subject's signals.
func (s *subject) subscriptions() iter.Seq[*subscription] {
	return func(yield func(*subscription) bool) {
		for _, sub := range s.group.topics {
			if s.counts(sub) && !yield(sub) {
				return
			}
		}
	}
}

// positions yields the partitions that count towards the subject's signals.
func (s *subject) positions() iter.Seq[*position] {
	return func(yield func(*position) bool) {
		if s.position != nil {
			yield(s.position)
			return
		}
		for _, sub := range s.group.topics {
			for i := 0; i < len(sub.positions) && s.counts(sub); i++ {
				if !yield(sub.positions[i]) {
					return
				}
			}
		}
	}
}

func (s *subject) counts(sub *subscription) bool {
	return sub == s.subscription || (s.subscription == nil && !sub.abandoned)
}

// total, most and fewest are unknown only if the value of every partition is.
func (s *subject) total(value func(*position) float64) float64 {
	total := nan
	for p := range s.positions() {
		sum(&total, value(p))
	}
	return total
}

func (s *subject) most(value func(*position) float64) float64 {
	most := nan
	for p := range s.positions() {
		greatest(&most, value(p))
	}
	return most
}

func (s *subject) fewest(value func(*position) float64) float64 {
	return -s.most(func(p *position) float64 { return -value(p) })
}
