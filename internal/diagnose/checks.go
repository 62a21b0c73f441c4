package diagnose

import (
	"slices"
	"time"

	"lagwatch/internal/series"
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

// hasHotPartition allows the owner of a hot partition to lag on its other partitions too,
// unless the traffic of those has surged as well.
func hasHotPartition(ev *evidence) (bool, partitions) {
	hot := ev.lagging.where(func(p *Partition) bool {
		r := ev.ratesOf(p)
		slowed := r.consume < 0.7*r.consumeBefore
		return p.TrafficSkew >= 2 && r.produce > r.consume && r.consume > 0 && !slowed
	})
	hotOwners := hot.byOwner()
	others := ev.lagging.where(func(p *Partition) bool { return !slices.Contains(hot, p) })
	otherMembersLag := others.any(func(p *Partition) bool { return hotOwners[p.Owner] == nil })
	othersSurged := len(others) > 0 && ev.ratesOf(others...).produceRise() >= 0.5
	if otherMembersLag || othersSurged {
		return false, nil
	}
	return fitsAt(hot)
}

func hasTrafficSurge(ev *evidence) (bool, partitions) {
	r := ev.ratesOf(ev.lagging...)
	return r.produceRise() >= 0.1 && r.consumeFall() < min(0.15, r.produceRise()/2), nil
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
	if justOneOfSeveral || !ev.laggingStandStill() {
		return false, nil
	}
	// Members that hang at the same moment have still made their last commits at different times.
	slack := ev.CommitInterval + 10*time.Second
	stalledAt := ev.Now.Add(-series.Duration(ev.StalledFor))
	nothingMovedSince := ev.AdvancedAt <= stalledAt.Add(slack)
	nobodyWorks := !ev.keepingUp.any(hasTraffic) && len(ev.lagging.byOwner()) == len(ev.all.byOwner())
	return nothingMovedSince || nobodyWorks, nil
}

// hasSlowMember fits when one member, or one host, has every lagging partition, and someone else keeps up.
// A member whose only fault is a partition that stands still is left to hasStuckPartition.
func hasSlowMember(ev *evidence) (bool, partitions) {
	suspect := ev.lagging[0]
	if stuck, _ := hasStuckPartition(ev); stuck || suspect.Owner == NoOwner {
		return false, nil
	}
	sameMember := func(p *Partition) bool { return p.Owner == suspect.Owner }
	sameHost := func(p *Partition) bool { return p.Owner != NoOwner && p.Host == suspect.Host }
	for _, same := range []func(*Partition) bool{sameMember, sameHost} {
		if ev.lagging.all(same) && !ev.keepingUp.all(same) {
			return fitsAt(ev.lagging)
		}
	}
	return false, nil
}

// hasStuckPartition fits when every lagging partition stands still. If a member has several of them, it must have
// moved forward on another partition since. Otherwise the member itself may have hung.
func hasStuckPartition(ev *evidence) (bool, partitions) {
	const slack = 10 // seconds
	if !ev.laggingStandStill() {
		return false, nil
	}
	keepingUp := ev.keepingUp.byOwner()
	for owner, stuck := range ev.lagging.byOwner() {
		movedSince := func(p *Partition) bool { return series.Seconds(ev.Now.Sub(p.AdvancedAt)) < stuck[0].StalledFor-slack }
		if len(stuck) > 1 && !keepingUp[owner].any(movedSince) {
			return false, nil
		}
	}
	return fitsAt(ev.lagging)
}

func hasSlowedDown(ev *evidence) (bool, partitions) {
	r := ev.ratesOf(ev.lagging...)
	halfOfMembersLag := 2*len(ev.lagging.byOwner()) >= len(ev.all.where(hasTraffic).byOwner())
	return halfOfMembersLag && r.consumeFall() > max(0.005, r.produceRise()/2), nil
}
