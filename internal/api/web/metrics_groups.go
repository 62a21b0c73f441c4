package web

import (
	"io"
	"strconv"

	"lagwatch/engine/measure"
	"lagwatch/internal/api/view"
)

// writeGroupMetrics spells out a group's labels anew for each metric, since keeping them would take more memory than its numbers do.
func writeGroupMetrics(out io.Writer, clusters []*view.Gauges) {
	var row []byte
	info := newFamily(out, "lagwatch_group_info", "Always 1, with the group's status and cause as labels.")
	for _, c := range clusters {
		for _, g := range c.Groups {
			row = appendLabels(row[:0], "cause", g.Cause.String(), "cluster", c.Cluster, "group", g.Name, "status", string(g.Status()))
			info.put(row, 1)
		}
	}

	write := func(name, help string, value func(c *view.Gauges, group int) float64) {
		f := newFamily(out, "lagwatch_group_"+name, help)
		for _, c := range clusters {
			for i := range c.Groups {
				if g := &c.Groups[i]; g.Status().IsJudged() {
					row = appendLabels(row[:0], "cluster", c.Cluster, "group", g.Name)
					f.put(row, value(c, i))
				}
			}
		}
	}
	for metric, signal := range measure.Metrics {
		write(signal.Metric, signal.Help, func(c *view.Gauges, group int) float64 { return c.Number(group, metric) })
	}
	write("rebalances_total", "Changes of who owns what.", func(c *view.Gauges, group int) float64 { return float64(c.Groups[group].Rebalances) })
}

// writeGroupCounts gives every status a series, even one that no group has.
func writeGroupCounts(out io.Writer, clusters []*view.Gauges) {
	f := newFamily(out, "lagwatch_groups", "Consumer groups, by status.")
	for _, c := range clusters {
		counts := map[view.Status]float64{}
		for _, g := range c.Groups {
			counts[g.Status()]++
		}
		for _, status := range view.Statuses {
			f.put(appendLabels(nil, "cluster", c.Cluster, "status", string(status)), counts[status])
		}
	}
}

func writePartitionMetrics(out io.Writer, positions []view.Position) {
	t := table{out: out}
	t.expect(len(positions))
	for _, p := range positions {
		t.add("cluster", p.Cluster, "group", p.Group, "partition", strconv.Itoa(int(p.Partition)), "topic", p.Topic)
	}
	t.write("lagwatch_partition_lag", "Records that the group has yet to commit.",
		func(row int) float64 { return positions[row].Lag })
	t.write("lagwatch_partition_behind_seconds", "How long the oldest of them has waited, beyond what is normal for the group.",
		func(row int) float64 { return positions[row].Behind })
	t.write("lagwatch_partition_produce_rate", "Records written each second.",
		func(row int) float64 { return positions[row].ProduceRate })
	t.write("lagwatch_partition_consume_rate", "Records committed each second.",
		func(row int) float64 { return positions[row].ConsumeRate })
}
