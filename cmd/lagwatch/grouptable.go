package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"lagwatch/engine/series"
	"lagwatch/internal/api/query"
	"lagwatch/internal/api/view"
	"lagwatch/internal/text/human"
)

var signalHeadings = []string{"LAG", "BEHIND", "LAG TIME", "LAG AGE", "PRODUCE", "CONSUME"}

// signalCells returns the cells that go under signalHeadings.
func signalCells(signals map[string]series.Value) []string {
	cell := func(name string, format func(float64) string) string {
		if v, listed := signals[name]; listed && !math.IsNaN(v.Number) {
			return format(v.Number)
		}
		return emptyCell
	}
	return []string{
		cell("lag", human.Number),
		cell("behind", human.Seconds),
		cell("lag_time", human.Seconds),
		cell("lag_age", human.Seconds),
		cell("produce_rate", human.Rate),
		cell("consume_rate", human.Rate),
	}
}

// printGroups has a column for the cluster only if the groups are in more than one.
func printGroups(out io.Writer, groups []view.Glance) error {
	if len(groups) == 0 {
		return printText(out, "There are no groups to show.\n")
	}
	table := [][]string{slices.Concat([]string{"CLUSTER", "GROUP", "STATUS", "CAUSE"}, signalHeadings, []string{"MEMBERS"})}
	for _, g := range groups {
		status := string(g.Status)
		if g.Severity != nil {
			status += " (" + *g.Severity + ")"
		}
		row := []string{g.Cluster, g.Group, status, g.Cause}
		row = append(row, signalCells(g.Signals)...)
		row = append(row, human.Number(g.Signals["members"].Number))
		table = append(table, row)
	}
	severalClusters := slices.ContainsFunc(groups, func(g view.Glance) bool { return g.Cluster != groups[0].Cluster })
	if !severalClusters {
		table = withoutFirstColumn(table)
	}
	return printTable(out, table)
}

func printGroup(out io.Writer, answer query.Group) error {
	g := answer.Group
	if err := printGroups(out, []view.Glance{g.Glance}); err != nil {
		return err
	}
	headings := slices.Concat([]string{"TOPIC", "PARTITION", "STATUS", "OFFSET", "END"}, signalHeadings, []string{"CLIENT", "HOST"})
	table := [][]string{headings}
	for _, p := range g.Partitions {
		row := []string{p.Topic, strconv.Itoa(int(p.Partition)), p.Status, offsetCell(p.Offset), offsetCell(p.End)}
		row = append(row, signalCells(p.Signals)...)
		row = append(row, p.Signals["client_id"].Text, p.Signals["host"].Text)
		table = append(table, row)
	}
	fmt.Fprintln(out)
	return printTable(out, table)
}

// offsetCell has no commas, so that it can be pasted into Kafka's tools.
func offsetCell(offset *int64) string {
	if offset == nil {
		return emptyCell
	}
	return strconv.FormatInt(*offset, 10)
}
