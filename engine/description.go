package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
	"lagwatch/rules"
)

// An estimate of a shorter time than this would be out of date before anyone has read it.
const soon = 10 * time.Second

// name says what a subject is. It holds no live number, because some receivers deduplicate by an alert's summary.
func (s *subject) name() string {
	switch {
	case s.position != nil:
		return fmt.Sprintf("%s on %s partition %d", s.group.name, s.subscription.topic.name, s.position.partition)
	case s.subscription != nil:
		return s.group.name + " on " + s.subscription.topic.name
	case s.group.log != nil:
		return s.group.log.name
	default:
		return s.group.name
	}
}

// describe gives the evidence for an alert in a few sentences. A rule can replace it with a description of its own.
func (s *subject) describe(facts diagnose.Facts) string {
	if s.scope() == rules.Log {
		return s.describeLog()
	}
	facts.HeldBack = s.sum((*position).heldBack)
	s = s.withoutHealthyLag()
	sentences := []string{
		s.describeSkip(),
		s.describeLag(),
		s.describeMissedRun(),
		s.describeRates(),
		cmp.Or(s.describeRetention(), s.group.diagnosis.Cause.Detail(facts)),
		s.describeWorstPartition(),
		s.describeObjective(),
	}
	if facts.AfterRollout {
		sentences = append(sentences, fmt.Sprintf("It fell behind just after a change at %s that replaced all its members, as in a deploy.",
			human.Minute(s.group.trouble.membersReplaced.Time())))
	}
	if link := s.group.tie.Shown(); link != nil {
		sentences = append(sentences, link.Evidence)
	} else if broker := facts.Broker; broker != noLeader {
		groups := s.engine.lagByBroker.groups[broker]
		sentences = append(sentences, fmt.Sprintf("%d groups lag only on partitions that broker %d leads.", groups, broker))
	}
	sentences = slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" })
	return strings.Join(sentences, " ")
}

// withoutHealthyLag narrows a group to its latest topic, if its oldest record waits on purpose in another.
func (s *subject) withoutHealthyLag() *subject {
	oldest, latest := s.oldestLag().subscription, s.latestTopic()
	if s.subscription != nil || oldest == nil || oldest == latest || latest.reading.lateness < clearLateness {
		return s
	}
	if oldest.isMuted() || oldest.reading.lateness < clearLateness {
		return new(s.engine.topicSubject(latest))
	}
	return s
}

func (s *subject) describeSkip() string {
	if records := s.skipped(); records > 0 {
		return fmt.Sprintf("The offsets of %s were moved forward over %s that it had not read.", s.name(), human.Count(records, "record"))
	}
	return ""
}

func (s *subject) describeLag() string {
	r := s.reading()
	if ahead := s.sum((*position).aheadBy); ahead > 0 {
		return fmt.Sprintf("%s has committed %s beyond the end of the log.", s.name(), human.Count(ahead, "offset"))
	}
	switch {
	case s.skipped() > 0 && r.lateness < clearLateness:
		return ""
	case r.lag == 0 && r.lost > 0:
		return fmt.Sprintf("Nothing is left in the log for %s to read.", s.name())
	case r.lag == 0:
		return fmt.Sprintf("No record is waiting for %s at present.", s.name())
	}
	text := fmt.Sprintf("%s is %s behind, and the oldest has waited %s", s.name(), human.Count(r.lag, "record"), s.describeAge())
	if sub := s.oldestLag().subscription; sub != nil && sub.waitsLongerThanUsual() {
		text += fmt.Sprintf(", where %s is usual", human.Seconds(series.Seconds(sub.interval())))
	}
	return text + "."
}

// waitsLongerThanUsual is false for a quick rhythm, which is not worth a mention.
func (s *subscription) waitsLongerThanUsual() bool {
	return s.habit.BoundsAge() && s.interval() >= sawtoothFrom && s.reading.lagAge > s.interval().Seconds()
}

// describeMissedRun is for a job that has not been at work since its run was due.
func (s *subject) describeMissedRun() string {
	sub, now := s.oldestLag().subscription, s.engine.now
	if sub == nil || sub.habit.IsPresent() {
		return ""
	}
	due := sub.habit.DueAt(series.Duration(s.reading().lagAge), now)
	if due == 0 || due > now || sub.committedAt >= due {
		return ""
	}
	return fmt.Sprintf("A run was due at %s, and it has committed nothing since.", human.Minute(due.Time()))
}

func (s *subject) describeRates() string {
	r := s.reading()
	produce, consume := human.Rate(r.produceRate), human.Rate(r.consumeRate)
	stopped := s.consumesNothing()
	switch {
	case r.lag == 0 || s.skipped() > 0:
		return ""
	case stopped && r.produceRate > 0:
		return fmt.Sprintf("It consumes nothing, while producers write %s.", produce)
	case stopped:
		return "It consumes nothing."
	case math.IsNaN(r.consumeRate) || math.IsNaN(r.produceRate):
		return ""
	case s.group.diagnosis.Draining && r.catchUpTime() < soon.Seconds():
		return fmt.Sprintf("It consumes %s while producers write %s, and has nearly caught up.", consume, produce)
	case s.group.diagnosis.Draining && r.consumeRate > r.produceRate && consume != produce:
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
	limit := max(diagnose.UnhealthyFrom+s.commitInterval(), 30*time.Second)
	return !s.group.diagnosis.Draining && shortestStall >= series.Seconds(limit)
}

func (s *subject) describeRetention() string {
	const warnWithin = 24 * time.Hour
	r := s.reading()
	if r.lost > 0 {
		return fmt.Sprintf("Retention has deleted %s that it had not read.", human.Count(r.lost, "record"))
	}
	timeToLoss := s.min((*position).timeToLoss)
	switch {
	case !(timeToLoss < warnWithin.Seconds() && r.behind >= diagnose.UnhealthyFrom.Seconds()):
		return ""
	case timeToLoss < soon.Seconds():
		return "Retention may delete unread records at any moment."
	default:
		return fmt.Sprintf("Retention will delete unread records in about %s.", human.Seconds(timeToLoss))
	}
}

// worstPlace finds the partition at which a group's cause lies, if that is a single one. Otherwise it finds the
// partition whose records have waited longest. Its position is nil if there is none to blame.
func (s *subject) worstPlace() place {
	places := s.group.places
	switch {
	case s.reading().lag == 0 || s.skipped() > 0:
		return place{}
	case len(places) == 1 && s.position == nil && s.includes(places[0].subscription) && places[0].position.reading.lag > 0:
		return placeOf(places[0].subscription, places[0].position)
	default:
		return s.oldestLag()
	}
}

// worstPlace is the one that the group's description names. Every view that has a worst partition takes it from here.
func (e *Engine) worstPlace(g *group) place {
	whole := e.groupSubject(g)
	return whole.withoutHealthyLag().worstPlace()
}

func (s *subject) describeWorstPartition() string {
	worst := s.worstPlace()
	if worst.position == nil {
		return ""
	}

	var ownership string
	switch {
	case worst.owner != nil:
		ownership = fmt.Sprintf(", owned by %s on %s", worst.owner.ClientID, worst.owner.Host)
	case s.group.hadMembers && !s.group.isShareGroup:
		ownership = ", and no member owns it"
	}
	if s.position != nil {
		return fmt.Sprintf("It is at offset %d%s.", worst.offset, ownership)
	}
	return fmt.Sprintf("The worst is %s partition %d, with %s from offset %d%s.",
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
	if age == "0s" {
		return "less than a second"
	}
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
