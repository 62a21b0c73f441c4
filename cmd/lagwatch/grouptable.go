package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"lagwatch/internal/api/query"
	"lagwatch/internal/api/view"
	"lagwatch/internal/text/human"
)

var signalHeadings = []string{"LAG", "BEHIND", "LAG TIME", "LAG AGE", "PRODUCE", "CONSUME"}

// figureCells returns the cells that go under signalHeadings.
func figureCells(shown view.Shown) (cells []string) {
	for _, name := range []string{"lag", "behind", "lag_time", "lag_age", "produce_rate", "consume_rate"} {
		cells = append(cells, shown.Figures[name])
	}
	return cells
}

// printGroups has a column for the cluster only if the groups are in more than one.
func printGroups(out io.Writer, groups []view.Glance) error {
	if len(groups) == 0 {
		return printText(out, "There are no groups to show.\n")
	}
	table := [][]string{slices.Concat([]string{"CLUSTER", "GROUP", "STATUS", "CAUSE"}, signalHeadings, []string{"MEMBERS"})}
	for _, g := range groups {
		shown := g.Show()
		names := []string{g.Cluster, g.Group, shown.State.Text, g.Cause}
		table = append(table, slices.Concat(names, figureCells(shown), []string{human.Number(g.Signals["members"].Number)}))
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
	if caveat := g.Show().Caveat; caveat != "" {
		fmt.Fprintln(out, caveat)
	}
	headings := slices.Concat([]string{"TOPIC", "PARTITION", "STATUS", "OFFSET", "END"}, signalHeadings, []string{"CLIENT", "HOST"})
	table := [][]string{headings}
	for _, p := range g.Partitions {
		shown := g.ShowPartition(&p)
		place := []string{p.Topic, strconv.Itoa(int(p.Partition)), shown.State.Text, offsetCell(p.Offset), offsetCell(p.End)}
		table = append(table, slices.Concat(place, figureCells(shown), []string{p.Signals["client_id"].Text, p.Signals["host"].Text}))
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
