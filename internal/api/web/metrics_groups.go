package web

import (
	"io"
	"math"
	"strconv"

	"lagwatch/engine/measure"
	"lagwatch/internal/api/view"
)

func writeGroupMetrics(out io.Writer, groups []view.Summary) {
	t := table{out: out}
	t.expect(len(groups))
	for _, g := range groups {
		t.add("cause", g.Cause, "cluster", g.Cluster, "group", g.Group, "status", string(g.Status))
	}
	t.write("lagwatch_group_info", "Always 1, with the group's status and cause as labels.", func(int) float64 { return 1 })

	t = table{out: out}
	t.expect(len(groups))
	for _, g := range groups {
		t.add("cluster", g.Cluster, "group", g.Group)
	}
	write := func(name, help string, value func(*view.Summary) float64) {
		t.write("lagwatch_group_"+name, help, func(row int) float64 {
			if !groups[row].IsJudged() {
				return math.NaN()
			}
			return value(&groups[row])
		})
	}
	for i, signal := range measure.Metrics {
		write(signal.Metric, signal.Help, func(g *view.Summary) float64 { return g.Numbers[i] })
	}
	write("rebalances_total", "Changes of who owns what.", func(g *view.Summary) float64 { return float64(g.Rebalances) })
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
