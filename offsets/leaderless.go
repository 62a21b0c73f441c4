package offsets

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"lagwatch/internal/kafka"
	"lagwatch/internal/text/human"
)

// whyLeaderless takes the brokers that hold a partition's replicas and have left the cluster.
func whyLeaderless(down []int32) string {
	var ids []string
	for _, id := range down {
		ids = append(ids, fmt.Sprint(id))
	}
	switch len(ids) {
	case 0:
		return "no replica is fit to lead"
	case 1:
		return "broker " + ids[0] + " is down"
	default:
		return "brokers " + human.List(ids, 10) + " are down"
	}
}

// checkLeaders looks at the offsets topic, and at every topic that the config does not exclude.
func (d *doctor) checkLeaders(context.Context) (Verdict, string) {
	leaderless := map[string][]string{} // each topic with its partitions, by the reason
	checked, failed := 0.0, 0.0
	for _, name := range slices.Sorted(maps.Keys(d.metadata.Topics)) {
		if name != kafka.OffsetsTopic && !d.config.Topics.Passes([]byte(name)) {
			continue
		}
		partitions := map[string][]string{}
		for partition := range int32(len(d.metadata.Topics[name].Leaders)) {
			checked++
			if down, isLeaderless := d.metadata.Leaderless(name, partition); isLeaderless {
				why := whyLeaderless(down)
				partitions[why] = append(partitions[why], fmt.Sprint(partition))
				failed++
			}
		}
		for why, ids := range partitions {
			leaderless[why] = append(leaderless[why], name+" ("+human.List(ids, 10)+")")
		}
	}
	if failed == 0 {
		return Passed, human.Count(checked, "partition") + ", none without a leader"
	}

	detail := fmt.Sprintf("There is no leader for %s of %s, so nobody can read or write there:",
		human.Number(failed), human.Count(checked, "partition"))
	for _, why := range slices.Sorted(maps.Keys(leaderless)) {
		detail += "\n  " + why + ": " + human.List(leaderless[why], 10)
	}
	return Failed, detail + "\nStart each broker that is down, and check the disks of the others. This lists every such partition:" +
		"\n  kafka-topics.sh --bootstrap-server " + d.addrs[0] + " --describe --unavailable-partitions" +
		"\nIf a broker is lost for good, a partition that has another replica needs an unclean election, which can lose records."
}
