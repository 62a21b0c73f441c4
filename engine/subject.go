package engine

import (
	"cmp"
	"iter"

	"lagwatch/engine/series"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// A subject is what a rule is evaluated on: a group, one of its topics, or one of its partitions. Or it is a log.
// It implements [rules.Subject].
type subject struct {
	engine       *Engine
	group        *group
	subscription *subscription // nil for a group
	position     *position     // nil for a group or a topic
}

func (e *Engine) groupSubject(g *group) subject { return subject{engine: e, group: g} }

func (e *Engine) topicSubject(s *subscription) subject {
	return subject{engine: e, group: s.group, subscription: s}
}

func (e *Engine) partitionSubject(s *subscription, p *position) subject {
	return subject{engine: e, group: s.group, subscription: s, position: p}
}

// subjects yields a group, and then each of its topics followed by that topic's partitions.
func (e *Engine) subjects(g *group) iter.Seq[subject] {
	return func(yield func(subject) bool) {
		if !yield(e.groupSubject(g)) {
			return
		}
		for _, s := range g.topics {
			if !yield(e.topicSubject(s)) {
				return
			}
			for _, p := range s.positions {
				if !yield(e.partitionSubject(s, p)) {
					return
				}
			}
		}
	}
}

// alerts yields each alert of a group, with its subject.
func (e *Engine) alerts(g *group) iter.Seq2[subject, *alert] {
	return func(yield func(subject, *alert) bool) {
		for s := range e.subjects(g) {
			alerts := s.alerts()
			for i := range alerts {
				if !yield(s, &alerts[i]) {
					return
				}
			}
		}
	}
}

func (s *subject) Number(signal int) float64 { return catalogue[signal].number(s) }

func (s *subject) Text(signal int) string { return catalogue[signal].text(s) }

func (s *subject) Call(call rules.Call) float64 {
	switch {
	case call.Zone != nil:
		return catalogue[call.Signal].clock(s.engine.Now().In(call.Zone))
	case call.Func == rules.Own:
		return catalogue[call.Signal].call(s, call.Argument)
	case call.Func == rules.Usual:
		return s.usual(call.Signal)
	default:
		return s.windowResult(call)
	}
}

func (s *subject) scope() rules.Scope {
	switch {
	case s.position != nil:
		return rules.Partition
	case s.subscription != nil:
		return rules.Topic
	case s.group.log != nil:
		return rules.Log
	default:
		return rules.Group
	}
}

// hasState is false for a partition on which no rule has ever had an alert or a window.
func (s *subject) hasState() bool { return s.position == nil || s.position.ruleState != nil }

// state is for changing a subject's alerts or windows. It gives a partition the memory for those.
func (s *subject) state() *ruleState {
	switch {
	case s.position != nil:
		if !s.hasState() {
			s.position.ruleState = &ruleState{}
		}
		return s.position.ruleState
	case s.subscription != nil:
		return &s.subscription.ruleState
	default:
		return &s.group.ruleState
	}
}

func (s *subject) alerts() []alert {
	if !s.hasState() {
		return nil
	}
	return s.state().alerts
}

func (s *subject) windows() []*window {
	if !s.hasState() {
		return nil
	}
	return s.state().windows
}

func (s *subject) reading() *reading {
	switch {
	case s.position != nil:
		return &s.position.reading
	case s.subscription != nil:
		return &s.subscription.reading
	default:
		return &s.group.reading
	}
}

// rules gives the rules that are evaluated on the subject.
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

// topic gives nil for a group.
func (s *subject) topic() *topic {
	if s.subscription != nil {
		return s.subscription.topic
	}
	return s.group.log
}

// isAbandoned reports whether the subject is a topic that its group no longer reads, or a partition of one.
func (s *subject) isAbandoned() bool { return s.subscription != nil && s.subscription.abandoned }

var noOwner offsets.Member

// owner gives the member that has a partition. Its fields are empty if there is none.
func (s *subject) owner() *offsets.Member {
	if s.position.owner == nil {
		return &noOwner
	}
	return &s.position.owner.Member
}

// furthestBehindFirst orders subjects by their signal "behind", and then by their lag.
func furthestBehindFirst(a, b subject) int {
	return cmp.Or(cmp.Compare(b.reading().behind, a.reading().behind), cmp.Compare(b.reading().lag, a.reading().lag))
}

// includes reports whether a topic counts towards the subject's signals. For a group, all do that are not abandoned.
func (s *subject) includes(sub *subscription) bool {
	return sub == s.subscription || (s.subscription == nil && !sub.abandoned)
}

// subscriptions yields the topics that count towards the subject's signals.
func (s *subject) subscriptions() iter.Seq[*subscription] {
	return func(yield func(*subscription) bool) {
		for _, sub := range s.group.topics {
			if s.includes(sub) && !yield(sub) {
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
			if !s.includes(sub) {
				continue
			}
			for _, p := range sub.positions {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// sum adds up a value over the subject's partitions. Like max and min below, it is unknown only if every
// partition's value is.
func (s *subject) sum(value func(*position) float64) float64 {
	total := nan
	for p := range s.positions() {
		total = series.Sum(total, value(p))
	}
	return total
}

func (s *subject) max(value func(*position) float64) float64 {
	greatest := nan
	for p := range s.positions() {
		greatest = series.Max(greatest, value(p))
	}
	return greatest
}

func (s *subject) min(value func(*position) float64) float64 {
	least := nan
	for p := range s.positions() {
		least = series.Min(least, value(p))
	}
	return least
}
