package web

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"lagwatch/engine"
)

// A table is series that differ only in name and value. It is written one family at a time from
// the same memory: a registry would hold every series of every group at once.
type table struct {
	out         io.Writer
	rows, known []*dto.Metric
}

// add takes the labels of a row, as names and values in turn.
func (t *table) add(labels ...string) {
	row := &dto.Metric{Gauge: &dto.Gauge{Value: new(0.0)}}
	for i := 0; i < len(labels); i += 2 {
		labels[i+1] = strings.ToValidUTF8(labels[i+1], "\uFFFD")
		row.Label = append(row.Label, &dto.LabelPair{Name: &labels[i], Value: &labels[i+1]})
	}
	t.rows = append(t.rows, row)
}

// write leaves out what is not known, since a gap in a graph is truer than a 0.
func (t *table) write(name, help string, value func(row int) float64) {
	kind := dto.MetricType_GAUGE
	if strings.HasSuffix(name, "_total") {
		kind = dto.MetricType_COUNTER
	}
	t.known = t.known[:0]
	for i, row := range t.rows {
		*row.Gauge.Value = value(i)
		if math.IsNaN(*row.Gauge.Value) {
			continue
		}
		t.known = append(t.known, row)
		if kind == dto.MetricType_COUNTER {
			row.Counter = &dto.Counter{Value: row.Gauge.Value}
		}
	}
	// It fails only if there are no series, or the client has gone.
	_, _ = expfmt.MetricFamilyToText(t.out, &dto.MetricFamily{Name: &name, Help: &help, Type: &kind, Metric: t.known})
}

type groupMetric struct{ signal, name, help string }

var groupMetrics = []groupMetric{
	{"members", "members", "Its members."}, // first, for writeExporter
	{"lag", "lag", "Records that the group has yet to commit."},
	{"behind", "behind_seconds", "How long its oldest uncommitted record has waited, beyond its habit."},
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

func summaries(e *engine.Engine) []engine.Summary {
	var signals []string
	for _, m := range groupMetrics {
		signals = append(signals, m.signal)
	}
	return e.Summaries(signals...)
}

// A scrape is the groups and positions of every cluster.
type scrape struct {
	groups    []engine.Summary
	positions []engine.PositionView
}

func (s *Server) scrape(ctx context.Context) (all scrape, err error) {
	for _, c := range s.watched() {
		groups, groupsErr := c.summaries.get(ctx)
		err = cmp.Or(err, groupsErr)
		if all.groups == nil {
			all.groups = slices.Clip(groups) // shared, so it is copied only if there are more
		} else {
			all.groups = append(all.groups, groups...)
		}
		if s.PartitionMetrics || s.ExporterMetrics {
			positions, positionsErr := c.positions.get(ctx)
			all.positions = append(all.positions, positions...)
			err = cmp.Or(err, positionsErr)
		}
	}
	return all, err
}

func unseen(g engine.Summary) bool {
	return g.Status == engine.StatusBlind || g.Status == engine.StatusLoading
}

func writeGroups(out io.Writer, groups []engine.Summary) {
	t := table{out: out}
	for _, g := range groups {
		t.add("cause", g.Cause, "cluster", g.Cluster, "group", g.Group, "status", string(g.Status))
	}
	t.write("lagwatch_group_info", "Always 1, with the group's status and cause as labels.", func(int) float64 { return 1 })
	for _, row := range t.rows {
		row.Label = row.Label[1:3]
	}
	family := func(name, help string, value func(*engine.Summary) float64) {
		t.write("lagwatch_group_"+name, help, func(row int) float64 {
			if unseen(groups[row]) {
				return math.NaN()
			}
			return value(&groups[row])
		})
	}
	for i, m := range groupMetrics {
		family(m.name, m.help, func(g *engine.Summary) float64 { return g.Numbers[i] })
	}
	family("rebalances_total", "Changes of who owns what.", func(g *engine.Summary) float64 { return float64(g.Rebalances) })
}

func writePartitions(out io.Writer, ps []engine.PositionView) {
	t := table{out: out}
	for _, p := range ps {
		t.add("cluster", p.Cluster, "group", p.Group, "partition", strconv.Itoa(int(p.Partition)), "topic", p.Topic)
	}
	t.write("lagwatch_partition_lag", "Records that the group has yet to commit.", func(i int) float64 { return ps[i].Lag })
	t.write("lagwatch_partition_behind_seconds", "How long the oldest of them has waited, beyond the group's habit.", func(i int) float64 { return ps[i].Behind })
	t.write("lagwatch_partition_produce_rate", "Records written each second.", func(i int) float64 { return ps[i].ProduceRate })
	t.write("lagwatch_partition_consume_rate", "Records committed each second.", func(i int) float64 { return ps[i].ConsumeRate })
}

// writeExporter gives kafka_exporter's series, with its lag: the end less the offset, whatever those offsets hold.
// They have a cluster label only where there are several.
func writeExporter(out io.Writer, all scrape, several bool) {
	members, logs, commits, topics := table{out: out}, table{out: out}, table{out: out}, table{out: out}
	add := func(t *table, cluster string, labels ...string) {
		if several {
			labels = append([]string{"cluster", cluster}, labels...)
		}
		t.add(labels...)
	}
	groups := slices.DeleteFunc(slices.Clone(all.groups), unseen)
	for _, g := range groups {
		add(&members, g.Cluster, "consumergroup", g.Group)
	}
	var ends, starts, offsets, lags, offsetSums, lagSums []float64
	seenLogs, topicRows := map[[3]string]bool{}, map[[3]string]int{}
	for _, p := range all.positions {
		partition, lag := strconv.Itoa(int(p.Partition)), float64(max(0, p.End-p.Offset))
		if log := [3]string{p.Cluster, p.Topic, partition}; !seenLogs[log] {
			seenLogs[log] = true
			ends = append(ends, float64(p.End))
			starts = append(starts, float64(p.Start))
			add(&logs, p.Cluster, "partition", partition, "topic", p.Topic)
		}
		if !p.Committed {
			continue
		}
		offsets = append(offsets, float64(p.Offset))
		lags = append(lags, lag)
		add(&commits, p.Cluster, "consumergroup", p.Group, "partition", partition, "topic", p.Topic)
		key := [3]string{p.Cluster, p.Group, p.Topic}
		if _, seen := topicRows[key]; !seen {
			topicRows[key] = len(lagSums)
			offsetSums = append(offsetSums, 0)
			lagSums = append(lagSums, 0)
			add(&topics, p.Cluster, "consumergroup", p.Group, "topic", p.Topic)
		}
		offsetSums[topicRows[key]] += float64(p.Offset)
		lagSums[topicRows[key]] += lag
	}
	of := func(values []float64) func(int) float64 { return func(i int) float64 { return values[i] } }
	members.write("kafka_consumergroup_members", "The group's members.", func(i int) float64 { return groups[i].Numbers[0] })
	commits.write("kafka_consumergroup_current_offset", "The group's committed offset.", of(offsets))
	commits.write("kafka_consumergroup_lag", "The high-watermark less that offset.", of(lags))
	topics.write("kafka_consumergroup_current_offset_sum", "The group's offsets, summed over a topic.", of(offsetSums))
	topics.write("kafka_consumergroup_lag_sum", "The group's lag, summed over a topic.", of(lagSums))
	logs.write("kafka_topic_partition_current_offset", "The partition's high-watermark.", of(ends))
	logs.write("kafka_topic_partition_oldest_offset", "The partition's first offset.", of(starts))
}
