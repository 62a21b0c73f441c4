// Package diagnose says why a consumer group is unhealthy, where the fault lies, and what to do about it.
//
// The engine describes a group as a [Group], which is plain numbers. [Diagnosis.Update] finds the first cause that
// fits them, and decides whether that cause replaces the one that was named before. Everything that is particular to
// one cause is in the file of its family, such as causes_log.go.
package diagnose

import (
	"slices"
	"sync"
	"time"

	"lagwatch/engine/normal"
	"lagwatch/engine/series"
)

// These stand for a member or a broker where there is none.
const (
	NoOwner  = -1
	NoLeader = -1
)

// A Group is the evidence on one unhealthy group. Its floats are signals, so times among them are in seconds.
type Group struct {
	Now                     series.Timestamp
	Lag, Behind, StalledFor float64

	CommitInterval time.Duration    // the period of its topic that is furthest behind
	AdvancedAt     series.Timestamp // when it last moved forward on any partition
	SkippedAt      series.Timestamp // when it last jumped over records that retention had deleted
	Stops          normal.Stops

	Members      int
	HadMembers   bool
	MemberLosses [3]series.Timestamp // the last times that it lost members, newest first

	IsFailing  bool        // it passes far more records than usual to a retry or dead-letter topic
	Paged      bool        // a warning or critical alert fires on it, so someone has been told its cause
	NeedsTrace bool        // the verdict is to have a Trace
	Partitions []Partition // those that it reads, and whose lag is known

	// IsShared reports whether another group stands still at the same offset as one of Partitions. It is costly to find out.
	IsShared func(partition int) bool
}

// A Partition is the evidence on one partition of a group.
type Partition struct {
	Owner  int    // the place of its member among the group's, or NoOwner
	Host   string // the owner's
	Leader int32  // the broker that leads it, or NoLeader

	Lost, AheadBy, Skipped     float64
	LagAge, Behind, StalledFor float64
	ProduceRate, ConsumeRate   float64
	TrafficSkew                float64

	Rereading  bool             // its offset was moved back, and has not yet got to where it was
	BlockedFor time.Duration    // how long the transaction that it has run into has been open; else 0
	AdvancedAt series.Timestamp // when the group last moved forward on it
	Period     time.Duration    // how long it may go without a commit while it has records ready
	Backlog    normal.Backlog

	Unassigned bool // members should have it, and none has
	// These are of the first poll that showed its oldest unread record: its time, and how many were unread by then.
	FirstSeenAt series.Timestamp
	UnreadThen  int64

	Commits   series.History // the group's offsets
	Ends      series.History // the polled high-watermarks
	Estimates series.History // the high-watermarks before the first poll

	evidence *evidence
	index    int // its place in Group.Partitions
	isSummed bool
	summed   Sum
}

// partitions is some of a group's partitions, in the group's order.
type partitions []*Partition

func (ps partitions) where(keep func(*Partition) bool) (kept partitions) {
	for _, p := range ps {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	return kept
}

func (ps partitions) any(holds func(*Partition) bool) bool { return slices.ContainsFunc(ps, holds) }

func (ps partitions) all(holds func(*Partition) bool) bool {
	return !ps.any(func(p *Partition) bool { return !holds(p) })
}

// byOwner puts the partitions that have no owner together, under NoOwner.
func (ps partitions) byOwner() map[int]partitions {
	owners := map[int]partitions{}
	for _, p := range ps {
		owners[p.Owner] = append(owners[p.Owner], p)
	}
	return owners
}

func hasTraffic(p *Partition) bool { return p.ProduceRate > 0 }

// An owner is what the partitions of one member show of it. Those that have no member count as one's.
type owner struct{ exists, lags, hasTraffic bool }

// evidence is a group whose partitions have been sorted into those that lag and those that keep up.
type evidence struct {
	*Group
	onset                   series.Timestamp // when the oldest backlog began
	all, lagging, keepingUp partitions
	owners                  []owner // see ownerOf
}

// spareEvidence has lists to use again, since every unwell group is diagnosed each second.
var spareEvidence = sync.Pool{New: func() any { return new(evidence) }}

// newEvidence gives evidence that the caller may put in spareEvidence when it is done.
func newEvidence(g *Group) *evidence {
	ev := spareEvidence.Get().(*evidence)
	*ev = evidence{Group: g, onset: g.Now, all: ev.all[:0], lagging: ev.lagging[:0], keepingUp: ev.keepingUp[:0], owners: ev.owners[:0]}
	// Beside a partition that is an hour behind, another one's brief delay is not part of the incident.
	laggingFrom := max(5, g.Behind/6)
	for i := range g.Partitions {
		p := &g.Partitions[i]
		p.evidence, p.index, p.isSummed = ev, i, false
		ev.all = append(ev.all, p)
		o := ev.ownerOf(p)
		o.exists = true
		o.hasTraffic = o.hasTraffic || hasTraffic(p)
		if p.Behind < laggingFrom {
			ev.keepingUp = append(ev.keepingUp, p)
			continue
		}
		o.lags = true
		ev.lagging = append(ev.lagging, p)
		ev.onset = min(ev.onset, g.Now.Add(-series.Duration(p.LagAge)))
		if p.Backlog.Exists() {
			ev.onset = min(ev.onset, p.Backlog.Onset())
		}
	}
	return ev
}

func (ev *evidence) ownerOf(p *Partition) *owner {
	i := p.Owner - NoOwner
	for len(ev.owners) <= i {
		ev.owners = append(ev.owners, owner{})
	}
	return &ev.owners[i]
}

func (ev *evidence) countOwners(holds func(owner) bool) (count int) {
	for _, o := range ev.owners {
		if holds(o) {
			count++
		}
	}
	return count
}

func (ev *evidence) laggingOwners() int { return ev.countOwners(func(o owner) bool { return o.lags }) }

// stoodStillFor gives how long the group has not moved forward on any partition.
func (ev *evidence) stoodStillFor() time.Duration { return ev.Now.Sub(ev.AdvancedAt) }

// isStopped reports whether the whole group has stood still for longer than its commits can explain.
func (ev *evidence) isStopped() bool {
	return ev.stoodStillFor() >= normal.ShortestStop(ev.CommitInterval)
}

// standsStill is for a lagging partition that has stood still for longer than it ever does. A Java consumer that is
// merely slow commits rarely. So if its last commits were late too, it must stand still for twice as long as before them,
// unless they achieved next to nothing.
func standsStill(p *Partition) bool {
	const nextToNothing = 0.02 // of the usual rate
	still, overdueAfter := series.Duration(p.StalledFor), p.Period+normal.OverdueAfter
	wasOnTime := p.Backlog.Stall() <= p.Period+p.Period/12
	return still >= overdueAfter && (wasOnTime || still >= 2*p.Backlog.Stall() || p.sum().Consume < nextToNothing*p.sum().Usual)
}

// isDraining reports whether the backlog is shrinking. It counts every partition of the members that lag,
// because a Java consumer drains its partitions one after another.
func (ev *evidence) isDraining() bool {
	const margin = 1.05
	var produce, consume float64
	for _, p := range ev.all {
		if ev.ownerOf(p).lags {
			produce = series.Sum(produce, p.ProduceRate)
			consume = series.Sum(consume, p.ConsumeRate)
		}
	}
	return (consume > produce*margin || (len(ev.lagging) > 0 && ev.lagging.all(gainsByRareCommits))) && !ev.isStopped()
}

// gainsByRareCommits is for a partition whose consume rate spans minutes, and so still holds the stall that has ended.
func gainsByRareCommits(p *Partition) bool {
	return p.Period >= time.Minute && p.Backlog.HasGained() && !standsStill(p)
}

// soleLeader gives the broker that leads every lagging partition, or NoLeader if there is no such broker.
func (ev *evidence) soleLeader() int32 {
	if len(ev.lagging) == 0 {
		return NoLeader
	}
	leader := ev.lagging[0].Leader
	if ev.lagging.any(func(p *Partition) bool { return p.Leader != leader }) {
		return NoLeader
	}
	return leader
}
