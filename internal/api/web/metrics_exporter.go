package web

import (
	"io"
	"slices"
	"strconv"

	"lagwatch/engine/measure"
	"lagwatch/internal/api/view"
)

// An exporter writes the series of kafka_exporter, so that dashboards made for it go on working.
type exporter struct {
	out           io.Writer
	labelsCluster bool // kafka_exporter has no cluster label, so one is added only if several clusters are watched
}

func (x exporter) write(all scrape) {
	var committed []*view.Position
	for i := range all.positions {
		if all.positions[i].Committed {
			committed = append(committed, &all.positions[i])
		}
	}
	x.writeMembers(all.groups)
	x.writeCommits(committed)
	x.writeTopicSums(committed)
	x.writeWatermarks(all.positions)
	x.writeTopicSizes(all.topics)
}

func (x exporter) addRow(t *table, cluster string, labels ...string) {
	if x.labelsCluster {
		labels = append([]string{"cluster", cluster}, labels...)
	}
	t.add(labels...)
}

// exporterLag is lag as kafka_exporter counts it. Unlike lagwatch's own, it includes the offsets that hold no
// record to read, such as transaction markers.
func exporterLag(p *view.Position) float64 { return float64(max(0, p.End-p.Offset)) }

func (x exporter) writeMembers(groups []view.Summary) {
	groups = slices.DeleteFunc(slices.Clone(groups), isUnjudged)
	t := &table{out: x.out}
	for _, g := range groups {
		x.addRow(t, g.Cluster, "consumergroup", g.Group)
	}
	members := slices.IndexFunc(measure.Metrics, func(s measure.Signal) bool { return s.Name == "members" })
	t.write("kafka_consumergroup_members", "The group's members.", func(row int) float64 { return groups[row].Numbers[members] })
}

func (x exporter) writeCommits(positions []*view.Position) {
	t := &table{out: x.out}
	for _, p := range positions {
		x.addRow(t, p.Cluster, "consumergroup", p.Group, "partition", strconv.Itoa(int(p.Partition)), "topic", p.Topic)
	}
	t.write("kafka_consumergroup_current_offset", "The group's committed offset.",
		func(row int) float64 { return float64(positions[row].Offset) })
	t.write("kafka_consumergroup_lag", "The high-watermark less that offset.",
		func(row int) float64 { return exporterLag(positions[row]) })
}

func (x exporter) writeTopicSums(positions []*view.Position) {
	type groupTopic struct{ cluster, group, topic string }
	type sum struct{ offset, lag float64 }
	t := &table{out: x.out}
	rows := map[groupTopic]int{}
	var sums []sum
	for _, p := range positions {
		key := groupTopic{p.Cluster, p.Group, p.Topic}
		row, seen := rows[key]
		if !seen {
			row = len(sums)
			rows[key] = row
			sums = append(sums, sum{})
			x.addRow(t, p.Cluster, "consumergroup", p.Group, "topic", p.Topic)
		}
		sums[row].offset += float64(p.Offset)
		sums[row].lag += exporterLag(p)
	}
	t.write("kafka_consumergroup_current_offset_sum", "The group's offsets, summed over a topic.",
		func(row int) float64 { return sums[row].offset })
	t.write("kafka_consumergroup_lag_sum", "The group's lag, summed over a topic.",
		func(row int) float64 { return sums[row].lag })
}

// writeWatermarks writes each partition once, however many groups read it.
func (x exporter) writeWatermarks(positions []view.Position) {
	type partition struct {
		cluster, topic string
		number         int32
	}
	t := &table{out: x.out}
	seen := map[partition]bool{}
	var rows []*view.Position
	for i, p := range positions {
		key := partition{p.Cluster, p.Topic, p.Partition}
		if !seen[key] {
			seen[key] = true
			rows = append(rows, &positions[i])
			x.addRow(t, p.Cluster, "partition", strconv.Itoa(int(p.Partition)), "topic", p.Topic)
		}
	}
	t.write("kafka_topic_partition_current_offset", "The partition's high-watermark.",
		func(row int) float64 { return float64(rows[row].End) })
	t.write("kafka_topic_partition_oldest_offset", "The partition's first offset.",
		func(row int) float64 { return float64(rows[row].Start) })
}

func (x exporter) writeTopicSizes(topics []topicSize) {
	t := &table{out: x.out}
	for _, size := range topics {
		x.addRow(t, size.cluster, "topic", size.topic)
	}
	t.write("kafka_topic_partitions", "The topic's partitions.", func(row int) float64 { return float64(topics[row].partitions) })
}
