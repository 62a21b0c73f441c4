package web

import (
	"cmp"
	"context"
	"math"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"lagwatch/engine"
)

func ofGroups(name, help string, labels ...string) *prometheus.Desc {
	return describe("group_"+name, help, append([]string{"cluster", "group"}, labels...)...)
}

func ofPartitions(name, help string) *prometheus.Desc {
	return describe("partition_"+name, help, "cluster", "group", "topic", "partition")
}

var (
	groupInfo       = ofGroups("info", "Always 1, with the group's status and cause as labels.", "status", "cause")
	groupRebalances = ofGroups("rebalances_total", "Changes of who owns what.")
	groupSignals    = map[string]*prometheus.Desc{
		"lag":             ofGroups("lag", "Records that the group has yet to commit."),
		"behind":          ofGroups("behind_seconds", "How long its oldest uncommitted record has waited, beyond its habit."),
		"lag_age":         ofGroups("lag_age_seconds", "How long its oldest uncommitted record has waited."),
		"lag_time":        ofGroups("lag_time_seconds", "Its lag over its consume rate."),
		"max_lag_time":    ofGroups("max_lag_time_seconds", "The same, of its worst partition."),
		"stalled_for":     ofGroups("stalled_seconds", "How long records have waited with no progress."),
		"catch_up_time":   ofGroups("catch_up_seconds", "When it will have caught up; infinite if it is not catching up."),
		"time_to_loss":    ofGroups("time_to_loss_seconds", "When retention will delete unread records."),
		"commit_interval": ofGroups("commit_interval_seconds", "How long it habitually leaves records uncommitted."),
		"produce_rate":    ofGroups("produce_rate", "Records written each second."),
		"consume_rate":    ofGroups("consume_rate", "Records committed each second."),
		"capacity":        ofGroups("capacity", "The best consume rate that it has kept up under a backlog."),
		"lost":            ofGroups("lost", "Unread records that retention has deleted."),
		"poll_usage":      ofGroups("poll_usage_ratio", "How much of max.poll.interval.ms a member has used."),
		"members":         ofGroups("members", "Its members."),
	}

	partitionLag     = ofPartitions("lag", "Records that the group has yet to commit.")
	partitionBehind  = ofPartitions("behind_seconds", "How long the oldest of them has waited, beyond the group's habit.")
	partitionProduce = ofPartitions("produce_rate", "Records written each second.")
	partitionConsume = ofPartitions("consume_rate", "Records committed each second.")
)

// known leaves out what is not, since a gap in a graph is truer than a 0.
func (out series) known(desc *prometheus.Desc, value float64, labels ...string) {
	if !math.IsNaN(value) {
		out.gauge(desc, value, labels...)
	}
}

func (c *cluster) collectGroups(ctx context.Context, out series) error {
	body, err := c.groups.get(ctx)
	statuses := map[engine.Status]float64{
		engine.StatusOK: 0, engine.StatusPending: 0, engine.StatusFiring: 0, engine.StatusLoading: 0, engine.StatusBlind: 0, engine.StatusDormant: 0,
	}
	for _, g := range body.Groups {
		out.gauge(groupInfo, 1, g.Cluster, g.Group, string(g.Status), g.Cause)
		if statuses[g.Status]++; g.Status == engine.StatusBlind || g.Status == engine.StatusLoading {
			continue
		}
		out.counter(groupRebalances, g.Rebalances, g.Cluster, g.Group)
		for name, desc := range groupSignals {
			out.known(desc, g.Signals[name].Number, g.Cluster, g.Group)
		}
	}
	for status, n := range statuses {
		out.gauge(groupCount, n, c.name, string(status))
	}
	return err
}

func (c *cluster) collectPartitions(ctx context.Context, out series) error {
	positions, err := c.positions.get(ctx)
	for _, p := range positions {
		labels := []string{c.name, p.Group, p.Topic, strconv.Itoa(int(p.Partition))}
		out.known(partitionLag, p.Lag, labels...)
		out.known(partitionBehind, p.Behind, labels...)
		out.known(partitionProduce, p.ProduceRate, labels...)
		out.known(partitionConsume, p.ConsumeRate, labels...)
	}
	return err
}

// collectExporter gives kafka_exporter's series, with its lag: the end less the offset, whatever those offsets hold.
// They have a cluster label only where there are several.
func (c *cluster) collectExporter(ctx context.Context, out series, several bool) error {
	var constant prometheus.Labels
	if several {
		constant = prometheus.Labels{"cluster": c.name}
	}
	desc := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("kafka_"+name, help, labels, constant)
	}
	var (
		offset    = desc("consumergroup_current_offset", "The group's committed offset.", "consumergroup", "topic", "partition")
		lag       = desc("consumergroup_lag", "The high-watermark less that offset.", "consumergroup", "topic", "partition")
		offsetSum = desc("consumergroup_current_offset_sum", "The group's offsets, summed over a topic.", "consumergroup", "topic")
		lagSum    = desc("consumergroup_lag_sum", "The group's lag, summed over a topic.", "consumergroup", "topic")
		members   = desc("consumergroup_members", "The group's members.", "consumergroup")
		end       = desc("topic_partition_current_offset", "The partition's high-watermark.", "topic", "partition")
		start     = desc("topic_partition_oldest_offset", "The partition's first offset.", "topic", "partition")
	)
	groups, err := c.groups.get(ctx)
	positions, positionsErr := c.positions.get(ctx)
	for _, g := range groups.Groups {
		out.known(members, g.Signals["members"].Number, g.Group)
	}
	sums, logs := map[[2]string][2]float64{}, map[[2]string]bool{}
	for _, p := range positions {
		partition := strconv.Itoa(int(p.Partition))
		if log := [2]string{p.Topic, partition}; !logs[log] {
			logs[log] = true
			out.gauge(end, float64(p.End), p.Topic, partition)
			out.gauge(start, float64(p.Start), p.Topic, partition)
		}
		if key, behind := [2]string{p.Group, p.Topic}, float64(max(0, p.End-p.Offset)); p.Committed {
			sums[key] = [2]float64{sums[key][0] + float64(p.Offset), sums[key][1] + behind}
			out.gauge(offset, float64(p.Offset), p.Group, p.Topic, partition)
			out.gauge(lag, behind, p.Group, p.Topic, partition)
		}
	}
	for key, sum := range sums {
		out.gauge(offsetSum, sum[0], key[0], key[1])
		out.gauge(lagSum, sum[1], key[0], key[1])
	}
	return cmp.Or(err, positionsErr)
}
