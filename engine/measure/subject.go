package measure

import (
	"cmp"
	"iter"

	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
	"lagwatch/rules"
)

// A Subject is what a rule is evaluated on: a group, one of its topics, or one of its partitions. Or it is a log.
type Subject struct {
	Meter        *Meter
	Group        *model.Group        // nil for a log
	Subscription *model.Subscription // nil for a group
	Position     *model.Position     // nil for a group or a topic
	Log          *model.WatchedLog   // nil for all but a log

	shown *model.Reading // nil unless it takes the place of the group's own
}

// Group gives a group as a whole.
func (m *Meter) Group(g *model.Group) Subject { return Subject{Meter: m, Group: g} }

// Readable gives a group as people are shown it; see [model.Group.Readable].
func (m *Meter) Readable(g *model.Group) Subject {
	return Subject{Meter: m, Group: g, shown: g.Readable()}
}

// Part gives one of a group's partitions, or the whole topic if the position is nil.
func (m *Meter) Part(s *model.Subscription, p *model.Position) Subject {
	return Subject{Meter: m, Group: s.Group, Subscription: s, Position: p}
}

// Log gives a topic by itself.
func (m *Meter) Log(w *model.WatchedLog) Subject { return Subject{Meter: m, Log: w} }

// Parts is for a group or a log. It yields that, and then each of a group's topics followed by that topic's partitions.
func (s Subject) Parts() iter.Seq[Subject] {
	return func(yield func(Subject) bool) {
		if !yield(s) || s.Group == nil {
			return
		}
		for _, sub := range s.Group.Topics {
			if !yield(s.Meter.Part(sub, nil)) {
				return
			}
			for _, p := range sub.Positions {
				if !yield(s.Meter.Part(sub, p)) {
					return
				}
			}
		}
	}
}

// Alerts yields the alerts of each of those parts.
func (s Subject) Alerts() iter.Seq2[Subject, *alerting.Instance] {
	return func(yield func(Subject, *alerting.Instance) bool) {
		for part := range s.Parts() {
			alerts := part.Slate().Alerts()
			for i := range alerts {
				if !yield(part, &alerts[i]) {
					return
				}
			}
		}
	}
}

// Scope says which of the four kinds of subject it is.
func (s *Subject) Scope() rules.Scope {
	switch {
	case s.Position != nil:
		return rules.Partition
	case s.Subscription != nil:
		return rules.Topic
	case s.Log != nil:
		return rules.Log
	default:
		return rules.Group
	}
}

// Judged gives its topic's for a partition.
func (s *Subject) Judged() *model.Judged {
	switch {
	case s.Subscription != nil:
		return &s.Subscription.Judged
	case s.Log != nil:
		return &s.Log.Judged
	default:
		return &s.Group.Judged
	}
}

// Reading gives what was last measured.
func (s *Subject) Reading() model.Reading { return *s.reading() }

// reading spares each signal a copy. That of a partition is valid until the next call.
func (s *Subject) reading() *model.Reading {
	switch {
	case s.Position != nil:
		s.Meter.partition = s.Subscription.ReadingOf(s.Position)
		return &s.Meter.partition
	case s.shown != nil:
		return s.shown
	default:
		return &s.Judged().Reading
	}
}

// Topic gives nil for a group.
func (s *Subject) Topic() *model.Topic {
	switch {
	case s.Subscription != nil:
		return s.Subscription.Topic
	case s.Log != nil:
		return s.Log.Topic
	default:
		return nil
	}
}

// IsAbandoned reports whether the subject is a topic that its group no longer reads, or a partition of one.
func (s *Subject) IsAbandoned() bool { return s.Subscription != nil && s.Subscription.Abandoned }

var noFailure model.Failure

func (s *Subject) failure() *model.Failure { return cmp.Or(s.Group.Failure, &noFailure) }

// FurthestBehindFirst orders subjects by their signal "behind", and then by their lag.
func FurthestBehindFirst(a, b Subject) int {
	return cmp.Or(cmp.Compare(b.Reading().Behind, a.Reading().Behind), cmp.Compare(b.Reading().Lag, a.Reading().Lag))
}

// includes reports whether a topic counts towards the subject's signals. For a group, all do that are not abandoned.
func (s *Subject) includes(sub *model.Subscription) bool {
	return sub == s.Subscription || (s.Subscription == nil && !sub.Abandoned)
}

// Subscriptions yields the topics that count towards the subject's signals.
func (s *Subject) Subscriptions() iter.Seq[*model.Subscription] {
	return func(yield func(*model.Subscription) bool) {
		for _, sub := range s.Group.Topics {
			if s.includes(sub) && !yield(sub) {
				return
			}
		}
	}
}

// Positions yields the partitions that count towards the subject's signals.
func (s *Subject) Positions() iter.Seq[*model.Position] {
	return func(yield func(*model.Position) bool) {
		if s.Position != nil {
			yield(s.Position)
		}
		if s.Position != nil || s.Log != nil {
			return
		}
		for _, sub := range s.Group.Topics {
			if !s.includes(sub) {
				continue
			}
			for _, p := range sub.Positions {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// Unreadable counts the partitions that could not be measured just now, while others could.
func (s *Subject) Unreadable() (count int) {
	if r := s.Reading(); !r.Fresh || !r.LacksSome {
		return 0
	}
	for p := range s.Positions() {
		if !p.Fresh {
			count++
		}
	}
	return count
}

// Sum adds up a value over the subject's partitions. Like max and min below, it is unknown only if every
// partition's value is.
func (s *Subject) Sum(value func(*model.Position) float64) float64 {
	total := nan
	for p := range s.Positions() {
		total = series.Sum(total, value(p))
	}
	return total
}

// max gives the greatest value of any partition.
func (s *Subject) max(value func(*model.Position) float64) float64 {
	greatest := nan
	for p := range s.Positions() {
		greatest = series.Max(greatest, value(p))
	}
	return greatest
}

// Min gives the least value of any partition.
func (s *Subject) Min(value func(*model.Position) float64) float64 {
	least := nan
	for p := range s.Positions() {
		least = series.Min(least, value(p))
	}
	return least
}

// worst is for a value that depends on a partition's topic too. worse is series.Min or series.Max.
func (s *Subject) worst(worse func(a, b float64) float64, value func(*model.Subscription, *model.Position) float64) float64 {
	if s.Position != nil {
		return value(s.Subscription, s.Position)
	}
	worst := nan
	for sub := range s.Subscriptions() {
		for _, p := range sub.Positions {
			worst = worse(worst, value(sub, p))
		}
	}
	return worst
}
