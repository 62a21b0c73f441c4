package diagnose

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/engine/series"
)

// A check says whether the evidence fits a cause. If the cause lies at particular partitions, it also gives those.
type check func(*evidence) (fits bool, at partitions)

// fitsAt is the result of a check that fits if it has found any partition.
func fitsAt(found partitions) (bool, partitions) { return len(found) > 0, found }

// ifLagging makes a check fit only while some partition lags, so that the check can rely on that.
func ifLagging(c check) check {
	return func(ev *evidence) (bool, partitions) {
		if len(ev.lagging) == 0 {
			return false, nil
		}
		return c(ev)
	}
}

func hasLostRecords(ev *evidence) (bool, partitions) {
	return fitsAt(ev.all.where(func(p *Partition) bool { return p.Lost > 0 }))
}

func isAheadOfLog(ev *evidence) (bool, partitions) {
	return fitsAt(ev.all.where(func(p *Partition) bool { return p.AheadBy > 0 }))
}

func wasSkipped(ev *evidence) (bool, partitions) {
	return fitsAt(ev.all.where(func(p *Partition) bool { return p.Skipped > 0 }))
}

func wasRewound(ev *evidence) (bool, partitions) {
	return fitsAt(ev.lagging.where(func(p *Partition) bool { return p.Rereading }))
}

func waitsForTransaction(ev *evidence) (bool, partitions) {
	return fitsAt(ev.lagging.where(func(p *Partition) bool { return p.BlockedFor >= 30*time.Second }))
}

// keepsRebalancing counts only the members that were lost since the onset. So a deploy before the incident is not
// blamed, and nor are members that were added to end it. The loop is over once two of its turns have not come.
func keepsRebalancing(ev *evidence) (bool, partitions) {
	last, second, third := ev.MemberLosses[0], ev.MemberLosses[1], ev.MemberLosses[2]
	turn := max(last.Sub(second), second.Sub(third))
	goesOn := ev.Now.Sub(last) <= max(90*time.Second, 2*turn)
	return third >= ev.onset && goesOn, nil
}

func hasNoMembers(ev *evidence) (bool, partitions) {
	return ev.HadMembers && ev.Members == 0 && ev.Lag > 0, nil
}

func hasUnassignedPartitions(ev *evidence) (bool, partitions) {
	return fitsAt(ev.lagging.where(func(p *Partition) bool { return p.Unassigned }))
}

// hasHotPartition fits when producers have the larger share, and partitions with far more traffic than the others hold
// most of it. Their owners may lag on other partitions too, unless the traffic of those has surged as well.
func hasHotPartition(ev *evidence) (bool, partitions) {
	isHot := func(p *Partition) bool {
		// A partition that was always busy needs no rise to be the reason, as long as its consumer has not slowed.
		outruns := p.sum.Produce > p.sum.Consume && p.sum.Consume > 0
		return p.TrafficSkew >= 2 && outruns && (p.sum.isProducers() || !ev.knowsWhatIsUsual())
	}
	hot := ev.lagging.where(isHot)
	hotOwners := hot.byOwner()
	others := ev.lagging.where(func(p *Partition) bool { return !slices.Contains(hot, p) })

	otherMembersLag := others.any(func(p *Partition) bool { return hotOwners[p.Owner] == nil })
	rest := others.sum()
	othersSurged := rest.Added() > rest.Usual/4 && rest.Added()/rest.Usual > hot.sum().Added()/hot.sum().Usual/2
	if otherMembersLag || othersSurged || hot.sum().Added() < most*rest.Added() {
		return false, nil
	}
	return fitsAt(hot)
}

func hasTrafficSurge(ev *evidence) (bool, partitions) {
	// A group that has stopped would be behind under any traffic.
	return ev.lagging.sum().isProducers() && ev.knowsWhatIsUsual() && !ev.lagging.all(standsStill), nil
}

// stopsAndStarts needs a group that has stopped, run again, and stopped a second time since the onset.
// A stop that goes on for far longer than those before it is a stall.
func stopsAndStarts(ev *evidence) (bool, partitions) {
	stops := ev.Stops
	resumed := stops.ResumedAt > ev.onset
	stoppedAgain := stops.PreviousResumedAt > ev.onset || stops.Pending > 0 || ev.isStopped()
	stalled := ev.stoodStillFor() > min(2*stops.Longest, max(3*time.Minute, 4*ev.CommitInterval))

	cycle := stops.ResumedAt.Sub(max(ev.onset, stops.PreviousResumedAt))
	ended := ev.Now.Sub(stops.ResumedAt) > max(5*time.Minute, 2*cycle)
	return resumed && stoppedAgain && !stalled && !ended, nil
}

// isStalled does not fit when records wait on just one of several partitions. The other partitions then
// stand still only because they have nothing to read.
func isStalled(ev *evidence) (bool, partitions) {
	justOneOfSeveral := len(ev.lagging) == 1 && len(ev.all) > 1
	if justOneOfSeveral || !ev.lagging.all(standsStill) {
		return false, nil
	}
	// Members that hang at the same moment have still made their last commits at different times.
	slack := ev.CommitInterval + 10*time.Second
	stalledAt := ev.Now.Add(-series.Duration(ev.StalledFor))
	nothingMovedSince := ev.AdvancedAt <= stalledAt.Add(slack)
	nobodyWorks := !ev.keepingUp.any(hasTraffic) && len(ev.lagging.byOwner()) == len(ev.all.byOwner())
	return nothingMovedSince || nobodyWorks, nil
}

// hasSlowMember looks for the narrowest place that holds most of what was dropped: one member, one host,
// or fewer than half of the members. Someone else must keep up.
// A member whose only fault is a partition that stands still is left to hasStuckPartition.
func hasSlowMember(ev *evidence) (bool, partitions) {
	suspect := slices.MaxFunc(ev.lagging, func(a, b *Partition) int { return cmp.Compare(a.Behind, b.Behind) })
	if stuck, _ := hasStuckPartition(ev); stuck || suspect.Owner == NoOwner {
		return false, nil
	}
	sameMember := func(p *Partition) bool { return p.Owner == suspect.Owner }
	sameHost := func(p *Partition) bool { return p.Owner != NoOwner && p.Host == suspect.Host }
	for _, same := range []func(*Partition) bool{sameMember, sameHost} {
		at := ev.lagging.where(same)
		// A member that has most of the traffic drops the most when all slow alike, so the others must be far less behind.
		othersFarLess := ev.lagging.all(func(p *Partition) bool { return same(p) || p.Behind < suspect.Behind/3 })
		if at.dropped() >= most*ev.lagging.dropped() && othersFarLess && !ev.keepingUp.all(same) {
			return fitsAt(at)
		}
	}
	if 2*len(ev.lagging.byOwner()) < len(ev.all.where(hasTraffic).byOwner()) {
		return fitsAt(ev.lagging)
	}
	return false, nil
}

// hasStuckPartition fits when every lagging partition stands still. If a member has several of them, it must have
// moved forward on another partition since, or be blocked by a record. Otherwise the member itself may have hung.
func hasStuckPartition(ev *evidence) (bool, partitions) {
	const slack = 10 // seconds
	if !ev.lagging.all(standsStill) {
		return false, nil
	}
	keepingUp := ev.keepingUp.byOwner()
	bystanders := map[*Partition]bool{}
	for owner, stuck := range ev.lagging.byOwner() {
		movedSince := func(p *Partition) bool { return series.Seconds(ev.Now.Sub(p.AdvancedAt)) < stuck[0].StalledFor-slack }
		if len(stuck) == 1 || keepingUp[owner].any(movedSince) {
			continue
		}
		blocker := blockingPartition(stuck)
		if blocker == nil {
			return false, nil
		}
		for _, p := range stuck {
			bystanders[p] = p != blocker
		}
	}
	return fitsAt(ev.lagging.where(func(p *Partition) bool { return !bystanders[p] }))
}

// blockingPartition is for a member that stands still on all its partitions, as a client with one thread does when a
// record blocks it. A hung process looks the same, so another group must have stopped at the same offset.
//
// The blocking record is the first that the member did not read. Where several partitions got such a record between
// the same two polls, the one that got the most is the likeliest to have had the first.
func blockingPartition(stuck partitions) *Partition {
	shared := stuck.where(func(p *Partition) bool { return p.Shared })
	if len(shared) == 0 {
		return nil
	}
	return slices.MinFunc(shared, func(a, b *Partition) int {
		return cmp.Or(cmp.Compare(a.FirstSeenAt, b.FirstSeenAt), cmp.Compare(b.UnreadThen, a.UnreadThen))
	})
}

// hasSlowedDown takes what is left of the consumers' share, once no narrower place holds it.
func hasSlowedDown(ev *evidence) (bool, partitions) {
	return ev.lagging.sum().Dropped() > 0 && ev.knowsWhatIsUsual(), nil
}
