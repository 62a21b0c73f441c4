package engine

import (
	"fmt"
	"math"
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

// evidence is an alert's description, unless its rule has its own.
func (s *subject) evidence() string {
	r := s.reading()
	if r.lag == 0 {
		return s.name() + " is caught up."
	}
	sentences := []string{fmt.Sprintf("%s is %s behind, and the oldest has waited %s.", s.name(), human.Count(r.lag, "record"), s.age())}
	switch {
	case r.consumeRate == 0 && r.produceRate > 0:
		sentences = append(sentences, fmt.Sprintf("It consumes nothing, while producers write %s.", human.Rate(r.produceRate)))
	case r.consumeRate == 0:
		sentences = append(sentences, "It consumes nothing.")
	case !math.IsNaN(r.consumeRate + r.produceRate):
		sentences = append(sentences, fmt.Sprintf("It consumes %s while producers write %s, so that is %s of work.",
			human.Rate(r.consumeRate), human.Rate(r.produceRate), human.Seconds(r.lagTime())))
	}
	if r.lost > 0 {
		sentences = append(sentences, fmt.Sprintf("Retention has deleted %s that it had not read.", human.Count(r.lost, "record")))
	}
	switch worst := s.worst(); {
	case s.position != nil:
		sentences = append(sentences, fmt.Sprintf("It is at offset %d, %s.", s.position.offset, s.position.ownership()))
	case worst.position != nil:
		sentences = append(sentences, fmt.Sprintf("The worst is %s, with %s, %s.", worst, human.Count(worst.reading.lag, "record"), worst.ownership()))
	}
	return strings.Join(sentences, " ")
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
		return place{s.subscription.topic.name, s.position}
	}
	for sub, p := range s.group.watched() {
		if lags := p.reading.lag > 0; !lags || (s.subscription != nil && sub != s.subscription) {
			continue
		}
		if r := &p.reading; worst.position == nil || r.lagAge > worst.reading.lagAge || (r.lagAge == worst.reading.lagAge && r.lag > worst.reading.lag) {
			worst = place{sub.topic.name, p}
		}
	}
	return worst
}

func (p place) String() string { return fmt.Sprintf("%s partition %d", p.topic, p.partition) }

func (p *position) ownership() string {
	if p.owner == nil {
		return "and no member owns it"
	}
	return fmt.Sprintf("owned by %s on %s", p.owner.ClientID, p.owner.Host)
}

// nextStep never starts with a restart, which hides the cause and can repeat or skip records.
func (r *report) nextStep() string {
	var first place
	if len(r.places) > 0 {
		first = r.places[0]
	}
	switch cause := r.group.cause; {
	case cause == causeNone:
		return "No record has waited 30s, so lagwatch sees no fault yet. Watch whether the lag falls; if this is normal for the group, raise the rule's threshold."
	case cause == causeNoMembers && len(r.group.members) == 0:
		return "No consumer is running. Find out why the last one left (a crash, a failed deploy, a scale to zero), then bring the group back."
	case cause == causeStalled && isStill(r.group):
		return "Nothing is being committed. Take a thread dump of a consumer and check what it waits on, such as a database or a lock, before you restart it."
	case cause == causeDataLoss && first.position != nil && first.hasLost():
		return fmt.Sprintf("Raise retention on %s now, to stop further loss. Offsets %d to %d of partition %d are gone, and must come from their source.",
			first.topic, first.offset, first.log.start-1, first.partition)
	case cause == causeOpenTransaction && first.position != nil && first.isBlocked():
		return fmt.Sprintf("A producer has left a transaction open at offset %d of %s. Find it with kafka-transactions.sh describe-producers; the consumer is not at fault.",
			first.log.stable, first)
	case cause == causeStuckPartition && first.position != nil && first.standsStill():
		return fmt.Sprintf("Look at the record at offset %d of %s, and at its consumer's log. If it can never be processed, send it to a dead-letter topic in place of retrying it.",
			first.offset, first)
	case cause == causeUnknown:
		return "Compare the consume rate with the produce rate. If it fell, check the consumer's log and what it calls downstream; if traffic rose, add members, up to one for each partition."
	default:
		return "It has started to move again. Check that it now consumes faster than producers write; if not, look at what it calls downstream."
	}
}

func isStill(g *group) bool { return g.reading.stalledFor >= patience.seconds() }
