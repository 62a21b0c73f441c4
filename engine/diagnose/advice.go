package diagnose

import (
	"fmt"
	"strings"
	"time"

	"lagwatch/engine/framework"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
)

// Facts are the numbers that an alert's words are made from.
type Facts struct {
	Place *Place // the first partition at which the cause lies; nil if there is none
	Present
	Draining   bool
	HasStopped bool  // its description says that it consumes nothing
	Broker     int32 // the broker on whose partitions many groups lag, this one among them; else NoLeader

	FirstStep      string // what its link to other groups suggests; empty if it has none
	Flooded        bool   // by a group upstream, whose stop is part of what seems to be its usual traffic
	WellNeighbours int    // the other groups on its one slow host, if they all keep up there
	AfterRollout   bool   // it fell behind just after its members were replaced
	HasObjective   bool
	Framework      framework.Framework
	Failure        *Failure // nil unless the group is failing, and that has been measured
	FailuresOf     string   // the source of the retry or dead-letter topic on which it is furthest behind; empty for another topic

	IsCatchingUp bool          // with a backlog that began with no fault
	StillFor     time.Duration // how long records have waited, with none of its offsets moving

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
	OtherPlaces                  int // at which the cause lies too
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

// noCauseAdvice is for a user's rule. That may well have seen a fault before lagwatch does, so the advice never denies one.
func noCauseAdvice(f Facts) string {
	var advice string
	switch {
	case f.IsCatchingUp:
		advice = "It is working off a backlog, as after an outage of Kafka, a burst or a first read. Check that this will end in time."
	case f.StillFor >= UnhealthyFrom:
		advice = fmt.Sprintf("None of its offsets has moved for %s, which is too soon to tell a fault from its rhythm. Check that it is running.",
			human.Seconds(f.StillFor.Seconds()))
	default:
		advice = "Its commits show no cause so far, and a fault that has only just begun shows none. " +
			"Check what the rule watches, on the group and on its producers."
	}
	if f.HasObjective {
		advice += " If it keeps missing its objective, it needs more capacity, more frequent commits or a looser objective."
	}
	return advice
}

func shortTime(d time.Duration) string {
	seconds := series.Seconds(d)
	if ms := seconds * 1000; ms < 1000 {
		return human.Number(ms) + "ms"
	}
	return human.Number(seconds) + "s"
}
