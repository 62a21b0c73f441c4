package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"lagwatch/internal/diagnose"
	"lagwatch/internal/human"
	"lagwatch/internal/series"
)

// name says what a subject is. It holds no live number, because some receivers deduplicate by an alert's summary.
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

// describe gives the evidence for an alert in a few sentences. A rule can replace it with a description of its own.
func (s *subject) describe(facts diagnose.Facts) string {
	facts.HeldBack = s.sum((*position).heldBack)
	sentences := []string{
		s.describeLag(),
		s.describeRates(),
		cmp.Or(s.describeRetention(), s.group.diagnosis.Cause.Detail(facts)),
		s.describeWorstPartition(),
	}
	if broker := facts.Broker; broker != noLeader {
		groups := s.engine.lagByBroker.groups[broker]
		sentences = append(sentences, fmt.Sprintf("%d groups lag only on partitions that broker %d leads.", groups, broker))
	}
	sentences = slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" })
	return strings.Join(sentences, " ")
}

func (s *subject) describeLag() string {
	g, r := s.group, s.reading()
	if ahead := s.sum((*position).aheadBy); ahead > 0 {
		return fmt.Sprintf("%s has committed %s beyond the end of the log.", s.name(), human.Count(ahead, "offset"))
	}
	if r.lag == 0 {
		return s.name() + " has no lag."
	}
	text := fmt.Sprintf("%s is %s behind, and the oldest has waited %s", s.name(), human.Count(r.lag, "record"), s.describeAge())
	if intervalIsKnown := g.habit.Learned() || g.habit.Declared > 0; intervalIsKnown && g.commitInterval() >= sawtoothFrom {
		text += fmt.Sprintf(", where %s is usual", human.Seconds(series.Seconds(g.commitInterval())))
	}
	return text + "."
}

func (s *subject) describeRates() string {
	r := s.reading()
	produce, consume := human.Rate(r.produceRate), human.Rate(r.consumeRate)
	stopped := s.consumesNothing()
	switch {
	case r.lag == 0:
		return ""
	case stopped && r.produceRate > 0:
		return fmt.Sprintf("It consumes nothing, while producers write %s.", produce)
	case stopped:
		return "It consumes nothing."
	case math.IsNaN(r.consumeRate) || math.IsNaN(r.produceRate):
		return ""
	case s.group.diagnosis.Draining && r.consumeRate > r.produceRate:
		return fmt.Sprintf("It consumes %s while producers write %s, and will have caught up in about %s.",
			consume, produce, human.Seconds(r.catchUpTime()))
	default:
		return fmt.Sprintf("It consumes %s while producers write %s.", consume, produce)
	}
}

// consumesNothing reports whether every partition with work to do has stalled. The consume rate alone cannot tell:
// it is an average, so for a minute into a stall it seems to say that records still move.
func (s *subject) consumesNothing() bool {
	if s.reading().consumeRate == 0 {
		return true
	}
	shortestStall := s.min(func(p *position) float64 {
		if hasWork := p.reading.lag != 0 || p.reading.produceRate > 0; !hasWork {
			return nan
		}
		return p.reading.stalledFor
	})
	limit := max(diagnose.UnhealthyFrom+s.group.commitInterval(), 30*time.Second)
	return !s.group.diagnosis.Draining && shortestStall >= series.Seconds(limit)
}

func (s *subject) describeRetention() string {
	const warnWithin = 24 * time.Hour
	r := s.reading()
	if r.lost > 0 {
		return fmt.Sprintf("Retention has deleted %s that it had not read.", human.Count(r.lost, "record"))
	}
	timeToLoss := s.min((*position).timeToLoss)
	if timeToLoss < warnWithin.Seconds() && r.behind >= diagnose.UnhealthyFrom.Seconds() {
		return fmt.Sprintf("Retention will delete unread records in about %s.", human.Seconds(timeToLoss))
	}
	return ""
}

// describeWorstPartition names the partition at which a group's cause lies, if that is a single one.
// Otherwise it names the partition whose records have waited longest.
func (s *subject) describeWorstPartition() string {
	worst := s.oldestLag()
	if places := s.group.places; s.subscription == nil && len(places) == 1 && places[0].position.reading.lag > 0 {
		worst = placeOf(places[0].subscription, places[0].position)
	}
	if worst.position == nil || s.reading().lag == 0 {
		return ""
	}

	ownership := "and no member owns it"
	if worst.owner != nil {
		ownership = fmt.Sprintf("owned by %s on %s", worst.owner.ClientID, worst.owner.Host)
	}
	if s.position != nil {
		return fmt.Sprintf("It is at offset %d, %s.", worst.offset, ownership)
	}
	return fmt.Sprintf("The worst is %s partition %d, with %s from offset %d, %s.",
		worst.topic(), worst.position.partition, human.Count(worst.position.reading.lag, "record"), worst.offset, ownership)
}

// describeRemainingLag is for an alert that resolves.
func (s *subject) describeRemainingLag() string {
	if lag := s.reading().lag; lag > 0 {
		return fmt.Sprintf("Its lag is %s, and the oldest has waited %s.", human.Count(lag, "record"), s.describeAge())
	}
	return "It has no lag."
}

// describeAge says "at least" of a record that is older than lagwatch's history of its partition.
func (s *subject) describeAge() string {
	age := human.Seconds(s.reading().lagAge)
	if p := s.oldestLag().position; p != nil && p.log.Known() && p.log.Predates(p.offset) {
		return "at least " + age
	}
	return age
}

// oldestLag finds the subject's partition whose records have waited longest. Its position is nil if none has lag.
func (s *subject) oldestLag() (oldest place) {
	if s.position != nil {
		return placeOf(s.subscription, s.position)
	}
	for sub := range s.subscriptions() {
		for _, p := range sub.positions {
			if p.reading.lag > 0 && (oldest.position == nil || hasOlderLag(&p.reading, &oldest.position.reading)) {
				oldest = placeOf(sub, p)
			}
		}
	}
	return oldest
}

func hasOlderLag(a, b *reading) bool {
	return cmp.Or(cmp.Compare(a.lagAge, b.lagAge), cmp.Compare(a.lag, b.lag)) > 0
}
