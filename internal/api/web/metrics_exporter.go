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
	writeExtents(x.out, all.clusters, x.addRow, "kafka_topic_partition_oldest_offset", "kafka_topic_partition_current_offset")

	laidOut := slices.DeleteFunc(slices.Clone(all.clusters), func(c exportedCluster) bool { return c.Layout == nil })
	x.writeBrokers(laidOut)
	x.writeTopicSizes(laidOut)
	x.writePlacements(laidOut)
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

func (x exporter) writeMembers(clusters []*view.Gauges) {
	metric := slices.IndexFunc(measure.Metrics, func(s measure.Signal) bool { return s.Name == "members" })
	t := &table{out: x.out}
	var members []float64
	for _, c := range clusters {
		for i, g := range c.Groups {
			if g.Status().IsJudged() {
				x.addRow(t, c.Cluster, "consumergroup", g.Name)
				members = append(members, c.Number(i, metric))
			}
		}
	}
	t.write("kafka_consumergroup_members", "The group's members.", func(row int) float64 { return members[row] })
}

func (x exporter) writeCommits(positions []*view.Position) {
	t := &table{out: x.out}
	t.expect(len(positions))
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

// writeExtents writes the watermarks under the names of either exporter. addRow gives a row that exporter's label for the cluster.
func writeExtents(out io.Writer, clusters []exportedCluster, addRow func(*table, string, ...string), startName, endName string) {
	t := &table{out: out}
	var rows []view.Extent
	for _, c := range clusters {
		for topic, extents := range c.Extents {
			rows = append(rows, extents...)
			for _, e := range extents {
				addRow(t, c.name, "partition", strconv.Itoa(int(e.Partition)), "topic", topic)
			}
		}
	}
	t.write(endName, "The partition's high-watermark.", func(row int) float64 { return float64(rows[row].End) })
	t.write(startName, "The partition's first offset.", func(row int) float64 { return float64(rows[row].Start) })
}
