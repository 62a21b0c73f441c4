package diagnose

import (
	"fmt"
	"math"
	"strings"
	"time"

	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
)

// Facts are the numbers that an alert's words are made from.
type Facts struct {
	Place *Place // the first partition at which the cause lies; nil if there is none
	Present
	Draining bool
	Broker   int32 // the broker on whose partitions many groups lag, this one among them; else NoLeader

	FirstStep      string // what its link to other groups suggests; empty if it has none
	Flooded        bool   // by a group upstream, whose stop is part of what seems to be its usual traffic
	WellNeighbours int    // the other groups on its one slow host, if they all keep up there
	AfterRollout   bool   // it fell behind just after its members were replaced
	HasObjective   bool
	Framework      Framework

	Members        int
	MembersNeeded  float64 // NaN if the group's capacity is unknown
	MostPartitions float64 // of any one of its lagging topics

	TimePerRecord   time.Duration // 0 if it is unknown
	MaxPollInterval time.Duration // 0 if it is unknown
	Rebalances      float64       // within RebalanceWindow
	HeldBack        float64       // the records behind an open transaction
}

// RebalanceWindow is the time over which an alert counts rebalances.
const RebalanceWindow = 15 * time.Minute

// A Place is a partition at which a cause lies.
type Place struct {
	Topic     string
	Partition int32

	// These are as they were when the cause was found there.
	Offset         int64
	Owned          bool
	ClientID, Host string

	LogStart, LogEnd, LastStable int64
	TransactionalID              string // of the transaction that is open at LastStable, if that is known
	RewoundFrom                  int64  // the offset before a rewind; 0 if it is not known, or has been reached again
	ProduceRate, TrafficSkew     float64
	StillBeside                  int // how many other partitions of its owner stand still too
}

func (p *Place) String() string { return fmt.Sprintf("%s partition %d", p.Topic, p.Partition) }

// NextStep tells the person on call what to do first. It never starts with a restart, which hides the cause
// and can repeat or skip records.
func (c Cause) NextStep(f Facts) string {
	step := c.row().adviceFor(f)
	if finding := c.row().finding; finding != nil && f.Fits {
		step = strings.TrimSpace(finding(f) + " " + step)
	}
	switch {
	case f.FirstStep != "":
		step = f.FirstStep + " For this group alone: " + step
	case f.AfterRollout && c.Side() != Producers:
		step = "If that was a deploy, see what it changed, and be ready to roll it back. " + step
	}
	if f.Draining && !c.row().lastingHarm {
		step = "It is catching up, so let it run. To find what happened: " + step
	}
	return step
}

// Detail gives the sentence that the cause adds to an alert's description. Most causes add none.
func (c Cause) Detail(f Facts) string {
	if detail := c.row().detail; detail != nil && f.Fits {
		return detail(f)
	}
	return ""
}

// seeRunbook is the advice for a cause whose place is not known, as can happen after lagwatch has restarted.
const seeRunbook = "Follow the runbook's section for this cause."

// fixed is for advice that is always the same.
func fixed(advice string) func(Facts) string {
	return func(Facts) string { return advice }
}

// atPlace is for advice that speaks of a partition.
func atPlace(advice func(*Place) string) func(Facts) string {
	return func(f Facts) string {
		if f.Place == nil {
			return seeRunbook
		}
		return advice(f.Place)
	}
}

// ofPlace is for a finding that speaks of a partition.
func ofPlace(finding func(*Place) string) func(Facts) string {
	return func(f Facts) string {
		if f.Place == nil {
			return ""
		}
		return finding(f.Place)
	}
}

func noFaultAdvice(f Facts) string {
	advice := "lagwatch sees no fault: the group is within what is normal for it. If this is normal for it, raise the rule's threshold."
	if f.HasObjective {
		advice += " If it keeps missing its objective, it needs more capacity, more frequent commits or a looser objective."
	}
	return advice
}

func hotPartitionFinding(p *Place) string {
	if p.TrafficSkew >= p.ProduceRate { // the skew is against at least one record a second
		return fmt.Sprintf("%s gets %s, and the median of the topic's other partitions is 1/s or less.", p, human.Rate(p.ProduceRate))
	}
	return fmt.Sprintf("%s gets %s, %s times the topic's other partitions.", p, human.Rate(p.ProduceRate), human.Number(p.TrafficSkew))
}

func surgeFinding(f Facts) string {
	produce, usual := human.Rate(f.Sum.Produce), human.Rate(f.Sum.Usual)
	switch {
	case f.Flooded:
		return ""
	case produce == usual:
		return "The group has not slowed, and has no capacity to spare."
	case f.Sum.Dropped() > ordinaryRise*f.Sum.Usual:
		return fmt.Sprintf("On the lagging partitions, traffic has risen from %s to %s, and the group has slowed to %s.",
			usual, produce, human.Rate(f.Sum.Consume))
	default:
		return fmt.Sprintf("On the lagging partitions, traffic has risen from %s to %s.", usual, produce)
	}
}

func slowdownFinding(f Facts) string {
	consume, usual := human.Rate(f.Sum.Consume), human.Rate(f.Sum.Usual)
	text := fmt.Sprintf("On the lagging partitions, the group has slowed from %s to %s", usual, consume)
	if consume == usual {
		text = "The group consumes slightly less than it did"
	}
	if produce := human.Rate(f.Sum.Produce); f.Sum.Added() > ordinaryRise*f.Sum.Usual && produce != usual {
		text += ", and traffic has risen to " + produce
	}
	return text + "." + timePerRecord(f)
}

func slowMemberFinding(f Facts) string {
	keepingUp := f.Working - f.Lagging
	switch {
	case keepingUp == 1:
		return "One member keeps up."
	case keepingUp > 1:
		return fmt.Sprintf("%d of its members keep up.", keepingUp)
	default:
		return ""
	}
}

func slowMemberAdvice(f Facts) string {
	p := f.Place
	switch {
	case p == nil || !p.Owned:
		return seeRunbook
	case f.WellNeighbours > 0:
		return fmt.Sprintf("Suspect the process before its host, where %s kept up. Take a thread dump of %s on %s, "+
			"and check its GC pauses and its own CPU limit.", human.Count(float64(f.WellNeighbours), "other group"), p.ClientID, p.Host)
	case f.Fits && f.StandStill:
		return fmt.Sprintf("Take a thread dump of %s on %s, which has stopped. One record can block all of a member's partitions. "+
			"If none does, check that host for CPU throttling, GC pauses and noisy neighbours.", p.ClientID, p.Host)
	default:
		return fmt.Sprintf("On %s, check CPU throttling, GC pauses and noisy neighbours, and take a thread dump of %s.", p.Host, p.ClientID)
	}
}

func stuckPartitionAdvice(p *Place) string {
	return lookAtRecord(p) + " If it can never be processed, send it to a dead-letter topic in place of retrying it without end."
}

func lookAtRecord(p *Place) string {
	look := fmt.Sprintf("Look at the record at offset %d of %s, and at its consumer's log.", p.Offset, p)
	if p.StillBeside > 0 {
		look += fmt.Sprintf(" That consumer has stopped on %s too, so the record may be there instead.",
			human.Count(float64(p.StillBeside), "other partition"))
	}
	return look
}

func timePerRecord(f Facts) string {
	if f.TimePerRecord == 0 {
		return ""
	}
	return fmt.Sprintf(" A member takes %s over each record.", shortTime(f.TimePerRecord))
}

func shortTime(d time.Duration) string {
	seconds := series.Seconds(d)
	if ms := seconds * 1000; ms < 1000 {
		return human.Number(ms) + "ms"
	}
	return human.Number(seconds) + "s"
}

// pollBudget says how many records a poll may return without the member being dropped from its group.
func pollBudget(f Facts) string {
	const rule = "Keep max.poll.records × the time per record under 0.8 × max.poll.interval.ms"
	if f.TimePerRecord == 0 {
		return rule + "."
	}
	allowedBy := func(interval time.Duration) string {
		return human.Count(float64(max(1, interval*4/5/f.TimePerRecord)), "record")
	}
	perRecord := shortTime(f.TimePerRecord)
	if f.MaxPollInterval == 0 {
		return fmt.Sprintf("%s: at %s a record, each minute of the interval allows %s.", rule, perRecord, allowedBy(time.Minute))
	}
	ms := human.Number(series.Seconds(f.MaxPollInterval) * 1000)
	return fmt.Sprintf("%s: at %s a record, its %s ms allow %s.", rule, perRecord, ms, allowedBy(f.MaxPollInterval))
}

// scaling says how many members to run. The usual assignors share out each topic by itself,
// so the topic with the most partitions sets the limit.
func scaling(f Facts) string {
	const limit = "more members than partitions do nothing"
	most := human.Number(f.MostPartitions)
	needed := human.Count(f.MembersNeeded, "member")
	switch {
	case f.MostPartitions <= max(1, float64(f.Members)):
		return fmt.Sprintf("Speed up the processing, or add partitions: it has %s, and %s.",
			human.Count(f.MostPartitions, "partition"), limit)
	case f.Members == 0:
		return fmt.Sprintf("Raise its parallelism, up to %s if it has less: more readers than partitions do nothing.", most)
	case math.IsInf(f.MembersNeeded, 1):
		return "Spread the keys of its busiest partition, which gets more than one member can take."
	case math.IsNaN(f.MembersNeeded) || f.MembersNeeded <= float64(f.Members):
		return fmt.Sprintf("Add consumers, up to %s: %s.", most, limit)
	case f.MembersNeeded > f.MostPartitions:
		return fmt.Sprintf("It needs %s, but has %s, and %s. Scale to %s, then add partitions or speed up the processing.",
			needed, human.Count(f.MostPartitions, "partition"), limit, most)
	default:
		return fmt.Sprintf("It needs %s to keep up, and has %d. Go no further than %s: %s.", needed, f.Members, most, limit)
	}
}
