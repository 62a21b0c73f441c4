package diagnose

import (
	"fmt"
	"math"
	"slices"

	"lagwatch/engine/framework"
	"lagwatch/internal/text/human"
)

// trafficCauses lie in what producers write.
var trafficCauses = []row{
	{
		name:  "hot_partition",
		side:  Producers,
		check: ifLagging(hasHotPartition),
		evidence: "Producers have the larger share, and it lies on partitions with at least twice the traffic of the others. " +
			"Their owners' other partitions may lag too.",
		finding: ofPlace(hotPartitionFinding),
		advice: fixed("Find the key behind the busy partition's traffic, and spread or salt it. " +
			"More members will not help: a partition has only one."),
		instead: byFramework{framework.ShareGroup: shareScaling},
		help:    Peek,
	},
	{
		name:           "traffic_surge",
		isFromRates:    true,
		needsMembers:   true,
		side:           Producers,
		check:          ifLagging(hasTrafficSurge),
		evidence:       "Producers have the larger share. If traffic is up by less than a tenth, the group has not slowed at all.",
		finding:        surgeFinding,
		advice:         scaling,
		instead:        scalingAdvice,
		onFailureTopic: retriesAdvice,
	},
}

// hasHotPartition fits when producers have the larger share, and partitions with far more traffic than the others hold
// most of it. Their owners may lag on other partitions too, unless the traffic of those has surged as well.
func hasHotPartition(ev *evidence) (bool, partitions) {
	isOverrun := func(p *Partition) bool {
		// A partition that was always busy needs no rise to be the reason, as long as its consumer has not slowed.
		sum := p.sum()
		outruns := sum.Produce > sum.Consume && sum.Consume > 0
		return outruns && (sum.isProducers() || !ev.knowsWhatIsUsual())
	}
	hot := ev.lagging.where(func(p *Partition) bool { return p.TrafficSkew >= 2 && isOverrun(p) })
	if len(hot) == 0 {
		return false, nil
	}
	hotOwners := hot.byOwner()
	others := ev.lagging.where(func(p *Partition) bool { return !slices.Contains(hot, p) })

	otherMembersLag := others.any(func(p *Partition) bool { return hotOwners[p.Owner] == nil })
	rest := others.sum()
	othersSurged := rest.Added() > rest.Usual/4 && rest.Added()/rest.Usual > hot.sum().Added()/hot.sum().Usual/2
	if otherMembersLag || othersSurged || hot.sum().Added() < most*rest.Added() {
		return false, nil
	}
	return true, hot
}

func hasTrafficSurge(ev *evidence) (bool, partitions) {
	// A group that has stopped would be behind under any traffic.
	return !ev.lagging.all(standsStill) && ev.lagging.sum().isProducers() && ev.knowsWhatIsUsual(), nil
}

func hotPartitionFinding(p *Place) string {
	if p.TrafficSkew >= p.ProduceRate { // the skew is against at least one record a second
		return fmt.Sprintf("%s gets %s, and the median of the topic's other partitions is 1/s or less.", p, human.Rate(p.ProduceRate))
	}
	return fmt.Sprintf("%s gets %s, %s times the topic's other partitions.", p, human.Rate(p.ProduceRate), human.Number(p.TrafficSkew))
}

func surgeFinding(f Facts) string {
	produce, usual := human.Rate(f.Shown.Produce), human.Rate(f.Shown.Usual)
	hasSlowed := min(f.Sum.Dropped(), f.Shown.Dropped()) > ordinaryRise*f.Sum.Usual
	switch {
	case f.Flooded:
		return ""
	case human.Rate(f.Sum.Produce) == usual:
		return "The group has not slowed, and has no capacity to spare."
	case f.Shown.Added() <= 0 || produce == usual:
		return "On the lagging partitions, traffic rose, and has fallen again."
	case hasSlowed:
		return fmt.Sprintf("On the lagging partitions, traffic has risen from %s to %s, and the group has slowed to %s.",
			usual, produce, human.Rate(f.Shown.Consume))
	default:
		return fmt.Sprintf("On the lagging partitions, traffic has risen from %s to %s.", usual, produce)
	}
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
