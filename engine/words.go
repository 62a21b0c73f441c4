package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"lagwatch/internal/human"
)

// name says what a subject is, with no live number.
func (s *subject) name() string {
	switch {
	case s.position != nil:
		return fmt.Sprintf("%s on %s partition %d", s.group.name, s.subscription.topic.name, s.position.partition)
	case s.subscription != nil:
		return s.group.name + " on " + s.subscription.topic.name
	default:
		return s.group.name
	}
}

// describe gives an alert's evidence, unless its rule has its own description.
func (s *subject) describe() string {
	sentences := []string{s.describeLag(), s.describeRates(), s.describeFaults(), s.describePlace()}
	if groups, blamed := s.engine.suspects.blames(s.group.leader); blamed {
		sentences = append(sentences, fmt.Sprintf("%d groups lag only on partitions that broker %d leads.", groups, s.group.leader))
	}
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

func (s *subject) describeLag() string {
	r := s.reading()
	if ahead := s.total((*position).aheadBy); ahead > 0 {
		return fmt.Sprintf("%s has committed %s beyond the end of the log.", s.name(), human.Count(ahead, "offset"))
	}
	if r.lag == 0 {
		return s.name() + " has no lag."
	}
	text := fmt.Sprintf("%s is %s behind, and the oldest has waited %s", s.name(), human.Count(r.lag, "record"), s.age())
	if g := s.group; (g.habit.learned || g.habit.set > 0) && g.interval() >= shortestTooth {
		text += fmt.Sprintf(", where %s is usual", human.Seconds(g.interval().seconds()))
	}
	return text + "."
}

func (s *subject) describeRates() string {
	r := s.reading()
	produce, consume := human.Rate(r.produceRate), human.Rate(r.consumeRate)
	// The consume rate trails a stall, so it would seem to say that records still move.
	still := r.consumeRate == 0 || (!s.group.draining && s.fewest(stalledOrWell) >= max(unwellFrom+s.group.interval(), 30*second).seconds())
	switch {
	case r.lag == 0:
		return ""
	case still && r.produceRate > 0:
		return fmt.Sprintf("It consumes nothing, while producers write %s.", produce)
	case still:
		return "It consumes nothing."
	case math.IsNaN(r.consumeRate + r.produceRate):
		return ""
	case s.group.draining && r.consumeRate > r.produceRate:
		return fmt.Sprintf("It consumes %s while producers write %s, and will have caught up in about %s.", consume, produce, human.Seconds(r.catchUpTime()))
	default:
		return fmt.Sprintf("It consumes %s while producers write %s.", consume, produce)
	}
}

// stalledOrWell is unknown for a partition with nothing to do.
func stalledOrWell(p *position) float64 {
	if p.reading.lag == 0 && !(p.reading.produceRate > 0) {
		return nan
	}
	return p.reading.stalledFor
}

func (s *subject) describeFaults() string {
	switch r, untilLoss := s.reading(), s.fewest((*position).timeToLoss); {
	case r.lost > 0:
		return fmt.Sprintf("Retention has deleted %s that it had not read.", human.Count(r.lost, "record"))
	case untilLoss < 24*3600 && r.behind >= unwellFrom.seconds():
		return fmt.Sprintf("Retention will delete unread records in about %s.", human.Seconds(untilLoss))
	case s.group.cause == causeRebalanceLoop:
		return fmt.Sprintf("It has rebalanced %s in 15 minutes.", human.Count(s.group.rebalances.since(s.engine.now-15*minute), "time"))
	case s.group.cause == causeOpenTransaction:
		return fmt.Sprintf("An open transaction holds back %s.", human.Count(s.total((*position).heldBack), "record"))
	default:
		return ""
	}
}

func (s *subject) describePlace() string {
	worst := s.worst()
	if places := s.group.places; s.subscription == nil && len(places) == 1 && places[0].reading.lag > 0 {
		worst = placeOf(places[0].in, places[0].position)
	}
	switch {
	case worst.position == nil || s.reading().lag == 0:
		return ""
	case s.position != nil:
		return fmt.Sprintf("It is at offset %d, %s.", worst.offset, worst.ownership())
	default:
		return fmt.Sprintf("The worst is %s, with %s from offset %d, %s.", worst, human.Count(worst.reading.lag, "record"), worst.offset, worst.ownership())
	}
}

// backlog says what is left when an alert resolves.
func (s *subject) backlog() string {
	if lag := s.reading().lag; lag > 0 {
		return fmt.Sprintf("Its lag is %s, and the oldest has waited %s.", human.Count(lag, "record"), s.age())
	}
	return "It has no lag."
}

// age owns up to a record that is older than lagwatch's history of its partition.
func (s *subject) age() string {
	age := human.Seconds(s.reading().lagAge)
	if p := s.worst().position; p != nil && p.log.known() && p.offset < p.log.ends[0].offset {
		return "at least " + age
	}
	return age
}

// worst finds the subject's partition whose records have waited longest.
func (s *subject) worst() (worst place) {
	if s.position != nil {
		return placeOf(s.subscription, s.position)
	}
	for sub := range s.subscriptions() {
		for _, p := range sub.positions {
			r := &p.reading
			if r.lag > 0 && (worst.position == nil || cmp.Or(cmp.Compare(r.lagAge, worst.reading.lagAge), cmp.Compare(r.lag, worst.reading.lag)) > 0) {
				worst = placeOf(sub, p)
			}
		}
	}
	return worst
}

func (p place) String() string { return fmt.Sprintf("%s partition %d", p.topic(), p.partition) }

func (p place) ownership() string {
	if p.owner == nil {
		return "and no member owns it"
	}
	return fmt.Sprintf("owned by %s on %s", p.owner.ClientID, p.owner.Host)
}
