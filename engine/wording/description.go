package wording

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
	"lagwatch/rules"
)

// An estimate of a shorter time than this would be out of date before anyone has read it.
const soon = 10 * time.Second

// Describe gives the evidence for an alert in a few sentences. A rule can replace it with a description of its own.
func (r *Report) Describe(s measure.Subject) string {
	if s.Scope() == rules.Log {
		return describeLog(s)
	}
	facts := r.facts
	facts.HeldBack = s.HeldBack()
	s = s.WithoutHealthyLag()
	if s.Scope() == rules.Group {
		s = s.Meter.Readable(s.Group)
	}
	detail := s.Group.Diagnosis.Cause.Detail(facts)
	if s.Cause() == diagnose.Failing && s.Reading().Lateness < model.ClearLateness {
		return strings.TrimSpace(s.Name() + " keeps up, but by passing its records on. " + detail)
	}
	sentences := []string{
		describeSkip(s),
		describeLag(s),
		describeMissedRun(s),
		describeRates(s),
		DescribeUnreadable(s.Unreadable(), int(s.Reading().Partitions)),
		cmp.Or(describeRetention(s), detail),
		describeWorstPartition(s),
		describeEviction(s.Group),
		describeObjective(s),
	}
	if facts.AfterRollout {
		sentences = append(sentences, fmt.Sprintf("It fell behind just after a change at %s that replaced all its members, as in a deploy.",
			human.Minute(s.Group.Link.Unwell.MembersReplaced.Time())))
	}
	if link := s.Group.Link.Shown(); link != nil {
		sentences = append(sentences, link.Evidence)
	} else if broker := facts.Broker; broker != diagnose.NoLeader {
		sentences = append(sentences, fmt.Sprintf("%d groups lag only on partitions that broker %d leads.", r.groupsOnBroker, broker))
	}
	sentences = slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" })
	return strings.Join(sentences, " ")
}

// DescribeUnreadable says why the figures of a group or a topic are only lower bounds. It is empty if all its partitions can be read.
func DescribeUnreadable(unreadable, partitions int) string {
	if unreadable == 0 {
		return ""
	}
	return fmt.Sprintf("%s of its %s cannot be read, so its lag and its rates may be higher.",
		human.Number(float64(unreadable)), human.Count(float64(partitions), "partition"))
}

func describeSkip(s measure.Subject) string {
	if records := s.Skipped(); records > 0 {
		return fmt.Sprintf("The offsets of %s were moved forward over %s that it had not read.", s.Name(), human.Count(records, "record"))
	}
	return ""
}

func describeLag(s measure.Subject) string {
	r := s.Reading()
	if ahead := s.AheadBy(); ahead > 0 {
		return fmt.Sprintf("%s has committed %s beyond the end of the log.", s.Name(), human.Count(ahead, "offset"))
	}
	switch {
	case s.Skipped() > 0 && r.Lateness < model.ClearLateness:
		return ""
	case r.Lag == 0 && r.Lost > 0:
		return fmt.Sprintf("Nothing is left in the log for %s to read.", s.Name())
	case r.Lag == 0:
		return fmt.Sprintf("No record is waiting for %s at present.", s.Name())
	}
	text := fmt.Sprintf("%s is %s behind, and the oldest has waited %s", s.Name(), human.Count(r.Lag, "record"), describeAge(s))
	if sub := s.OldestLag().Subscription; sub != nil && waitsLongerThanUsual(sub) {
		text += fmt.Sprintf(", where %s is usual", human.Seconds(series.Seconds(sub.Interval())))
	}
	return text + "."
}

// waitsLongerThanUsual is false for a quick rhythm, which is not worth a mention.
func waitsLongerThanUsual(s *model.Subscription) bool {
	return s.Habit.BoundsAge() && s.Interval() >= measure.SawtoothFrom && s.Reading.LagAge > s.Interval().Seconds()
}

// describeMissedRun is for a job that has not been at work since its run was due.
func describeMissedRun(s measure.Subject) string {
	sub, now := s.OldestLag().Subscription, s.Meter.Now
	if sub == nil || sub.Habit.IsPresent() {
		return ""
	}
	due := sub.Habit.DueAt(series.Duration(s.Reading().LagAge), now)
	if due == 0 || due > now || sub.CommittedAt >= due {
		return ""
	}
	return fmt.Sprintf("A run was due by %s, and it has committed nothing since.", human.Minute(due.Time()))
}

// describeRates gives the signals as they are, so that no sentence can contradict them.
func describeRates(s measure.Subject) string {
	r := s.Reading()
	produce, consume := human.Rate(r.ProduceRate), human.Rate(r.ConsumeRate)
	it, producers := "It", ""
	if s.Subscription != nil {
		it = "There it" // the group's own rate may be quite another
	}
	if r.ProduceRate > 0 {
		producers = ", while producers write " + produce
	}
	switch stopped := stoppedFor(s); {
	case r.Lag == 0 || s.Skipped() > 0:
		return ""
	case r.ConsumeRate == 0:
		return it + " consumes nothing" + producers + "."
	case stopped > 0:
		return fmt.Sprintf("%s has consumed nothing for %s%s.", it, human.Seconds(stopped), producers) + explainAverage(r)
	case math.IsNaN(r.ConsumeRate) || math.IsNaN(r.ProduceRate):
		return ""
	case isDraining(s) && r.CatchUpTime() < soon.Seconds():
		return fmt.Sprintf("%s consumes %s while producers write %s, and has nearly caught up.", it, consume, produce)
	case isDraining(s) && consume != produce:
		return fmt.Sprintf("%s consumes %s while producers write %s, and will have caught up in about %s.",
			it, consume, produce, human.Seconds(r.CatchUpTime()))
	default:
		return fmt.Sprintf("%s consumes %s while producers write %s.", it, consume, produce)
	}
}

func explainAverage(r model.Reading) string {
	if math.IsNaN(r.ConsumeRate) {
		return ""
	}
	return fmt.Sprintf(" Its consume rate of %s is an average that reaches back before that.", human.Rate(r.ConsumeRate))
}

func describeRetention(s measure.Subject) string {
	const warnWithin = 24 * time.Hour
	r := s.Reading()
	if r.Lost > 0 {
		return fmt.Sprintf("Retention has deleted %s that it had not read.", human.Count(r.Lost, "record"))
	}
	timeToLoss := s.TimeToLoss()
	switch {
	case !(timeToLoss < warnWithin.Seconds() && r.Behind >= diagnose.UnhealthyFrom.Seconds()):
		return ""
	case timeToLoss < soon.Seconds():
		return "Retention may delete unread records at any moment."
	default:
		return fmt.Sprintf("Retention will delete unread records in about %s.", human.Seconds(timeToLoss))
	}
}

func describeWorstPartition(s measure.Subject) string {
	worst := s.WorstPlace()
	if worst.Position == nil {
		return ""
	}

	var ownership string
	switch {
	case worst.Owner != nil:
		ownership = fmt.Sprintf(", owned by %s on %s", worst.Owner.ClientID, worst.Owner.Host)
	case s.Group.HadMembers && !s.Group.ReadsInCommon():
		ownership = ", and no member owns it"
	}
	if s.Position != nil {
		return fmt.Sprintf("It is at offset %d%s.", worst.Offset, ownership)
	}
	return fmt.Sprintf("The worst is %s partition %d, with %s from offset %d%s.",
		worst.Topic(), worst.Position.Partition, human.Count(worst.Position.Lag, "record"), worst.Offset, ownership)
}

func describeEviction(g *model.Group) string {
	e := g.Eviction
	if e == nil {
		return ""
	}
	return fmt.Sprintf("%s on %s was thrown out of the group at %s, after hanging for %s. Its process may still hang.",
		e.ClientID, e.Host, human.Minute(e.At.Time()), human.Seconds(e.After.Seconds()))
}

// describeRemainingLag is for an alert that resolves.
func describeRemainingLag(s measure.Subject) string {
	if lag := s.Reading().Lag; lag > 0 {
		return fmt.Sprintf("Its lag is %s, and the oldest has waited %s.", human.Count(lag, "record"), describeAge(s))
	}
	return "It has no lag."
}

// describeAge says "at least" of a record that is older than lagwatch's history of its partition.
func describeAge(s measure.Subject) string {
	age := human.Seconds(s.Reading().LagAge)
	if age == "0s" {
		return "less than a second"
	}
	if p := s.OldestLag().Position; p != nil && p.Log.Known() && p.Log.Predates(p.Offset) {
		return "at least " + age
	}
	return age
}

func describeObjective(s measure.Subject) string {
	left := s.Group.Budget.Left(s.Meter.Now)
	if math.IsNaN(left) {
		return ""
	}
	o := s.Group.Budget.Target
	text := fmt.Sprintf("It should be within %s for %s%% of the time, and ",
		human.Seconds(o.Within.Seconds()), strconv.FormatFloat(100*o.Share, 'g', 8, 64))
	if left <= 0 {
		return text + "its budget for 28 days is spent."
	}
	return text + fmt.Sprintf("has %.0f%% of its budget for 28 days left.", math.Floor(100*left))
}

func describeLog(s measure.Subject) string {
	text := fmt.Sprintf("%s holds %s.", s.Name(), human.Count(s.Topic().Retained(), "record"))
	if rate := s.Reading().ProduceRate; rate >= 0 {
		text += fmt.Sprintf(" Producers wrote %s over the last minute.", human.Rate(rate))
	}
	return text
}
