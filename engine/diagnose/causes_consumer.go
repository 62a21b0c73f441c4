package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lagwatch/engine/framework"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
)

// consumerCauses lie in how the members work.
var consumerCauses = []row{
	{
		name:  "intermittent",
		pace:  UnevenPace,
		side:  WholeGroup,
		check: ifLagging(stopsAndStarts),
		evidence: "The whole group stopped for 20 s or two commit intervals, committed as usual again, " +
			"and stopped once more without having caught up.",
		staircase: true,
		finding:   fixed("It stops and starts."),
		advice: fixed("Look in the processing logic for what pauses it (GC, locks, retries with backoff), " +
			"then for timeouts in the database or service downstream. Batch those calls, or make them asynchronous."),
	},
	{
		name:     "stalled",
		pace:     UnevenPace,
		side:     WholeGroup,
		check:    ifLagging(isStalled),
		evidence: "None of its offsets move.",
		finding:  stalledFinding,
		advice: fixed("Take a thread dump of a consumer and check what it waits on, " +
			"such as a database or a lock, before you restart it."),
		help: Peek,
		instead: byFramework{
			framework.Connect: afterConnectStatus("A PAUSED connector reads nothing. If its tasks are RUNNING, " +
				"look in the worker's log for retries or failed flushes, and check the system that it writes to."),
			framework.Streams: fixed("Look in the application's log for its state. While it restores its state stores, it commits nothing. " +
				"If it is RUNNING, take a thread dump, and see what its StreamThreads wait on."),
			framework.SelfAssigned: fixed(ifFlink + "Flink commits only when a checkpoint completes, so check that the job runs, " +
				"and look at its exceptions, restarts and checkpoints. " + flinkIgnoresReset),
		},
	},
	{
		name:     "slow_member",
		pace:     UnevenPace,
		side:     PartOfGroup,
		check:    ifLagging(hasSlowMember),
		evidence: "One member, one host, or fewer than half of the members hold most of the consumers' share, and other members keep up.",
		finding:  slowMemberFinding,
		advice:   slowMemberAdvice,
		help:     Peek,
	},
	{
		name:  "stuck_partition",
		side:  PartOfGroup,
		check: ifLagging(hasStuckPartition),
		evidence: "Every lagging partition stands still. Its owner goes on with others, has no other, " +
			"or has stopped at the same offset as another group. Or a few offsets stay put across owners or restarts, while the others move.",
		advice:       atPlace(stuckPartitionAdvice),
		instead:      stuckAdvice,
		help:         PeekAndSkip,
		losesMembers: true,
	},
	{
		name:         "slow_consumer",
		isFromRates:  true,
		pace:         SlowedPace,
		needsMembers: true,
		side:         WholeGroup,
		check:        ifLagging(hasSlowedDown),
		evidence:     "Consumers have the larger share, and no narrower place holds it.",
		finding:      slowdownFinding,
		advice: fixed("Check the processing logic and the last deploy, then the database or service downstream. " +
			"Batch those calls, or make them asynchronous."),
		instead: byFramework{
			framework.Connect: afterConnectStatus("If no task has FAILED, check the system that it writes to, " +
				"and then the connector's batch size and transforms."),
			framework.Streams: fixed("Check the last change to the topology and any calls that its processors make, " +
				"then its state stores: RocksDB's write stalls, cache and disk."),
			framework.SelfAssigned: fixed(ifFlink + "In Flink, find the operator that causes back pressure, and check how long its checkpoints take. " +
				"Then check the last deploy, and the database or service downstream."),
		},
	},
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
	return resumed && stoppedAgain && !stalled && !ended && len(stuckAcrossOwners(ev)) == 0, nil
}

// isStalled does not fit when records wait on just one of several partitions. The other partitions then
// stand still only because they have nothing to read.
func isStalled(ev *evidence) (bool, partitions) {
	justOneOfSeveral := len(ev.lagging) == 1 && len(ev.all) > 1
	if !ev.HadMembers && missesCheckpoints(ev) {
		return true, nil
	}
	if justOneOfSeveral || !ev.lagging.all(standsStill) || len(stuckAcrossOwners(ev)) > 0 {
		return false, nil
	}
	// Members that hang at the same moment have still made their last commits at different times.
	slack := ev.CommitInterval + 10*time.Second
	stalledAt := ev.Now.Add(-series.Duration(ev.StalledFor))
	nothingMovedSince := ev.AdvancedAt <= stalledAt.Add(slack)
	nobodyWorks := !ev.keepingUp.any(hasTraffic) && ev.countOwners(func(o owner) bool { return o.exists && !o.lags }) == 0
	return nothingMovedSince || nobodyWorks, nil
}

// missesCheckpoints is for a job that commits all its partitions at once. If most of them stand still and the others have
// stopped too, those were moved by someone else.
func missesCheckpoints(ev *evidence) bool {
	isOverdue := ev.stoodStillFor() >= ev.CommitInterval+normal.OverdueAfter
	return isOverdue && 2*len(ev.lagging.where(standsStill)) > len(ev.all)
}

// hasSlowMember looks for the narrowest place that holds most of what was dropped: one member, one host,
// or fewer than half of the members. Someone else must keep up.
// A member whose only fault is a partition that stands still is left to hasStuckPartition.
func hasSlowMember(ev *evidence) (bool, partitions) {
	suspect := slices.MaxFunc(ev.lagging, func(a, b *Partition) int { return cmp.Compare(a.Behind, b.Behind) })
	if stuck, _ := hasStuckPartition(ev); stuck || suspect.Owner == NoOwner {
		return false, nil
	}
	// A member that commits rarely is behind only some time after its commit has fallen short.
	fellShort := func(p *Partition) bool { return p.Backlog.Exists() && p.Period >= 30*time.Second }
	if others := ev.keepingUp.where(hasTraffic); 2*len(others.where(fellShort)) > len(others) {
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
	if 2*ev.laggingOwners() < ev.countOwners(func(o owner) bool { return o.hasTraffic }) {
		return fitsAt(ev.lagging)
	}
	return false, nil
}

// hasStuckPartition fits when every lagging partition stands still. If a member has several of them, it must have
// moved forward on another partition since, or be blocked by a record. Otherwise the member itself may have hung.
func hasStuckPartition(ev *evidence) (bool, partitions) {
	const slack = 10 // seconds
	if stuck := stuckAcrossOwners(ev); len(stuck) > 0 {
		return fitsAt(stuck)
	}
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
	shared := stuck.where(func(p *Partition) bool { return p.evidence.IsShared(p.index) })
	if len(shared) == 0 {
		return nil
	}
	return slices.MinFunc(shared, func(a, b *Partition) int {
		return cmp.Or(cmp.Compare(a.FirstSeenAt, b.FirstSeenAt), cmp.Compare(b.UnreadThen, a.UnreadThen))
	})
}

// hasSlowedDown takes what is left of the consumers' share, once no narrower place holds it.
func hasSlowedDown(ev *evidence) (bool, partitions) {
	sum := ev.lagging.sum()
	return (sum.Dropped() > 0 || sum.isLevel()) && ev.knowsWhatIsUsual(), nil
}

func stalledFinding(f Facts) string {
	if !f.HasStopped {
		return ""
	}
	return "Its offsets do not move."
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
	return lookAtRecord(p) + " If it can never be processed, skip it, and have the consumer send such records to a dead-letter topic."
}

func lookAtRecord(p *Place) string {
	look := fmt.Sprintf("Look at the record at offset %d of %s, and at its consumer's log.", p.Offset, p)
	if p.OtherPlaces > 0 {
		look += fmt.Sprintf(" It is stuck on %s too, and a record on any of them may be the one at fault.", human.Count(float64(p.OtherPlaces), "other partition"))
	}
	if p.StillBeside > 0 {
		look += fmt.Sprintf(" That consumer has stopped on %s too, so the record may be there instead.",
			human.Count(float64(p.StillBeside), "other partition"))
	}
	return look
}

func slowdownFinding(f Facts) string {
	consume, usual := human.Rate(f.Shown.Consume), human.Rate(f.Shown.Usual)
	text := fmt.Sprintf("On the lagging partitions, the group has slowed from %s to %s", usual, consume)
	switch {
	case f.Sum.Dropped() <= 0:
		text = "The group has no capacity to spare"
	case f.Shown.Dropped() <= 0 || consume == usual:
		text = "Since it fell behind, the group has consumed less than it did"
	}
	if produce := human.Rate(f.Shown.Produce); f.Shown.Added() > ordinaryRise*f.Shown.Usual && produce != usual {
		text += ", and traffic has risen to " + produce
	}
	return text + "." + timePerRecord(f)
}

func timePerRecord(f Facts) string {
	if f.TimePerRecord == 0 {
		return ""
	}
	return fmt.Sprintf(" A member takes %s over each record.", shortTime(f.TimePerRecord))
}
