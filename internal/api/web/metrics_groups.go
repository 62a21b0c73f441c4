package web

import (
	"io"
	"math"
	"slices"
	"strconv"

	"lagwatch/internal/api/query"
	"lagwatch/internal/api/view"
)

// groupMetrics are the signals that /metrics gives for each group. Each must be one of [query.SummarySignals].
var groupMetrics = []struct{ signal, name, help string }{
	{"members", "members", "Its members."},
	{"lag", "lag", "Records that the group has yet to commit."},
	{"behind", "behind_seconds", "How long its oldest uncommitted record has waited, beyond what is normal for it."},
	{"lag_age", "lag_age_seconds", "How long its oldest uncommitted record has waited."},
	{"lag_time", "lag_time_seconds", "Its lag over its consume rate."},
	{"max_lag_time", "max_lag_time_seconds", "The same, of its worst partition."},
	{"stalled_for", "stalled_seconds", "How long records have waited with no progress."},
	{"catch_up_time", "catch_up_seconds", "When it will have caught up; infinite if it is not catching up."},
	{"time_to_loss", "time_to_loss_seconds", "When retention will delete unread records."},
	{"commit_interval", "commit_interval_seconds", "How long it habitually leaves records uncommitted."},
	{"produce_rate", "produce_rate", "Records written each second."},
	{"consume_rate", "consume_rate", "Records committed each second."},
	{"capacity", "capacity", "The best consume rate that it has kept up under a backlog."},
	{"lost", "lost", "Unread records that retention has deleted."},
	{"poll_usage", "poll_usage_ratio", "How much of max.poll.interval.ms a member has used."},
}

// signalReader returns a function that reads one signal from a summary.
func signalReader(signal string) func(*view.Summary) float64 {
	i := slices.Index(query.SummarySignals, signal)
	return func(g *view.Summary) float64 { return g.Numbers[i] }
}

// isUnjudged reports whether a group's numbers are stale or incomplete, and so must not be exported.
func isUnjudged(g view.Summary) bool {
	return g.Status == view.StatusBlind || g.Status == view.StatusLoading
}

func writeGroupMetrics(out io.Writer, groups []view.Summary) {
	t := table{out: out}
	for _, g := range groups {
		t.add("cause", g.Cause, "cluster", g.Cluster, "group", g.Group, "status", string(g.Status))
	}
	t.write("lagwatch_group_info", "Always 1, with the group's status and cause as labels.", func(int) float64 { return 1 })

	t.dropRows()
	for _, g := range groups {
		t.add("cluster", g.Cluster, "group", g.Group)
	}
	write := func(name, help string, value func(*view.Summary) float64) {
		t.write("lagwatch_group_"+name, help, func(row int) float64 {
			if isUnjudged(groups[row]) {
				return math.NaN()
			}
			return value(&groups[row])
		})
	}
	for _, m := range groupMetrics {
		write(m.name, m.help, signalReader(m.signal))
	}
	write("rebalances_total", "Changes of who owns what.", func(g *view.Summary) float64 { return float64(g.Rebalances) })
}

func writePartitionMetrics(out io.Writer, positions []view.Position) {
	t := table{out: out}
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
